package worktree

import (
	"context"
	"io"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
)

// adoptFiles notes the files that changes add. One that would replace an ignored file is a conflict.
func (t *timeline) adoptFiles(ctx context.Context, workspace change.Files, changes git.Files) error {
	added := changes.Filter(func(path string, i git.Entry) bool {
		before, _ := t.objects.Lookup(t.last.Tree, path)
		return i.Exists() && !before.Exists()
	})
	if len(added) == 0 {
		return nil
	}
	var inTheWay []string
	// With the removals named too, a file whose name only changes case is not in its own way.
	named := changes.Filter(func(path string, i git.Entry) bool { return !i.Exists() || added[path].Exists() })
	err := workspace.Fetch(ctx, named.Paths(), func(f change.File, _ io.Reader) error {
		if f.Exists() && added[f.Path].Exists() && f.ID != added[f.Path].ID {
			inTheWay = append(inTheWay, f.Path)
		}
		return nil
	})
	if err != nil {
		return err
	} else if len(inTheWay) > 0 {
		return &git.ConflictError{Paths: inTheWay}
	}
	for path := range added {
		t.extras.Adopted[path] = true
	}
	return t.extras.Save()
}

// withWorkOf returns the last checkpoint's tree with a child's work merged in.
// It merges exact bytes, so that line endings and filters play no part.
func (t *timeline) withWorkOf(ctx context.Context, fork Fork, child *Worktree) (string, error) {
	forked, err := t.objects.TreeOf(fork.Checkpoint)
	if err != nil {
		return "", err
	}
	work, err := child.timeline.ownChanges()
	if err != nil {
		return "", err
	}
	if child.line.Bases.Work != child.line.Start {
		return t.withRebasedWorkOf(ctx, child)
	}
	theirs, err := t.importEdited(child, forked, work)
	if err != nil || t.last.Tree == forked {
		return theirs, err
	}
	return t.repo.MergeFrom(ctx, fork.Checkpoint, t.last.Tree, theirs)
}

// withRebasedWorkOf leaves out the user's commits that a child has been rebased onto.
func (t *timeline) withRebasedWorkOf(ctx context.Context, child *Worktree) (string, error) {
	from, to, err := child.timeline.result(ctx)
	if err != nil {
		return "", err
	}
	changes, err := child.converter.CheckedOutDiff(ctx, from, to)
	if err != nil {
		return "", err
	}
	theirs, err := t.importEdited(child, from, changes)
	if err != nil {
		return "", err
	}
	return t.repo.MergeFrom(ctx, child.line.Bases.Work.Commit, t.last.Tree, theirs)
}

// importEdited returns a tree with changes whose files are in a child's object store, and copies those to the session's.
func (t *timeline) importEdited(child *Worktree, tree string, changes git.Files) (string, error) {
	edited, err := child.objects.EditTree(tree, changes)
	if err != nil {
		return "", err
	}
	return edited, t.objects.Import(child.objects, edited, tree)
}

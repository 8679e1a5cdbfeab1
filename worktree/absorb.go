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
	base, work, err := child.timeline.workSince(ctx, fork.Checkpoint)
	if err != nil {
		return "", err
	}
	theirs, err := child.objects.EditTree(base.Tree, work)
	if err != nil {
		return "", err
	}
	// The changed files are only in the child's object store.
	if err := t.objects.Import(child.objects, theirs, base.Tree); err != nil || t.last.Tree == base.Tree {
		return theirs, err
	}
	return t.repo.MergeFrom(ctx, base.Commit, t.last.Tree, theirs)
}

// workSince returns a child's changes, and the base that they apply to. That is the checkpoint which it was
// forked from, unless the child has been rebased. The user's commits that it has been rebased onto are left out.
func (t *timeline) workSince(ctx context.Context, forked git.Revision) (base git.Revision, work git.Files, err error) {
	if t.line.Bases.Work == t.line.Start {
		work, err = t.ownChanges()
		return forked, work, err
	}
	from, to, err := t.result(ctx)
	if err == nil {
		work, err = t.converter.CheckedOutDiff(ctx, from, to)
	}
	return t.line.Bases.Work, work, err
}

// takeIn gives the workspace a tree of exact bytes that has come from another session, and makes a checkpoint.
func (t *timeline) takeIn(ctx context.Context, workspace change.Files, merged string) error {
	changes, err := t.objects.Diff(t.last.Tree, merged)
	if err != nil {
		return err
	}
	if err := t.adoptFiles(ctx, workspace, changes); err != nil {
		return err
	}
	revealed, err := t.view.Show(changes)
	if err != nil {
		return err
	}
	if err := t.write(ctx, workspace, changes, nil); err != nil {
		return err
	}
	t.sandboxIndex.Unskip(ctx, revealed)
	return t.arrive(ctx, merged, Child)
}

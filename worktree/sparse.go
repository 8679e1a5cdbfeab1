package worktree

import (
	"context"
	"maps"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/sparse"
)

// chooseCone has a new session keep to the cone of a sparse checkout. The user's uncommitted changes are shown wherever they are.
func (t *timeline) chooseCone() error {
	t.view.Choose(t.repo.Cone())
	return t.view.ShowChanges(t.line.Bases.Committed.Tree, t.line.Bases.Work.Tree)
}

// showOwnWork comes before a folder is written, which is to have the session's work
// wherever that lies. It returns the visible files of the last checkpoint.
func (t *timeline) showOwnWork() (string, error) {
	if !t.lent && !t.options.InPlace { // in any other folder, a file that is shown and not written would pass for deleted
		if err := t.view.ShowChanges(t.line.Bases.Work.Tree, t.last.Tree); err != nil {
			return "", err
		}
	}
	if err := t.view.Save(); err != nil {
		return "", err
	}
	return t.view.Visible(t.last.Tree)
}

// write applies the visible ones among changes to a folder that holds the last checkpoint, or is on its way there.
func (t *timeline) write(ctx context.Context, folder change.Files, changes git.Files, progress inside.Progress) error {
	visible, err := t.view.Visible(t.last.Tree)
	if err != nil {
		return err
	}
	return t.writer.Write(ctx, folder, visible, t.view.Shown(changes), progress)
}

// sandboxKeeper returns the agent, as the one who changes the workspace. What it writes to the user's own folder is there, and so counts.
func (t *timeline) sandboxKeeper() sparse.Keeper {
	return sparse.Keeper{Skipped: t.sandboxIndex.Skipped, IsUser: t.options.InPlace && t.lent}
}

// usersKeeper returns the user, as the one who changes the session's own folder.
func (t *timeline) usersKeeper() sparse.Keeper {
	if t.mirror != nil {
		return t.mirror.Keeper()
	}
	return sparse.Keeper{Skipped: t.repo.Git.Skipped, IsUser: true}
}

// inspect returns the tree like with a folder's files in place of its visible ones. Those tracked count in spite of ignore rules.
func (t *timeline) inspect(ctx context.Context, folder change.Files, keeper sparse.Keeper, like string, tracked []string) (string, error) {
	visible, err := t.view.Visible(like)
	if err != nil {
		return "", err
	}
	changes, err := t.reader.Inspect(ctx, folder, visible, tracked)
	if err != nil {
		return "", err
	}
	if changes, err = t.view.Interpret(ctx, keeper, like, changes); err != nil {
		return "", err
	}
	return t.objects.EditTree(like, changes)
}

// revisit is inspect for a folder that has held a tree, whose files are tracked along with any more.
func (t *timeline) revisit(ctx context.Context, folder change.Files, keeper sparse.Keeper, tree string, more ...string) (string, error) {
	files, err := t.objects.ListFiles(tree)
	if err != nil {
		return "", err
	}
	return t.inspect(ctx, folder, keeper, tree, append(files.Paths(), more...))
}

// followHidden returns a tree with what git in the sandbox has done to hidden files: in the commits since the tree before, and in its index.
func (t *timeline) followHidden(ctx context.Context, workspace change.Files, before, tree string, tracked []string) (string, error) {
	if !t.view.IsSparse() || t.options.InPlace {
		return tree, nil
	}
	inCommits, err := t.objects.Diff(before, t.line.Head.Tree)
	if err != nil {
		return "", err
	}
	t.view.NotePutAway(ctx, t.sandboxKeeper(), inCommits)
	changes, err := t.view.PutAway(t.line.Head.Tree)
	if err != nil {
		return "", err
	}
	committed, err := t.view.HiddenChanges(before, t.line.Head.Tree)
	if err != nil {
		return "", err
	}
	maps.Copy(changes, committed)
	staged, removed := t.view.BringOutStaged(ctx, t.sandboxIndex, t.line.Head.Commit)
	// What a partial clone has not downloaded was never brought out.
	unseen, err := t.objects.LookupAll(tree, t.view.DeletedUnseen(ctx, t.sandboxIndex))
	if err == nil {
		unseen, err = t.objects.Downloaded(unseen)
	}
	if err != nil {
		return "", err
	}
	for _, path := range append(removed, unseen.Paths()...) {
		changes[path] = git.Entry{}
	}
	if tree, err = t.objects.EditTree(tree, changes); err != nil || len(staged) == 0 {
		return tree, err
	}
	if tree, err = t.inspect(ctx, workspace, t.sandboxKeeper(), tree, append(tracked, staged...)); err != nil {
		return "", err
	}
	for _, path := range staged {
		if t.view.Hides(path) {
			t.notices.LeftOut(path, "its change is only staged, and the sandbox lacks its content")
		}
	}
	return tree, nil
}

// undoAcrossBases returns the tree and the position for an undo in a sparse session that has been rebased. A rebase reaches the
// hidden files at a later checkpoint than the others, so the visible files choose the bases, and the hidden files follow those.
func (b *branch) undoAcrossBases(ctx context.Context, tree string, positions []lineage.Position) (_ string, nearest lineage.Position, err error) {
	if nearest, err = b.nearestOf(ctx, positions, tree); err != nil {
		return "", nearest, err
	}
	changes := git.Files{}
	for _, other := range positions {
		theirs, err := b.view.HiddenChanges(nearest.Bases.Work.Tree, other.Bases.Work.Tree)
		if err != nil {
			return "", nearest, err
		}
		for path, file := range theirs {
			if now, _ := b.objects.Lookup(tree, path); now.Leaf() == file { // the edit that follows reports a failure
				ours, _ := b.objects.Lookup(nearest.Bases.Work.Tree, path)
				changes[path] = ours.Leaf()
			}
		}
	}
	tree, err = b.objects.EditTree(tree, changes)
	return tree, nearest, err
}

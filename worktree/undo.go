package worktree

import (
	"context"

	"github.com/berth/berth/internal/git"
)

// Undo takes back all that has changed since a checkpoint. Edits by hand that
// no checkpoint has yet get one first, and stay unless they are to the same files.
func (w *Worktree) Undo(ctx context.Context, checkpoint string) error {
	target, err := w.objects.TreeOf(checkpoint)
	if err != nil {
		return err
	}
	changes, err := w.objects.Diff(w.timeline.last.Tree, target)
	if err != nil {
		return err
	}
	if w.options.InPlace {
		return w.timeline.undoInPlace(ctx, target, changes)
	}
	if err := w.CatchUp(ctx); err != nil {
		return err
	}
	return w.branch.takeBack(ctx, checkpoint, changes)
}

// Salvage makes a checkpoint of what a crashed turn has left in the user's folder.
// A session with a worktree has none of that: its sandbox keeps it for the next turn.
func (w *Worktree) Salvage(ctx context.Context) error {
	if !w.options.InPlace || w.timeline.first.Commit == "" {
		return nil
	}
	return w.timeline.capture(ctx, w.timeline.usersFolder(), Work)
}

// Rebuild gives a session whose checkpoints have been lost new ones: its base, its head if its refs
// are still there, and the files of its worktree. The paths in tracked count even if git ignores them.
// The session must have been opened without checkpoints.
func (w *Worktree) Rebuild(ctx context.Context, tracked []string) error {
	t := w.timeline
	w.view.Settle() // the worktree was written with the cone that the session has, or with none
	if w.options.InPlace {
		return w.Begin(ctx, t.usersFolder())
	}
	if err := w.Begin(ctx, nil); err != nil {
		return err
	}
	committed, err := w.converter.CheckedOutDiff(ctx, w.line.Start.Tree, w.line.Head.Tree)
	if err != nil {
		return err
	}
	tree, err := w.objects.EditTree(t.first.Tree, committed)
	if err != nil {
		return err
	}
	complete := w.mirror.Ready()
	if w.mirror.Exists() {
		if tree, err = w.withWorktree(ctx, tree, tracked, complete); err != nil {
			return err
		}
	}
	if tree != t.first.Tree {
		if err := t.add(tree, Edit, ""); err != nil {
			return err
		}
	}
	if !complete {
		return nil // the worktree is written anew
	}
	visible, err := w.view.Visible(tree)
	if err != nil {
		return err
	}
	return w.mirror.Mark(visible)
}

// withWorktree returns a tree with the worktree's files. Only in a worktree that is known to be complete has a missing file been deleted.
func (w *Worktree) withWorktree(ctx context.Context, tree string, tracked []string, complete bool) (string, error) {
	found, err := w.timeline.revisit(ctx, w.mirror.Folder(), w.mirror.Keeper(), tree, tracked...)
	if err != nil || complete {
		return found, err
	}
	changes, err := w.objects.Diff(tree, found)
	if err != nil {
		return "", err
	}
	return w.objects.EditTree(tree, changes.Filter(func(_ string, entry git.Entry) bool { return entry.Exists() }))
}

// Repin is for a session whose refs have been lost while its objects are still there, as after
// a clone on the same disk. It makes head the session's again if it can. [Worktree.Publish] must follow.
func (w *Worktree) Repin(ctx context.Context, head string) error {
	if err := w.line.Save(ctx, w.line.Head); err != nil {
		return err
	}
	_ = w.line.Follow(ctx, head) // without its commits, the files become one commit
	return nil
}

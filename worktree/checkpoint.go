package worktree

import (
	"context"

	"github.com/berth/berth/backends/change"
)

// Begin makes checkpoint 0 of a session that has none: the base as a checkout
// would have it or, in place, the workspace as it is.
func (w *Worktree) Begin(ctx context.Context, workspace change.Files) error {
	if w.first.commit != "" {
		return nil
	}
	tree, err := w.startingTree(ctx, workspace)
	if err != nil {
		return err
	}
	// With the base as its parent, the checkpoint keeps it from `git gc`.
	w.last = revision{w.base.commit, tree}
	if err := w.commit(tree, Start); err != nil {
		return err
	}
	w.first = w.last
	return nil
}

func (w *Worktree) startingTree(ctx context.Context, workspace change.Files) (string, error) {
	files, err := w.repo.whole(ctx, w.base.tree)
	if err != nil {
		return "", err
	}
	if w.options.InPlace {
		// A submodule's files are the user's too, and must come back with an undo.
		removals := items{}
		for path := range files.where(isSubmodule) {
			removals[path] = item{}
		}
		plain, err := w.objects.edit(w.base.tree, removals)
		if err != nil {
			return "", err
		}
		return w.inspect(ctx, workspace, plain, files.paths())
	}
	changes, err := w.prepareBase(ctx, files)
	if err != nil {
		return "", err
	} else if w.options.Exact != "" {
		return w.objects.treeOf(w.options.Exact)
	}
	return w.objects.edit(w.base.tree, changes)
}

// Capture makes a checkpoint of the session's own folder, from a look at every file.
func (w *Worktree) Capture(ctx context.Context, folder change.Files, reason Reason) error {
	files, err := w.objects.all(w.last.tree)
	if err != nil {
		return err
	}
	tree, err := w.inspect(ctx, folder, w.last.tree, files.paths())
	if err != nil || tree == w.last.tree {
		return err
	}
	return w.moveTo(ctx, tree, reason)
}

// advance makes a checkpoint with the changes, and brings the worktree to it.
func (w *Worktree) advance(ctx context.Context, changes items, reason Reason) error {
	if len(changes) == 0 {
		return nil
	}
	tree, err := w.objects.edit(w.last.tree, changes)
	if err != nil {
		return err
	}
	return w.moveTo(ctx, tree, reason)
}

func (w *Worktree) moveTo(ctx context.Context, tree string, reason Reason) error {
	follows := w.mirror.readySoon()
	if follows && !w.lent {
		if err := w.rescueEdits(ctx, tree); err != nil {
			return err
		}
	}
	if tree != w.last.tree {
		if err := w.commit(tree, reason); err != nil {
			return err
		}
	}
	switch {
	case !follows:
		return nil
	case w.lent: // the files are there already
		return w.mirror.mark(tree)
	}
	return w.mirror.update(ctx, tree)
}

func (w *Worktree) commit(tree string, reason Reason) error {
	changes, err := w.objects.diff(w.last.tree, tree)
	if err != nil {
		return err
	}
	commit, err := w.objects.writeCommit(tree, berth, berth, "Checkpoint: "+string(reason), w.last.commit)
	if err != nil {
		return err
	}
	if err := w.setRef("checkpoint", commit); err != nil {
		return err
	}
	if err := w.options.Save(Checkpoint{Commit: commit, Reason: reason, Paths: changes.paths()}); err != nil {
		return err
	}
	w.last = revision{commit, tree}
	if reason == Start {
		return nil // Fill reports on it
	}
	return w.reportTwins(false)
}

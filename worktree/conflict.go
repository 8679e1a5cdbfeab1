package worktree

import (
	"context"
	"errors"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
)

// A conflict is resolved in a session of its own, which has no branch. So the
// session that has the conflict never holds a marker, and is as it was until there is a resolution.

// resolveMerge has the conflict between two revisions resolved, and returns the resulting tree with the conflicted paths.
func (k *kit) resolveMerge(ctx context.Context, base string, ours, theirs git.Revision, resolve git.Resolver) (tree string, paths []string, err error) {
	conflict, err := k.repo.FindConflict(ctx, base, ours, theirs)
	if err != nil {
		return "", nil, err
	}
	tree, err = resolve(conflict)
	return tree, conflict.Paths(), err
}

// BaseForConflict returns the base of a session that is to resolve a conflict of this one. The base has
// both sides in its history, and our files, so that no marker is in the way of the preparation or the setup.
func (w *Worktree) BaseForConflict(conflict *git.Conflict) (Base, error) {
	commit, err := w.repo.CommitAsUser(conflict.Ours.Tree, "Begin a merge for "+w.options.ID, conflict.Ours.Commit, conflict.Theirs.Commit)
	return Base{Commit: commit}, errors.Join(err, w.objects.Sync())
}

// PoseConflict gives the workspace of such a session the merged files with their markers, and makes a checkpoint.
func (w *Worktree) PoseConflict(ctx context.Context, workspace change.Files, conflict *git.Conflict) error {
	if err := w.objects.Import(conflict.Objects, conflict.Tree, w.line.Start.Tree); err != nil {
		return err
	}
	changes, err := w.converter.CheckedOutDiff(ctx, w.line.Start.Tree, conflict.Tree)
	if err != nil {
		return err
	}
	marked, err := w.objects.EditTree(w.timeline.last.Tree, changes)
	if err != nil {
		return err
	}
	return w.takeIn(ctx, workspace, marked)
}

// Resolution says what the last checkpoint has made of a conflict that was posed.
func (w *Worktree) Resolution(ctx context.Context, conflict *git.Conflict) (git.Resolution, error) {
	_, tree, err := w.timeline.result(ctx)
	if err != nil {
		return git.Resolution{}, err
	}
	return conflict.Judge(w.objects, tree, w.timeline.last.Tree)
}

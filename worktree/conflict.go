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

// Resolving is a session's part in the resolution of a conflict.
type Resolving struct {
	*timeline
	conflict *git.Conflict
}

// Resolving returns the session as the one that has a conflict, or as the one that resolves it.
func (w *Worktree) Resolving(conflict *git.Conflict) Resolving {
	return Resolving{w.timeline, conflict}
}

// Base returns the base for a session that is to resolve this session's conflict. The base has both
// sides in its history, and our files, so that no marker is in the way of the preparation or the setup.
func (r Resolving) Base() (Base, error) {
	ours, theirs := r.conflict.Ours, r.conflict.Theirs
	commit, err := r.repo.CommitAsUser(ours.Tree, "Begin a merge for "+r.options.ID, ours.Commit, theirs.Commit)
	return Base{Commit: commit}, errors.Join(err, r.objects.Sync())
}

// Pose gives the workspace of such a session the merged files with their markers, and makes a checkpoint.
func (r Resolving) Pose(ctx context.Context, workspace change.Files) error {
	if err := r.objects.Import(r.conflict.Objects, r.conflict.Tree, r.line.Start.Tree); err != nil {
		return err
	}
	changes, err := r.converter.CheckedOutDiff(ctx, r.line.Start.Tree, r.conflict.Tree)
	if err != nil {
		return err
	}
	marked, err := r.objects.EditTree(r.last.Tree, changes)
	if err != nil {
		return err
	}
	return r.takeIn(ctx, workspace, marked)
}

// Judge says what the last checkpoint has made of the conflict that was posed.
func (r Resolving) Judge(ctx context.Context) (git.Resolution, error) {
	_, tree, err := r.result(ctx)
	if err != nil {
		return git.Resolution{}, err
	}
	return r.conflict.Judge(r.objects, tree, r.last.Tree)
}

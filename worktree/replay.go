package worktree

import (
	"context"
	"errors"
)

// replay makes the session's commits anew on ours, as `git cherry-pick` would,
// and returns the last. That one has the given tree. If the commits do not lead
// there one by one, as when a later one undoes an earlier one's conflict, all the work becomes a single commit.
func (m *merge) replay(ctx context.Context, tree string) (revision, error) {
	picks, err := m.pickCommits(ctx)
	if err != nil && !errors.Is(err, ErrConflict) {
		return revision{}, err
	}
	if err != nil || len(picks) == 0 || picks[len(picks)-1].tree != tree {
		return m.single(ctx, tree, m.ours.commit)
	}
	tip := m.ours.commit
	for _, pick := range picks {
		pick.parents = []string{tip}
		if tip, err = m.into.signedCommit(ctx, pick); err != nil {
			return revision{}, err
		}
	}
	return revision{tip, tree}, nil
}

// pickCommits returns the session's commits, each with the tree that it gives on
// top of the one before. A merge counts as one commit, and a commit that changes nothing there is dropped.
func (m *merge) pickCommits(ctx context.Context) (picks []commit, err error) {
	ours, err := m.oursOrEmpty()
	if err != nil {
		return nil, err
	}
	ids, err := m.into.commitsBetween(ctx, m.w.head.commit, []string{m.since.commit, m.landed, ours.commit}, "--first-parent")
	if err != nil {
		return nil, err
	}
	current := ours.tree
	for _, id := range ids {
		pick, err := m.w.objects.readCommit(id)
		if err != nil {
			return nil, err
		}
		parent, err := m.w.objects.firstParent(id)
		if err != nil {
			return nil, err
		}
		if pick.tree, err = m.into.mergeFrom(ctx, parent.commit, current, pick.tree); err != nil {
			return nil, err
		}
		if pick.tree != current {
			picks = append(picks, pick)
			current = pick.tree
		}
	}
	return picks, nil
}

package land

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/git"
)

// replay makes the session's commits anew on ours, as `git cherry-pick` would,
// and returns the last. That one has the given tree. If the commits do not lead
// there one by one, as when a later one undoes an earlier one's conflict, all the work becomes a single commit.
func (m *merge) replay(ctx context.Context, tree string) (git.Revision, error) {
	picks, err := m.pickCommits(ctx)
	if err != nil && !errors.Is(err, git.ErrConflict) {
		return git.Revision{}, err
	}
	if err != nil || len(picks) == 0 || picks[len(picks)-1].Tree != tree {
		return m.single(ctx, tree, m.options.Message, m.ours.Commit)
	}
	tip := m.ours.Commit
	for _, pick := range picks {
		pick.Parents = []string{tip}
		if tip, err = m.into.SignedCommit(ctx, pick); err != nil {
			return git.Revision{}, err
		}
	}
	return git.Revision{Commit: tip, Tree: tree}, nil
}

// pickCommits returns the session's commits, each with the tree that it gives on
// top of the one before. A merge counts as one commit, and a commit that changes nothing there is dropped.
func (m *merge) pickCommits(ctx context.Context) (picks []git.Commit, err error) {
	ids, err := m.into.CommitsBetween(ctx, m.work.Line.Head.Commit, []string{m.since.Commit, m.landed, m.ours.Commit}, "--first-parent")
	if err != nil {
		return nil, err
	}
	current := m.oursOrEmpty.Tree
	for _, id := range ids {
		pick, err := m.work.Line.Repo.Objects.ReadCommit(id)
		if err != nil {
			return nil, err
		}
		if pick.Tree, err = m.into.MergeFrom(ctx, pick.FirstParent(), current, pick.Tree); err != nil {
			return nil, err
		}
		if pick.Tree != current {
			picks = append(picks, pick)
			current = pick.Tree
		}
	}
	return picks, nil
}

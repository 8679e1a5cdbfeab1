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

// pickCommits returns the session's commits, each with the tree that it gives on top of ours and the commits before it.
func (m *merge) pickCommits(ctx context.Context) ([]git.Commit, error) {
	ids, err := m.into.CommitsBetween(ctx, m.work.Line.Head.Commit, []string{m.since.Commit, m.landed, m.ours.Commit}, "--first-parent")
	if err != nil {
		return nil, err
	}
	return m.into.Pick(ctx, ids, m.oursOrEmpty.Tree)
}

package work

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
)

// ErrChanged says that the work is no longer the version that the user has seen.
var ErrChanged = errors.New("the work has changed since you saw it")

// requireVersion refuses work whose tree is not the given version. The empty version stands for any.
// The caller has caught up, so that the user's edits count as a change.
func (s *Session) requireVersion(ctx context.Context, version string) error {
	if version == "" {
		return nil
	}
	_, tree, err := s.Files.Span(ctx)
	if err == nil && tree != version {
		return hint.For(ErrChanged).Hint("look at %s again", s.ID())
	}
	return err
}

// Target returns the checkout that a merge would go to, and the ref that it is on. That is the user's folder
// if it has the session's repository, and otherwise the checkout in which the session began. Without either, both are empty.
func (s *Session) Target(ctx context.Context) (dir, branch string) {
	r := s.Record()
	if r.Private || r.Location() != store.InWorktree {
		return "", ""
	}
	checkout := git.FindAmong(ctx, []string{s.opener.Dir, r.Checkout}, func(repo *git.Repo) bool {
		return repo.Common == r.Repo && repo.Top != "" && !s.opener.isWorktree(repo.Top)
	})
	if checkout == nil {
		return "", ""
	}
	defer checkout.Close()
	return checkout.Top, checkout.HeadRef(ctx)
}

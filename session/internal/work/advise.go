package work

import (
	"context"

	"github.com/berth/berth/internal/git"
)

// Advise tells the user if a new session lacks their uncommitted changes.
func (s *Session) Advise(ctx context.Context, origin Origin) {
	if origin == (Origin{}) && s.Repo.Dirty(ctx) {
		s.Ledger.Notify("your checkout has uncommitted changes, and the session starts without them; --dirty includes them")
	}
}

// HasUncommitted reports whether the user's checkout has uncommitted changes that a new session could start with.
func (o *Opener) HasUncommitted(ctx context.Context) bool {
	repo, err := git.Find(ctx, o.Dir)
	if err != nil {
		return false
	}
	defer repo.Close()
	return o.Settings.Worktree && repo.Dirty(ctx)
}

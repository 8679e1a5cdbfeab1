package work

import (
	"context"
)

// Advise tells the user if a new session lacks their uncommitted changes.
func (s *Session) Advise(ctx context.Context, origin Origin) {
	if origin == (Origin{}) && s.Repo.Dirty(ctx) {
		s.Ledger.Notify("your checkout has uncommitted changes, and the session starts without them; --dirty includes them")
	}
}

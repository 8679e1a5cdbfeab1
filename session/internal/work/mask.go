package work

import (
	"context"

	"github.com/berth/berth/internal/included"
	"github.com/berth/berth/internal/store"
)

// LearnSecrets has the secrets in a session's ignored files masked from now on, as a turn of that session would. It writes nothing.
// Files that are out of reach are left to the turn, which masks what it is given once more.
func (o *Opener) LearnSecrets(ctx context.Context, record store.Session) {
	s, err := o.Peek(ctx, record) // which learns the secrets that the files have had
	if err != nil {
		return
	}
	defer s.Close()
	if paths, _ := s.Files.Included(ctx); len(paths) > 0 {
		found, _ := included.Search(s.Repo.Top, paths)
		o.Book.Mask.Secrets().Add(found.Values)
	}
}

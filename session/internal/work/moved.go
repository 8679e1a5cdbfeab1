package work

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/worktree"
)

// followIfMoved is followMove for a repository that has no sessions under its present path.
func (o *Opener) followIfMoved(ctx context.Context, repo *git.Repo) error {
	if filed, err := o.Book.Store.Newest(repo.Common, 1); err != nil || len(filed) > 0 {
		return err
	}
	return o.followMove(ctx, repo)
}

// followMove files under a repository the sessions that it had at an earlier path.
// A copy of a repository takes none from the original.
func (o *Opener) followMove(ctx context.Context, repo *git.Repo) error {
	paths, err := o.Book.Store.Repositories()
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == repo.Common })
	if err != nil || len(paths) == 0 {
		return err
	}
	census, err := worktree.TakeCensus(ctx, repo)
	if err != nil {
		return err
	}
	ids := census.Sessions()
	for _, path := range paths {
		_, err := os.Stat(path)
		vanished := errors.Is(err, os.ErrNotExist)
		if !vanished && len(ids) == 0 {
			continue
		}
		sessions, err := o.filedUnder(path)
		if err != nil {
			return err
		}
		all := true
		if !vanished {
			before := countKept(sessions)
			sessions = takenFrom(ctx, path, sessions, ids)
			all = countKept(sessions) == before
		} else if !cameFrom(repo, sessions, ids) {
			continue
		}
		if err := o.move(sessions, repo, all); err != nil {
			return err
		}
	}
	return nil
}

// countKept counts the sessions that have not been removed.
func countKept(sessions []store.Session) (count int) {
	for _, s := range sessions {
		if !s.Removed {
			count++
		}
	}
	return count
}

// cameFrom reports whether a repository is the one that some sessions worked in, whose path has
// vanished. Their refs show that. Where all of them have been removed, a commit that one has landed does.
func cameFrom(repo *git.Repo, sessions []store.Session, ids []string) bool {
	if slices.ContainsFunc(sessions, func(s store.Session) bool { return !s.Removed || s.Private }) {
		return slices.ContainsFunc(sessions, func(s store.Session) bool { return !s.Private && slices.Contains(ids, s.ID) })
	}
	const recent = 20
	return slices.ContainsFunc(sessions[:min(len(sessions), recent)], func(s store.Session) bool { return repo.HasCommit(cmp.Or(s.MergedInto, s.Head)) })
}

// takenFrom returns those of the sessions that are among ids, and that whatever is now at path does not have.
func takenFrom(ctx context.Context, path string, sessions []store.Session, ids []string) []store.Session {
	sessions = slices.DeleteFunc(sessions, func(s store.Session) bool { return s.Private || !slices.Contains(ids, s.ID) })
	if len(sessions) == 0 {
		return nil
	}
	other, err := git.Find(ctx, path)
	if err != nil {
		return nil // it may be the original, and out of reach for now
	}
	defer other.Close()
	return slices.DeleteFunc(sessions, func(s store.Session) bool { return worktree.HasSession(other, s.ID) })
}

// move files sessions of one repository under another. With all, the memories that they have shared go along.
func (o *Opener) move(sessions []store.Session, to *git.Repo, all bool) error {
	if len(sessions) == 0 {
		return nil
	}
	oldKey := home.RepoKey(sessions[0].Repo)
	for i := range sessions {
		s := &sessions[i]
		oldTop, newTop := strings.TrimSuffix(s.Repo, "/.git"), strings.TrimSuffix(to.Common, "/.git")
		if below, err := filepath.Rel(oldTop, s.Checkout); err == nil && filepath.IsLocal(below) {
			s.Checkout = filepath.Join(newTop, below)
		}
		s.FirstRepo = cmp.Or(s.FirstRepo, s.Repo)
		s.Repo = to.Common
		if err := to.Reconnect(o.Book.Home.Worktree(s.ID)); err != nil {
			return err
		}
	}
	if all {
		_ = os.Rename(o.Book.Home.Path("repositories", oldKey), o.Book.Home.Path("repositories", home.RepoKey(sessions[0].Repo))) // there may be none, or one already
	}
	return o.Book.Store.Move(sessions)
}

// filedUnder returns all sessions of a repository, children included.
func (o *Opener) filedUnder(repo string) ([]store.Session, error) {
	top, err := o.Book.Store.Newest(repo, -1)
	if err != nil {
		return nil, err
	}
	return o.Book.WithDescendants(top...)
}

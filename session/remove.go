package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// Removal is a session whose worktree, branch and sandbox are gone. Its record and events stay.
type Removal struct {
	Info
	// Recover is a command that gets the work back, if there was any.
	Recover string `json:"recover,omitempty"`
}

// Discard removes a session's worktree, branch and sandboxes. If one of those is
// out of reach, the rest is removed, the error says so, and a second call tries again.
func (c *Client) Discard(ctx context.Context, id string) (Removal, error) {
	record, err := c.find(ctx, id)
	branch := worktree.BranchName(record.ID)
	if err == nil && !record.Removed {
		record, branch, err = c.discard(ctx, record)
	}
	if err != nil {
		return Removal{}, err
	}
	return c.removal(record, branch), c.destroySandboxes(ctx, record, map[string]error{})
}

// discard also returns a name that is free for a branch with the work.
func (c *Client) discard(ctx context.Context, record store.Session) (_ store.Session, branch string, err error) {
	branch = worktree.BranchName(record.ID)
	s, err := c.take(ctx, record.ID)
	if errors.Is(err, errRepoGone) {
		record.State = string(Discarded)
		err = c.erase(&record)
		return record, branch, err
	}
	if err != nil {
		return record, "", err
	}
	defer s.close()
	if !s.record.InPlace {
		if err := s.salvage(ctx); err != nil {
			return record, "", err
		}
	}
	if err := s.catchUp(ctx); err != nil {
		return record, "", err
	}
	err = s.remove(ctx, Discarded)
	if s.repo.Knows(s.id) { // the branch was kept
		branch = s.id
	}
	return s.record, branch, err
}

func (c *Client) removal(r store.Session, branch string) Removal {
	removal := Removal{Info: describe(r)}
	switch {
	case r.Head == r.Base || r.InPlace:
	case r.Private:
		removal.Recover = fmt.Sprintf("git --git-dir=%s archive %s | tar x", shell.Quote(c.privateRepo(r.ID)), r.Head)
	default:
		removal.Recover = fmt.Sprintf("git branch %s %s", branch, r.Head)
	}
	return removal
}

// Prune removes the sessions, of this repository or of all, that are merged or
// have changed nothing. It returns those, also beside an error for others.
func (c *Client) Prune(ctx context.Context, all bool) (removed []Info, err error) {
	records, err := c.newest(ctx, all, -1)
	if err != nil {
		return nil, err
	}
	removed = []Info{}
	unreachable := map[string]error{}
	for _, record := range records {
		if ctx.Err() != nil {
			break
		}
		if record.Removed { // a host that has gone for good must not fail every prune
			if left := c.destroySandboxes(ctx, record, unreachable); left != nil {
				c.show(record.ID, agent.Notice(left.Error()))
			}
			continue
		}
		pruned, pruneErr := c.prune(ctx, record)
		if pruned.Removed {
			removed = append(removed, describe(pruned))
			pruneErr = c.destroySandboxes(ctx, pruned, unreachable)
		}
		if errors.Is(pruneErr, errRepoGone) {
			c.show(record.ID, agent.Notice(fmt.Sprintf("%s is kept, since its repository is gone; `berth discard %[1]s` removes it", record.ID)))
		} else if !errors.Is(pruneErr, errBusy) {
			err = errors.Join(err, pruneErr)
		}
	}
	return removed, errors.Join(err, ctx.Err())
}

func (c *Client) prune(ctx context.Context, record store.Session) (store.Session, error) {
	s, err := c.takeRecord(ctx, record)
	if err != nil {
		return record, err
	}
	defer s.close()
	if s.record.Unsaved {
		s.notify(fmt.Sprintf("%s is kept, since its sandbox may hold more work; `berth exec -r %[1]s true` saves that", s.id))
	}
	if s.record.Unsaved || State(s.record.State) == Crashed {
		return record, nil
	}
	if err := s.catchUp(ctx); err != nil {
		return record, err
	}
	r, state := s.record, Merged
	switch {
	case len(r.Changed) == 0 && State(r.State) != Merged:
		state = Discarded
	case r.InPlace || r.Private || !s.files.Merged(ctx, landing(r)):
		return record, nil
	}
	if err := s.remove(ctx, state); err != nil {
		return record, err
	}
	return s.record, nil
}

func (s *session) remove(ctx context.Context, state State) error {
	if !s.record.Private {
		if err := s.files.Remove(ctx); err != nil {
			return err
		}
	}
	s.record.State = string(state)
	return s.client.erase(&s.record)
}

// erase removes what a session has in Berth's home.
func (c *Client) erase(r *store.Session) error {
	if err := change.RemoveAll(c.worktreeDir(r.ID)); err != nil {
		return fmt.Errorf("cannot remove the files of the session %s: %w", r.ID, err)
	}
	r.Removed, r.Branch, r.Worktree = true, "", ""
	if err := c.store.Save(r); err != nil {
		return err
	}
	if r.Private && !r.InPlace && r.Head != r.Base {
		return nil // its repository is the only place that has the work
	}
	return change.RemoveAll(c.sessionDir(r.ID))
}

// destroySandboxes leaves those that it cannot destroy in the record. A place
// that is in unreachable is not tried again.
func (c *Client) destroySandboxes(ctx context.Context, r store.Session, unreachable map[string]error) (failure error) {
	before := len(r.Sandboxes)
	r.Sandboxes = slices.DeleteFunc(r.Sandboxes, func(sandbox store.Sandbox) bool {
		err := unreachable[string(sandbox.Address)]
		if err == nil {
			err = c.destroy(ctx, r, sandbox)
		}
		if _, ok := errors.AsType[*backends.UnavailableError](err); ok {
			unreachable[string(sandbox.Address)] = err
		}
		if err == nil || sandbox.Expires {
			return true
		}
		cause, _, _ := strings.Cut(err.Error(), "\nhint: ")
		failure = fmt.Errorf("the %s sandbox of the session %s is still there: %s\nhint: `berth discard %[2]s` or `berth prune` tries again", sandbox.Backend, r.ID, cause)
		return false
	})
	if len(r.Sandboxes) == before {
		return failure
	}
	return errors.Join(failure, c.store.Save(&r))
}

func (c *Client) destroy(ctx context.Context, r store.Session, sandbox store.Sandbox) error {
	s := site{client: c, settings: c.config, record: r, dir: c.sessionDir(r.ID), earlier: &sandbox}
	backend, _, err := s.backend(sandbox.Backend)
	if err != nil {
		return err
	}
	defer s.progress("", 0, 0)
	return errors.Join(backend.Destroy(ctx), backend.Close())
}

// isWorktree reports whether dir is a session's worktree.
func (c *Client) isWorktree(dir string) bool {
	worktrees, err := filepath.EvalSymlinks(c.worktreeDir(""))
	return err == nil && filepath.Dir(dir) == worktrees
}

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

// Discard removes the worktree, branch and sandboxes of a session and of its children. If one
// of those is out of reach, the rest is removed, the error says so, and a second call tries again.
func (c *Client) Discard(ctx context.Context, id string) (Removal, error) {
	record, err := c.find(ctx, id)
	if err == nil {
		record, err = c.evict(ctx, record)
	}
	if err != nil {
		return Removal{}, err
	}
	return c.removeTree(ctx, record, Discarded, false)
}

// removeTree leaves the session in a state. With tell, a notice says how to get its work back, as one does for each child's.
func (c *Client) removeTree(ctx context.Context, record store.Session, state State, tell bool) (Removal, error) {
	if isLive(c.current(ctx, record)) {
		return Removal{}, stillRunning(record.ID)
	}
	children, left := c.store.Children(record.ID)
	for _, child := range children {
		if state == Merged && !child.Removed { // its work has not come along
			continue
		}
		removal, err := c.removeTree(ctx, child, Discarded, true)
		if left = errors.Join(left, err); removal.Session == "" {
			return Removal{}, left
		}
	}
	branch, had := worktree.BranchName(record.ID), !record.Removed
	if had {
		var err error
		if record, branch, err = c.discard(ctx, record, state); err != nil {
			return Removal{}, errors.Join(left, err)
		}
	} else { // a crash may have cut that short
		left = errors.Join(left, c.erase(&record))
	}
	removal := c.removal(ctx, record, branch)
	if tell && had && state == Discarded && removal.Recover != "" {
		c.show(record.Parent, agent.Notice(fmt.Sprintf("discarded %s; until git prunes it, this gets its work back: %s", record.ID, removal.Recover)))
	}
	return removal, errors.Join(left, c.destroySandboxes(ctx, record, map[string]error{}))
}

// discard also returns a name that is free for a branch with the work.
func (c *Client) discard(ctx context.Context, record store.Session, state State) (_ store.Session, branch string, err error) {
	branch = worktree.BranchName(record.ID)
	s, err := c.takeRecord(ctx, record)
	if errors.Is(err, errBusy) {
		return record, "", stillRunning(record.ID)
	}
	if errors.Is(err, errRepoGone) {
		record.State = string(state)
		err = c.erase(&record)
		return record, branch, err
	}
	if err != nil {
		return record, "", err
	}
	defer s.close()
	if s.record.Role == store.Checker { // nothing in it is work
		err = s.remove(ctx, state)
		return s.record, branch, err
	}
	if !s.record.InPlace {
		if err := s.salvage(ctx); err != nil {
			return record, "", err
		}
	}
	if err := s.catchUp(ctx); errors.Is(err, errUncommitted) && ctx.Err() == nil && len(s.checkpoints) > 0 {
		s.record.Head = s.checkpoints[len(s.checkpoints)-1].Commit // to get the work back from
		s.notify(err.Error())
	} else if err != nil {
		return record, "", err
	}
	err = s.remove(ctx, state)
	if s.repo.Knows(s.id) { // the branch was kept
		branch = s.id
	}
	return s.record, branch, err
}

func (c *Client) removal(ctx context.Context, r store.Session, branch string) Removal {
	removal := Removal{Info: c.describeTree(ctx, r)}
	switch {
	case r.Head == r.Base || r.InPlace:
	case r.Private:
		removal.Recover = fmt.Sprintf("git --git-dir=%s archive %s | tar x", shell.Quote(c.privateRepo(r)), r.Head)
	default:
		removal.Recover = fmt.Sprintf("git branch %s %s", branch, r.Head)
	}
	return removal
}

func (s *session) remove(ctx context.Context, state State) error {
	if !ownsRepo(s.record) {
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
	if ownsRepo(*r) && (!r.InPlace && r.Head != r.Base || c.lends(*r)) {
		return nil // its repository is the only place that has the work
	}
	return change.RemoveAll(c.sessionDir(r.ID))
}

// lends reports whether a session's own repository has work of a child's that was never merged.
func (c *Client) lends(r store.Session) bool {
	below, err := c.descendants(r.ID)
	return err != nil || slices.ContainsFunc(below, func(s store.Session) bool { return s.Lender == r.ID && s.Head != s.Base && State(s.State) != Merged })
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

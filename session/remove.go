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
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// Removal is a session whose worktree, branch and sandbox are gone. Its record and events stay.
// Its LeftOut is what has gone for good: work that was on no branch, and the user's own files in the worktree.
type Removal struct {
	Info
	// Recover is a command that gets the work back, if there was any.
	Recover string `json:"recover,omitempty"`
	// Rescued is the folder that has the session's files, if its repository was gone. It stays until the user deletes it.
	Rescued string `json:"rescued,omitempty"`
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
		return Removal{}, c.inUse(record.ID)
	}
	lost := []LeftOut{}
	children, left := c.store.Children(record.ID)
	for _, child := range children {
		if state == Merged && !child.Removed { // its work has not come along
			continue
		}
		removal, err := c.removeTree(ctx, child, Discarded, true)
		if left = errors.Join(left, err); removal.Session == "" {
			return Removal{}, left
		}
		lost = append(lost, ofChild(removal.Session, removal.LeftOut)...)
	}
	had := !record.Removed
	if had {
		var own []LeftOut
		var err error
		if record, own, err = c.discard(ctx, record, state); err != nil {
			return Removal{}, errors.Join(left, err)
		}
		lost = append(own, lost...)
	} else { // a crash may have cut that short
		left = errors.Join(left, c.erase(&record))
	}
	removal := Removal{Info: c.describeTree(ctx, record), Rescued: existing(record.Rescued)}
	removal.LeftOut = lost
	if state == Discarded && (had || !tell) {
		removal.Recover = c.recovery(ctx, record)
	}
	if tell && removal.Recover != "" {
		c.show(record.Parent, agent.Notice(fmt.Sprintf("discarded %s; until git prunes it, this gets its work back: %s", record.ID, removal.Recover)))
	}
	return removal, errors.Join(left, c.destroySandboxes(ctx, record, map[string]error{}))
}

// discard also returns what no command can get back.
func (c *Client) discard(ctx context.Context, record store.Session, state State) (_ store.Session, lost []LeftOut, err error) {
	s, err := c.takeRecord(ctx, record)
	if errors.Is(err, errBusy) {
		return record, nil, c.inUse(record.ID)
	}
	if errors.Is(err, errRepoGone) || errors.Is(err, errDamaged) {
		lost = withoutCopies(record.LeftOut)
		if err := c.rescue(&record); err != nil {
			return record, nil, err
		}
		record.State = string(state)
		err = c.erase(&record)
		return record, lost, err
	}
	if err != nil {
		return record, nil, err
	}
	defer s.close()
	if s.record.Role == store.Checker { // nothing in it is work
		err = s.remove(ctx, state)
		return s.record, nil, err
	}
	if !s.record.InPlace {
		if err := s.salvage(ctx); err != nil {
			return record, nil, err
		}
	}
	if err := s.catchUp(ctx); errors.Is(err, errUncommitted) && ctx.Err() == nil && len(s.checkpoints) > 0 {
		s.record.Head = s.checkpoints[len(s.checkpoints)-1].Commit // to get the work back from
		s.notify(err.Error())
	} else if err != nil {
		return record, nil, err
	}
	lost = append(withoutCopies(s.record.LeftOut), s.usersFiles()...)
	err = s.remove(ctx, state)
	return s.record, lost, err
}

func (s *session) remove(ctx context.Context, state State) error {
	return s.removeAfter(ctx, nil, state)
}

// removeAfter is remove for one of many sessions, after a census of their repository.
func (s *session) removeAfter(ctx context.Context, census *worktree.Census, state State) error {
	if !ownsRepo(s.record) {
		if err := s.files.Remove(ctx, census); err != nil {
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
	r.LeftOut = nil
	if err := c.store.Save(r); err != nil {
		return err
	}
	if ownsRepo(*r) && (!r.InPlace && r.Head != r.Base || c.lends(*r)) {
		// Its repository is the only place that has the work.
		return change.RemoveAll(filepath.Join(c.sessionDir(r.ID), worktree.LeftOutFolder))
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
	var causes []string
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
		causes = append(causes, fmt.Sprintf("the %s sandbox of the session %s is still there: %s", sandbox.Backend, r.ID, cause))
		return false
	})
	if len(causes) > 0 {
		failure = fmt.Errorf("%s\nhint: `berth discard %s` or `berth prune` tries again", strings.Join(causes, "\n"), r.ID)
	}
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

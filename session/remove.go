package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/berth/berth/agent"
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

// Discard removes a session's worktree, branch and sandbox.
func (c *Client) Discard(ctx context.Context, id string) (Removal, error) {
	record, err := c.find(ctx, id)
	if err != nil {
		return Removal{}, err
	}
	if record.Removed {
		return c.removal(record, worktree.BranchName(record.ID)), nil
	}
	s, err := c.take(ctx, record.ID)
	if errors.Is(err, errRepoGone) {
		record.State = string(Discarded)
		err = c.erase(ctx, &record)
		return Removal{Info: describe(record)}, err
	}
	if err != nil {
		return Removal{}, err
	}
	defer s.close()
	if State(s.record.State) == Crashed && !s.record.InPlace {
		if err := s.emptySandbox(ctx); err != nil {
			s.notify("what the last command wrote before the crash is not kept: " + err.Error())
		}
	}
	if err := s.catchUp(ctx); err != nil {
		return Removal{}, err
	}
	err = s.remove(ctx, Discarded)
	branch := worktree.BranchName(s.id)
	if s.repo.Knows(s.id) { // the branch was kept, so its name is taken
		branch = s.id
	}
	return c.removal(s.record, branch), err
}

// emptySandbox takes in the work that a crash has left in the sandbox alone.
func (s *session) emptySandbox(ctx context.Context) (err error) {
	t, site := &turn{session: s}, s.site()
	if t.backend, t.layout, err = s.client.plan(ctx, &site); err != nil || t.layout.Unconfined != nil {
		return cmp.Or(err, t.layout.Unconfined)
	}
	if s.record.Confined && !t.layout.Confined {
		return errors.New("the session was confined, and today's settings are not")
	}
	if err := t.connect(ctx, false); err != nil {
		return err
	}
	return t.collect(ctx)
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
	for _, record := range records {
		if record.Removed || ctx.Err() != nil {
			continue
		}
		info, pruneErr := c.prune(ctx, record)
		if info.Session != "" {
			removed = append(removed, info)
		}
		if errors.Is(pruneErr, errRepoGone) {
			c.show(record.ID, agent.Notice(fmt.Sprintf("%s is kept, since its repository is gone; `berth discard %[1]s` removes it", record.ID)))
		} else if !errors.Is(pruneErr, errBusy) {
			err = errors.Join(err, pruneErr)
		}
	}
	return removed, errors.Join(err, ctx.Err())
}

func (c *Client) prune(ctx context.Context, record store.Session) (Info, error) {
	s, err := c.takeRecord(ctx, record)
	if err != nil {
		return Info{}, err
	}
	defer s.close()
	if State(s.record.State) == Crashed {
		return Info{}, nil // its sandbox may hold work that no checkpoint has
	}
	if err := s.catchUp(ctx); err != nil {
		return Info{}, err
	}
	r, state := s.record, Merged
	switch {
	case len(r.Changed) == 0 && State(r.State) != Merged:
		state = Discarded
	case r.InPlace || r.Private || !s.files.Merged(ctx, landing(r)):
		return Info{}, nil
	}
	if err := s.remove(ctx, state); err != nil {
		return Info{}, err
	}
	return describe(s.record), nil
}

func (s *session) remove(ctx context.Context, state State) error {
	if !s.record.Private {
		if err := s.files.Remove(ctx); err != nil {
			return err
		}
	}
	s.record.State = string(state)
	return s.client.erase(ctx, &s.record)
}

// erase removes what a session has outside its repository.
func (c *Client) erase(ctx context.Context, r *store.Session) error {
	backend, err := c.backend(site{record: *r, dir: c.sandboxDir(r.ID)})
	if err != nil {
		return err
	}
	if err := errors.Join(backend.Destroy(ctx), os.RemoveAll(c.worktreeDir(r.ID))); err != nil {
		return fmt.Errorf("cannot remove the files of the session %s: %w", r.ID, err)
	}
	r.Removed, r.Branch, r.Worktree = true, "", ""
	if err := c.store.Save(r); err != nil {
		return err
	}
	if r.Private && !r.InPlace && r.Head != r.Base {
		return nil // its repository is the only place that has the work
	}
	return os.RemoveAll(c.sessionDir(r.ID))
}

// isWorktree reports whether dir is a session's worktree.
func (c *Client) isWorktree(dir string) bool {
	worktrees, err := filepath.EvalSymlinks(c.worktreeDir(""))
	return err == nil && filepath.Dir(dir) == worktrees
}

// Package cleanup removes sessions with their worktrees, branches and sandboxes. It says what goes for good, and how to get the rest back.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// A Cleaner removes the sessions of one home. Their records and events stay.
type Cleaner struct {
	Opener  *work.Opener
	Planner *site.Planner
	// RemoveFromHost removes what the host of a detached session has of it.
	RemoveFromHost func(context.Context, store.Session) error
}

func (c *Cleaner) book() *ledger.Book { return c.Opener.Book }

// A Removal is a session whose files are gone.
type Removal struct {
	// Record is the zero value if the session could not be removed.
	Record store.Session
	// Lost is what no command can get back: work that was on no branch, and the user's own files in the worktree.
	Lost []ledger.LeftOut
	// Recover is a command that gets the branch back, if there was any work.
	Recover string
}

// Discard removes a session and all sessions below it. If a sandbox is out of reach, the rest is removed, and a second call tries again.
func (c *Cleaner) Discard(ctx context.Context, record store.Session) (Removal, error) {
	removal, err := c.removeTree(ctx, record, store.Discarded)
	if removal.Record.ID != "" {
		removal.Recover = c.recovery(ctx, removal.Record)
	}
	return removal, err
}

// RemoveChild removes a child that nobody has open, and leaves it in the given state.
// A notice tells its parent how to get discarded work back.
func (c *Cleaner) RemoveChild(ctx context.Context, child store.Session, state store.State) (Removal, error) {
	removal, err := c.removeTree(ctx, child, state)
	if state != store.Discarded || child.Removed || removal.Record.ID == "" {
		return removal, err
	}
	if command := c.recovery(ctx, removal.Record); command != "" {
		c.book().Show(child.Parent, agent.Notice(fmt.Sprintf("discarded %s; until git prunes it, this gets its work back: %s", child.ID, command)))
	}
	return removal, err
}

func (c *Cleaner) removeTree(ctx context.Context, record store.Session, state store.State) (Removal, error) {
	if c.book().Current(record).State.Live() {
		return Removal{}, c.book().InUse(record.ID)
	}
	var lostBelow []ledger.LeftOut
	children, failures := c.book().Store.Children(record.ID)
	for _, child := range children {
		if state == store.Merged && !child.Removed { // its work has not come along
			continue
		}
		removal, err := c.RemoveChild(ctx, child, store.Discarded)
		failures = errors.Join(failures, err)
		if removal.Record.ID == "" {
			return Removal{}, failures
		}
		lostBelow = append(lostBelow, ledger.OfChild(child.ID, removal.Lost)...)
	}

	removal := Removal{Record: record}
	var err error
	if record.Removed { // a crash may have cut the removal short
		removal.Record, err = c.erase(record)
		failures = errors.Join(failures, err)
	} else if removal, err = c.removeOne(ctx, record, state); err != nil {
		return Removal{}, errors.Join(failures, err)
	}
	removal.Lost = append(removal.Lost, lostBelow...)
	return removal, errors.Join(failures, c.DestroySandboxes(ctx, removal.Record))
}

func (c *Cleaner) removeOne(ctx context.Context, record store.Session, state store.State) (removal Removal, err error) {
	s, err := c.Opener.TryTake(ctx, record)
	switch {
	case errors.Is(err, ledger.ErrBusy):
		return removal, c.book().InUse(record.ID)
	case errors.Is(err, work.ErrRepoGone), errors.Is(err, work.ErrDamaged):
		return c.removeWithoutRepo(record, state)
	case err != nil:
		return removal, err
	}
	defer s.Close()
	if !HoldsNoWork(record) {
		if err := c.takeInAllWork(ctx, s); err != nil {
			return removal, err
		}
		removal.Lost = append(withoutCopies(s.Record().LeftOut), c.usersFiles(s)...)
		if dropped, _ := s.Files.Dropped(ctx, nil); len(dropped) > 0 { // a damaged session can still be discarded
			c.book().Remark("none of your branches has the work that has become yours; until git prunes it, " + diffCommands(dropped) + " shows it")
		}
	}
	removal.Record, err = c.removeFiles(ctx, s, nil, state)
	return removal, err
}

// takeInAllWork has the session's head hold all of its work, so that the recovery gets all of it back.
func (c *Cleaner) takeInAllWork(ctx context.Context, s *work.Session) error {
	if s.Record().Location() == store.InWorktree {
		if err := box.Salvage(ctx, c.Planner, s); err != nil {
			return err
		}
	}
	err := s.CatchUp(ctx)
	if !errors.Is(err, work.ErrUncommitted) || ctx.Err() != nil || len(s.Ledger.Checkpoints()) == 0 {
		return err
	}
	s.Ledger.Notify(err.Error())
	head, err := s.Files.CommitAsItIs(s.Message(work.CutShort, nil))
	if err != nil {
		return err
	}
	s.Ledger.Edit(func(r *store.Session) { r.Head = head })
	return nil
}

// removeWithoutRepo moves the worktree, which is the last copy of the work, to a folder that stays.
func (c *Cleaner) removeWithoutRepo(record store.Session, state store.State) (removal Removal, err error) {
	if c.Opener.HasWorktree(record) {
		from, to := c.book().Home.Worktree(record.ID), c.book().Home.Path("rescued", record.ID)
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return removal, err
		}
		if err := os.RemoveAll(filepath.Join(from, ".git")); err != nil { // which points at nothing
			return removal, err
		}
		if err := os.Rename(from, to); err != nil {
			return removal, fmt.Errorf("cannot keep the only copy of the work of %s: %w", record.ID, err)
		}
		record.Rescued = to
	}
	record.State = state
	removal.Lost = withoutCopies(record.LeftOut)
	removal.Record, err = c.erase(record)
	return removal, err
}

// withoutCopies describes left-out work whose copies go with the session.
func withoutCopies(stored []store.LeftOut) (items []ledger.LeftOut) {
	for _, item := range stored {
		item.Copy = ""
		items = append(items, ledger.LeftOut{LeftOut: item})
	}
	return items
}

// usersFiles returns what the user has put into the session's worktree, and no checkpoint has.
func (c *Cleaner) usersFiles(s *work.Session) (items []ledger.LeftOut) {
	for _, name := range s.Files.UsersFiles() {
		items = append(items, ledger.LeftOut{LeftOut: store.LeftOut{Path: c.book().Mask.Text(name), Reason: "your own, in the session's worktree"}})
	}
	return items
}

// removeFiles removes what a session has in the repository and in Berth's home, and returns its record as it is then.
// The census may be nil. It saves asking git about each of many sessions.
func (c *Cleaner) removeFiles(ctx context.Context, s *work.Session, census *worktree.Census, state store.State) (store.Session, error) {
	record := s.Record()
	if !record.OwnsRepo() {
		if err := s.Files.Remove(ctx, census); err != nil {
			return record, err
		}
	}
	record.State = state
	return c.erase(record)
}

// erase removes what a session has in Berth's home, and returns its record as it is then.
func (c *Cleaner) erase(r store.Session) (store.Session, error) {
	dirs := c.book().Home
	if err := change.RemoveAll(dirs.Worktree(r.ID)); err != nil {
		return r, fmt.Errorf("cannot remove the files of the session %s: %w", r.ID, err)
	}
	r.Removed = true
	r.Branch = ""
	r.Worktree = ""
	r.LeftOut = nil
	if err := c.book().Store.Save(&r); err != nil {
		return r, err
	}
	hasWork := r.Location() == store.InWorktree && r.Head != r.Base
	if r.OwnsRepo() && (hasWork || c.hasWorkOfChildren(r)) { // its repository is the only place that has the work
		return r, errors.Join(
			change.RemoveAll(filepath.Join(dirs.Session(r.ID), worktree.LeftOutFolder)),
			change.RemoveAll(filepath.Join(dirs.Session(r.ID), worktree.CheckpointsFolder)),
			change.RemoveAll(filepath.Join(dirs.Session(r.ID), ledger.ImagesFolder)),
		)
	}
	return r, change.RemoveAll(dirs.Session(r.ID))
}

// hasWorkOfChildren reports whether a session's own repository has work of a child that was never merged.
func (c *Cleaner) hasWorkOfChildren(r store.Session) bool {
	below, err := c.book().Descendants(r.ID)
	return err != nil || slices.ContainsFunc(below, func(s store.Session) bool { return s.Lender == r.ID && s.Head != s.Base && s.State != store.Merged })
}

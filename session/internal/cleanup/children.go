package cleanup

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/work"
)

// Release closes a child that has ended. Only its record stays, unless it has work that was not merged or is left out.
// A failure costs no work, and is a notice.
func (c *Cleaner) Release(ctx context.Context, child *work.Session, merged bool) {
	var err error
	r := child.Record()
	switch {
	case merged && len(r.LeftOut) > 0:
		err = child.Ledger.Update(func(r *store.Session) {
			r.State = store.Merged
			r.MergedHead = r.Head
		})
	case merged:
		r, err = c.removeFiles(ctx, child, nil, store.Merged)
	case len(r.Changed) == 0 && len(r.LeftOut) == 0 && !r.Unsaved:
		r, err = c.removeFiles(ctx, child, nil, store.Discarded)
	default:
		err = errors.Join(child.Files.Reveal(ctx), child.Survey(ctx), child.Ledger.Save())
	}
	c.closeChild(ctx, child, r, err)
}

// Reject closes a child that has ended, and throws its work away. Only its record stays.
func (c *Cleaner) Reject(ctx context.Context, child *work.Session) {
	r, err := c.removeFiles(ctx, child, nil, store.Discarded)
	c.closeChild(ctx, child, r, err)
}

// RemoveFiles removes the files of a child's replica, and leaves its state as it is.
func (c *Cleaner) RemoveFiles(ctx context.Context, child *work.Session) error {
	_, err := c.removeFiles(ctx, child, nil, child.Record().State)
	return err
}

// closeChild takes the child's latest record, and the error of tidying up so far.
func (c *Cleaner) closeChild(ctx context.Context, child *work.Session, r store.Session, err error) {
	err = errors.Join(err, child.Close())
	if r.Removed {
		err = errors.Join(err, c.DestroySandboxes(ctx, r))
	}
	if err != nil {
		child.Ledger.Notify("cannot tidy up after " + r.ID + ": " + hint.OneLine(err))
	}
}

// Forget closes and removes the session of a check or a preparation. Its record goes too, unless that still names a sandbox.
func (c *Cleaner) Forget(ctx context.Context, throwaway *work.Session) {
	record, err := c.removeFiles(ctx, throwaway, nil, store.Discarded)
	err = errors.Join(err, throwaway.Close())
	if err == nil {
		err = c.DestroySandboxes(ctx, record)
	}
	if err == nil {
		err = c.book().Store.Delete(&record)
	}
	if err != nil {
		throwaway.Ledger.Notify("cannot tidy up after " + record.Title + ": " + hint.OneLine(err))
	}
}

// HoldsNoWork reports whether a session's files can go at any time: it is a throwaway, or it resolves a conflict that its parent still has.
func HoldsNoWork(r store.Session) bool { return r.Role.Throwaway() || r.Role == store.Resolver }

// RemoveHelper closes and removes a session that [HoldsNoWork]. A resolver's record stays, with its events and its cost.
func (c *Cleaner) RemoveHelper(ctx context.Context, helper *work.Session) {
	if helper.Record().Role.Throwaway() {
		c.Forget(ctx, helper)
		return
	}
	helper.Ledger.Edit(func(r *store.Session) {
		r.Head = r.Base
		r.Changed = nil
		r.Flags = nil
	})
	c.Reject(ctx, helper)
}

// RemoveHelpers removes the checks, preparations and resolvers that a crash has left below a session.
func (c *Cleaner) RemoveHelpers(ctx context.Context, id string) {
	below, _ := c.book().Descendants(id) // what stays is left to prune
	for _, r := range below {
		if r.Removed || !HoldsNoWork(r) || c.book().Locked(r.ID) {
			continue
		}
		if orphan, err := c.Opener.TryTake(ctx, r); err == nil {
			c.RemoveHelper(ctx, orphan)
		}
	}
}

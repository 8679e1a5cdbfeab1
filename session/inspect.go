package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/detach"
	"github.com/berth/berth/session/internal/ledger"
)

// find returns the record of the session that the user means.
func (c *Client) find(ctx context.Context, id string) (store.Session, error) {
	record, err := c.opener.Find(ctx, id)
	return record, publicError(err)
}

// FullIDs returns the ids of the sessions that some ids, prefixes or "last" stand for, each once. It fails if any is unknown.
func (c *Client) FullIDs(ctx context.Context, ids ...string) ([]string, error) {
	records, err := c.opener.FindAll(ctx, ids)
	return describeEach(records, func(record store.Session) string { return record.ID }), publicError(err)
}

// List returns the sessions of this repository, or of all, newest first.
// A limit of zero is none.
func (c *Client) List(ctx context.Context, all bool, limit int) ([]Info, error) {
	if limit <= 0 {
		limit = -1
	}
	records, err := c.opener.Newest(ctx, all, limit)
	if err == nil && c.hosts.Fetch(ctx, detach.Glance, records...) {
		records, err = c.opener.Newest(ctx, all, limit)
	}
	if err != nil {
		return nil, publicError(err)
	}
	d := newDescriber(c.opener)
	defer d.Close()
	d.Prepare(ctx, records)
	infos := describeEach(records, func(record store.Session) Info {
		info := d.tree(ctx, d.WithProgress(ctx, c.book.Current(record)))
		info.HostSilent = c.hosts.IsSilent(record)
		return info
	})
	return infos, ctx.Err() // after which git has given no answers
}

// Show returns a session with its checkpoints.
func (c *Client) Show(ctx context.Context, id string) (Info, error) {
	record, err := c.find(ctx, id)
	if err != nil {
		return Info{}, err
	}
	if record, err = c.opener.Refresh(ctx, c.book.Current(record)); err != nil {
		return Info{}, publicError(err)
	}
	info := c.conclusion(record)
	if !record.Removed {
		info.Checkpoints, err = ledger.Events[agent.Checkpoint](c.book, record)
	}
	return info, err
}

// Log visits a session's events. With follow, it goes on until the session has ended.
func (c *Client) Log(ctx context.Context, id string, follow bool, visit func(agent.Record) error) error {
	record, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	var caughtUp func()
	if follow {
		caughtUp = func() {}
		defer c.hosts.Follow(ctx, record)()
	}
	return publicError(c.book.Follow(ctx, record.ID, visit, caughtUp))
}

// Diff writes what a session has changed, as a patch or a stat. For a session that
// is running, that is up to its last checkpoint.
func (c *Client) Diff(ctx context.Context, id string, out io.Writer, stat bool) (err error) {
	defer c.leave(&err)
	record, err := c.find(ctx, id)
	if err = cmp.Or(err, ledger.RequireCheckpoints(record), ledger.RequireOwnWork(record)); err != nil {
		return err
	}
	// The session is let go before the output, whose reader may be a pager.
	if record, err = c.opener.CatchUp(ctx, record); err != nil && !errors.Is(err, ledger.ErrBusy) {
		return err
	}
	s, err := c.opener.Peek(ctx, record)
	if err != nil {
		return err
	}
	if leftOut := c.book.LeftOut(record); len(leftOut) > 0 {
		c.book.Remark(fmt.Sprintf("the session has work that is left out of this diff: %s; `berth show %s` says where it is", ledger.NameSome(leftOut), record.ID))
	}
	c.book.Flush()
	return errors.Join(s.Files.Diff(ctx, out, stat), s.Close())
}

// DiffCheckpoint writes what one checkpoint has changed since the checkpoint before it, as a patch or a stat.
// Checkpoints are numbered as in [Info.Checkpoints]. Checkpoint 0 is the start, and has changed nothing.
func (c *Client) DiffCheckpoint(ctx context.Context, id string, n int, out io.Writer, stat bool) (err error) {
	defer c.leave(&err)
	record, err := c.find(ctx, id)
	if err = cmp.Or(err, ledger.RequireCheckpoints(record)); err != nil {
		return err
	}
	s, err := c.opener.Peek(ctx, record)
	if err != nil {
		return err
	}
	c.book.Flush()
	return errors.Join(s.DiffCheckpoint(ctx, out, n, stat), s.Close())
}

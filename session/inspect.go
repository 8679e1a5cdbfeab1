package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
)

// List returns the sessions of this repository, or of all, newest first.
// A limit of zero is none.
func (c *Client) List(ctx context.Context, all bool, limit int) (infos []Info, err error) {
	if limit <= 0 {
		limit = -1
	}
	records, err := c.newest(ctx, all, limit)
	if err != nil {
		return nil, err
	}
	infos = make([]Info, len(records))
	for i, record := range records {
		infos[i] = c.describeTree(ctx, c.withoutStalePass(ctx, c.current(ctx, record)))
	}
	return infos, nil
}

// withoutStalePass looks at the worktree of a session that has passed its check, since an edit there takes the pass away.
func (c *Client) withoutStalePass(ctx context.Context, record store.Session) store.Session {
	if State(record.State) != Finished || record.Verified == nil || !record.Verified.Passed {
		return record
	}
	s, err := c.peek(ctx, record)
	if err != nil { // which `berth show` reports
		return record
	}
	defer s.close()
	if altered, _ := s.files.Preview(ctx); altered {
		s.filesChanged()
		_ = s.survey(ctx) // as above
	}
	return s.record
}

// current tells a running session from one that waits, and from one whose process has died.
func (c *Client) current(ctx context.Context, record store.Session) store.Session {
	if State(record.State) != Running {
		return record
	}
	if locked(c.sessionDir(record.ID)) {
		if c.store.Waiting(&record) {
			record.State = string(Waiting)
		}
		return record
	}
	// It may have ended well between the two looks.
	if again, err := c.lookup(ctx, record.ID); err == nil {
		record = again
	}
	if State(record.State) == Running && !locked(c.sessionDir(record.ID)) {
		record.State = string(Crashed)
	}
	return record
}

// Show returns a session with its checkpoints.
func (c *Client) Show(ctx context.Context, id string) (Info, error) {
	record, err := c.find(ctx, id)
	if err != nil {
		return Info{}, err
	}
	if record, err = c.refresh(ctx, c.current(ctx, record)); err != nil {
		return Info{}, err
	}
	info := c.describeTree(ctx, record)
	info.Notices = c.lastNotices(record)
	if !record.Removed {
		info.Checkpoints, err = c.checkpoints(&record)
	}
	return info, err
}

// refresh returns a session with an account of its files as they are now. If
// those are gone or out of reach, it has the account from the end of its last turn.
func (c *Client) refresh(ctx context.Context, record store.Session) (store.Session, error) {
	s, err := c.peek(ctx, record)
	if errors.Is(err, errRepoGone) && !isLive(record) {
		if rebuilt, err := c.catchUp(ctx, record); err == nil {
			return rebuilt, nil
		}
	}
	if err != nil {
		if !record.Removed && !isLive(record) {
			c.remark(inOneLine(err))
		}
		return record, nil
	}
	defer s.close()
	if isLive(record) {
		if s.survey(ctx) != nil { // a child's files go when it ends
			return record, nil
		}
		return s.record, nil
	}
	altered, err := s.files.Preview(ctx)
	if err != nil {
		return record, err
	}
	if altered {
		s.filesChanged()
		s.record.MergedHead = ""
	}
	err = s.survey(ctx)
	return s.record, err
}

// catchUp has a session take in what the user has changed by hand, unless another process has the session.
func (c *Client) catchUp(ctx context.Context, record store.Session) (store.Session, error) {
	s, err := c.takeRecord(ctx, record)
	if err != nil {
		return record, err
	}
	err = errors.Join(s.catchUp(ctx), s.close())
	return s.record, err
}

// Log visits a session's events. With follow, it goes on until the session has ended.
func (c *Client) Log(ctx context.Context, id string, follow bool, visit func(agent.Record) error) error {
	record, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	return c.visitEvents(ctx, record, follow, visit, func() {})
}

// visitEvents calls caughtUp each time that it has visited all there are so far.
func (c *Client) visitEvents(ctx context.Context, record store.Session, follow bool, visit func(agent.Record) error, caughtUp func()) (err error) {
	const page = 256
	for position := int64(0); ; {
		if record, err = c.lookup(ctx, record.ID); err != nil {
			return err
		}
		live := isLive(c.current(ctx, record))
		var events []agent.Record
		if events, position, err = store.Events[agent.Record](c.store, &record, "", position, page); err != nil {
			return err
		}
		for _, event := range events {
			if err := visit(event); err != nil {
				return err
			}
		}
		if len(events) == page {
			continue
		} else if !follow || !live {
			return nil
		}
		caughtUp()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// Diff writes what a session has changed, as a patch or a stat. For one that
// is running, that is up to its last checkpoint.
func (c *Client) Diff(ctx context.Context, id string, out io.Writer, stat bool) (err error) {
	record, err := c.find(ctx, id)
	if err = cmp.Or(err, requireCheckpoints(record), requireOwnWork(record)); err != nil {
		return err
	}
	// The session is let go before the output, whose reader may be a pager.
	if record, err = c.catchUp(ctx, record); err != nil && !errors.Is(err, errBusy) {
		return err
	}
	s, err := c.peek(ctx, record)
	if err != nil {
		return err
	}
	if leftOut := c.describeTree(ctx, record).LeftOut; len(leftOut) > 0 {
		c.remark(fmt.Sprintf("the session has work that is left out of this diff: %s; `berth show %s` says where it is", fewPaths(leftOut), record.ID))
	}
	return errors.Join(s.files.Diff(ctx, out, stat), s.close())
}

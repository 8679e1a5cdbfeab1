package session

import (
	"context"
	"errors"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
)

// Stop interrupts a running session and its children, whichever process drives
// it, and returns it once its work so far is saved. Any other session is returned as it is.
func (c *Client) Stop(ctx context.Context, id string) (Info, error) {
	stopped, err := c.StopAll(ctx, id)
	if len(stopped) == 0 {
		return Info{}, err
	}
	return stopped[0], err
}

// StopAll is [Client.Stop] for several sessions at once. If an id is unknown, none is stopped.
// It returns those that have ended, also beside an error for others.
func (c *Client) StopAll(ctx context.Context, ids ...string) (stopped []Info, failures error) {
	records, err := c.opener.FindAll(ctx, ids)
	if err != nil {
		return nil, publicError(err)
	}
	// The sessions that wait for a slot go first, or they would start in the slots that the others free.
	refused := map[string]error{}
	for _, queued := range []bool{true, false} {
		for _, record := range records {
			if record.Queued == queued && c.book.Current(record).State.Live() {
				refused[record.ID] = c.requestStop(ctx, record)
			}
		}
	}
	for _, record := range records {
		if err := refused[record.ID]; err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		info, err := c.Wait(ctx, record.ID)
		if err != nil {
			return stopped, errors.Join(failures, err)
		}
		stopped = append(stopped, info)
	}
	return stopped, failures
}

func (c *Client) requestStop(ctx context.Context, record store.Session) error {
	if record.IsAway() {
		return c.hosts.Stop(ctx, record)
	}
	return c.book.RequestStop(record.ID)
}

// Wait returns a session once it is no longer running. [Info.Error] has its last turn's error.
func (c *Client) Wait(ctx context.Context, id string) (Info, error) { return c.WaitAny(ctx, id) }

// WaitAny is [Client.Wait] for the first of some sessions to end. Of those that have ended already, it returns the first in the list.
func (c *Client) WaitAny(ctx context.Context, ids ...string) (Info, error) {
	records, err := c.opener.FindAll(ctx, ids)
	defer c.hosts.Follow(ctx, records...)()
	for ; err == nil; err = ledger.Pause(ctx) {
		for _, found := range records {
			record, err := c.book.Lookup(found.ID)
			if err != nil {
				return Info{}, publicError(err)
			}
			record = c.book.Current(record)
			if record.State.Live() || ledger.FolderLocked(c.noticeDir(record.ID)) {
				continue
			}
			if fresh, err := c.opener.Refresh(ctx, record); err == nil { // or else it is described as its turn has left it
				record = fresh
			}
			return c.conclusion(record), nil
		}
	}
	return Info{}, publicError(err)
}

// Attach visits a session's events until it has ended, and meanwhile puts its
// requests and its children's to [Options.Approve]. It then does as [Client.Wait].
func (c *Client) Attach(ctx context.Context, id string, visit func(agent.Record) error) (Info, error) {
	record, err := c.find(ctx, id)
	if err != nil {
		return Info{}, err
	}
	stopFetching := c.hosts.Follow(ctx, record)
	following, stop := context.WithCancel(ctx)
	var asking sync.WaitGroup
	caughtUp := sync.OnceFunc(func() {
		if c.queue.Prompt != nil {
			asking.Go(func() { c.queue.PromptFor(following, record.ID) })
		}
	})
	err = c.book.Follow(following, record.ID, visit, caughtUp)
	stop()
	stopFetching()
	asking.Wait()
	if err != nil {
		return Info{}, publicError(err)
	}
	return c.Wait(ctx, record.ID)
}

package session

import (
	"context"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/session/internal/ledger"
)

// Stop interrupts a running session and its children, whichever process drives
// it, and returns it once its work so far is saved. Any other session is returned as it is.
func (c *Client) Stop(ctx context.Context, id string) (Info, error) {
	record, err := c.find(ctx, id)
	if err != nil {
		return Info{}, err
	}
	if c.book.Current(record).State.Live() {
		if err := c.book.RequestStop(record.ID); err != nil {
			return Info{}, err
		}
	}
	return c.Wait(ctx, record.ID)
}

// Wait returns a session once it is no longer running. [Info.Error] has its last turn's error.
func (c *Client) Wait(ctx context.Context, id string) (Info, error) {
	record, err := c.find(ctx, id)
	for err == nil {
		record = c.book.Current(record)
		if !record.State.Live() && !ledger.FolderLocked(c.noticeDir(record.ID)) {
			if fresh, err := c.opener.Refresh(ctx, record); err == nil { // or else it is described as its turn has left it
				record = fresh
			}
			return c.conclusion(record), nil
		}
		if err = ledger.Pause(ctx); err == nil {
			record, err = c.book.Lookup(record.ID)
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
	following, stop := context.WithCancel(ctx)
	var asking sync.WaitGroup
	caughtUp := sync.OnceFunc(func() {
		if c.queue.Prompt != nil {
			asking.Go(func() { c.queue.PromptFor(following, record.ID) })
		}
	})
	err = c.book.Follow(following, record.ID, visit, caughtUp)
	stop()
	asking.Wait()
	if err != nil {
		return Info{}, publicError(err)
	}
	return c.Wait(ctx, record.ID)
}

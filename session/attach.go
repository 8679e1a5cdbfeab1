package session

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/berth/berth/agent"
)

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
		if c.approve != nil {
			asking.Go(func() { c.answerFor(following, record.ID) })
		}
	})
	err = c.visitEvents(following, record, true, visit, caughtUp)
	stop()
	if asking.Wait(); err != nil {
		return Info{}, err
	}
	return c.Wait(ctx, record.ID)
}

// answerFor asks about one request after another, until ctx ends.
func (c *Client) answerFor(ctx context.Context, id string) {
	for ctx.Err() == nil {
		requests, _ := c.Approvals(ctx) // following the events reports a failure
		i := slices.IndexFunc(requests, func(r Request) bool { return r.Session == id || slices.Contains(r.Above, id) })
		if i >= 0 {
			if err := c.askWhileWaiting(ctx, requests[i]); err != nil && ctx.Err() == nil {
				c.show("", agent.Notice("cannot ask: "+inOneLine(err)))
				return
			}
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

// askWhileWaiting takes the question back if it is answered elsewhere.
func (c *Client) askWhileWaiting(ctx context.Context, request Request) error {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go func() {
		number, _ := strconv.ParseInt(request.ID, 10, 64) // it was made of one
		for ctx.Err() == nil && c.store.Unanswered(number) {
			time.Sleep(pollInterval)
		}
		withdraw()
	}()
	answer, err := c.approve(ctx, request)
	if err == nil {
		err = c.answer(request, answer)
	}
	if _, late := errors.AsType[*UsageError](err); late || ctx.Err() != nil {
		return nil
	}
	return err
}

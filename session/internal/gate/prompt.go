package gate

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
)

// prompt asks at the terminal, and stores the answer.
func (q *Queue) prompt(ctx context.Context, request Request) error {
	answer, err := q.Prompt(ctx, request)
	if err != nil {
		return err
	}
	return q.store(request, answer)
}

// promptInBackground asks at the terminal while the session waits for a stored answer. If it gets no answer, it calls fail.
func (q *Queue) promptInBackground(ctx context.Context, request Request, fail context.CancelCauseFunc) (withdraw func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopClock := func() bool { return false }
	if limit := q.Settings.Approvals.Timeout; limit > 0 {
		stopClock = time.AfterFunc(limit, func() { fail(errNoAnswer) }).Stop
	}
	var asking sync.WaitGroup
	asking.Go(func() {
		if err := q.prompt(ctx, request); err != nil {
			fail(err)
		}
	})
	return func() {
		stopClock()
		cancel()
		asking.Wait()
	}
}

// PromptFor asks at the terminal about each request of a session and of its children, whichever process drives them, until ctx ends.
func (q *Queue) PromptFor(ctx context.Context, id string) {
	for ctx.Err() == nil {
		requests, _ := q.Waiting() // whoever follows the session's events reports a failure
		i := slices.IndexFunc(requests, func(r Request) bool { return r.Session == id || slices.Contains(r.Above, id) })
		if i < 0 {
			_ = ledger.Pause(ctx) // the loop looks at ctx
		} else if err := q.promptWhileWaiting(ctx, requests[i]); err != nil && ctx.Err() == nil {
			q.Book.Notify("cannot ask: " + hint.OneLine(err))
			return
		}
	}
}

// promptWhileWaiting takes the question back if it is answered elsewhere.
func (q *Queue) promptWhileWaiting(ctx context.Context, request Request) error {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go func() {
		defer withdraw()
		for ctx.Err() == nil && q.Book.Store.Unanswered(request.number()) {
			time.Sleep(ledger.PollInterval)
		}
	}()
	err := q.prompt(ctx, request)
	if answeredElsewhere := usage.Is(err) || ctx.Err() != nil; answeredElsewhere {
		return nil
	}
	return err
}

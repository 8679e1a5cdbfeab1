package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/agent"
)

// A Watchdog stops a turn in which nothing happens, and a subagent's turn that takes too long.
type Watchdog struct {
	// Limit is how long nothing may happen. Zero means no limit.
	Limit time.Duration
	// Idle returns how long nothing has happened. It is called from another goroutine.
	Idle func(context.Context) time.Duration
	// Total is how long the turn may take, counted from Begun. Zero means no limit.
	Total time.Duration
	Begun time.Time
}

// shortest returns the shorter of the limits that are set.
func (w Watchdog) shortest() time.Duration {
	return min(cmp.Or(w.Limit, w.Total), cmp.Or(w.Total, w.Limit))
}

// withTimeLimits returns a context that ends, with a [*limit] as its cause, when the turn is idle or its time
// is up. With closing, the deadline leaves a little more time, for the summary.
func (a *Agent) withTimeLimits(ctx context.Context, closing bool) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	if a.Watchdog.Limit > 0 {
		go a.Watchdog.watch(ctx, stop)
	}
	if w := a.Watchdog; w.Total > 0 && !closing {
		expired := &limit{agent.Timeout, "child_timeout_seconds", fmt.Sprintf("The limit of %g seconds has been reached.", w.Total.Seconds())}
		timer := time.AfterFunc(time.Until(w.Begun.Add(w.Total)), func() { stop(expired) })
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	deadline, finding := a.Budget.Deadline(closing)
	if finding == nil {
		return ctx, func() { stop(nil) }
	}
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, budgetLimit(finding))
	return ctx, func() {
		cancel()
		stop(nil)
	}
}

// Await waits for other work of the turn, before or after [Agent.Turn], under the same time limits. It returns
// the given outcome, with the stop reason replaced if a limit has ended the wait.
func (a *Agent) Await(ctx context.Context, done <-chan struct{}, outcome agent.Outcome) agent.Outcome {
	ctx, cancel := a.withTimeLimits(ctx, false)
	defer cancel()
	select {
	case <-done:
	case <-ctx.Done():
		if reached, ok := errors.AsType[*limit](context.Cause(ctx)); ok {
			a.Journal.Emit(agent.Notice("stopping. " + reached.text))
			outcome.Reason, outcome.Rule = reached.reason, reached.rule
			outcome.Answer = cmp.Or(outcome.Answer, a.ownSummary(reached))
		}
	}
	return outcome
}

func (w Watchdog) watch(ctx context.Context, stop context.CancelCauseFunc) {
	for left := w.Limit; left > 0; left = w.Limit - w.Idle(ctx) {
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return
		}
	}
	stop(&limit{agent.Timeout, "gateway_timeout", fmt.Sprintf("Nothing has happened for %g seconds.", w.Limit.Seconds())})
}

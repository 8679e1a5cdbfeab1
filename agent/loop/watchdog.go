package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/internal/awake"
)

// A Watchdog stops a turn in which nothing happens, and a subagent's turn that takes too long.
type Watchdog struct {
	// Limit is how long nothing may happen. Zero means no limit.
	Limit time.Duration
	// Idle returns how long nothing has happened. It is called from another goroutine.
	Idle func(context.Context) time.Duration
	// Total is how long the turn may take, counted from Begun, which is a time of [awake.Now]. Zero means no limit.
	Total time.Duration
	Begun time.Time
}

// shortest returns the shorter of the limits that are set.
func (w Watchdog) shortest() time.Duration {
	return min(cmp.Or(w.Limit, w.Total), cmp.Or(w.Total, w.Limit))
}

// Start returns a context that ends, with a [*Limit] as its cause, when the turn is idle or its time
// is up. With closing, the deadline leaves a little more time, for the summary.
func (w Watchdog) Start(ctx context.Context, budget *guard.Budget, closing bool) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	if w.Limit > 0 {
		go w.watch(ctx, stop)
	}
	if w.Total > 0 && !closing {
		expired := &Limit{agent.Timeout, "child_timeout_seconds", fmt.Sprintf("The limit of %g seconds has been reached.", w.Total.Seconds())}
		timer := awake.AfterFunc(awake.Until(w.Begun.Add(w.Total)), func() { stop(expired) })
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	deadline, finding := budget.Deadline(closing)
	if finding == nil {
		return ctx, func() { stop(nil) }
	}
	ctx, cancel := awake.WithTimeoutCause(ctx, awake.Until(deadline), budgetLimit(finding))
	return ctx, func() {
		cancel()
		stop(nil)
	}
}

// Await waits for other work of the turn, under the turn's limits on time. It returns the limit that has ended the wait, if any.
func (w Watchdog) Await(ctx context.Context, budget *guard.Budget, done <-chan struct{}) *Limit {
	ctx, cancel := w.Start(ctx, budget, false)
	defer cancel()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		reached, _ := errors.AsType[*Limit](context.Cause(ctx))
		return reached
	}
}

// Await waits for other work of the turn, before or after [Agent.Turn], under the same time limits. It returns
// the given outcome, with the stop reason replaced if a limit has ended the wait.
func (a *Agent) Await(ctx context.Context, done <-chan struct{}, outcome agent.Outcome) agent.Outcome {
	if reached := a.Watchdog.Await(ctx, a.Budget, done); reached != nil {
		a.Journal.Emit(agent.Notice("stopping. " + reached.Text))
		outcome.Reason, outcome.Rule = reached.Reason, reached.Rule
		outcome.Answer = cmp.Or(outcome.Answer, a.ownSummary(reached))
	}
	return outcome
}

func (w Watchdog) watch(ctx context.Context, stop context.CancelCauseFunc) {
	for left := w.Limit; left > 0; left = w.Limit - w.Idle(ctx) {
		select {
		case <-awake.After(left):
		case <-ctx.Done():
			return
		}
	}
	stop(&Limit{agent.Timeout, "gateway_timeout", fmt.Sprintf("Nothing has happened for %g seconds.", w.Limit.Seconds())})
}

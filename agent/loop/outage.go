package loop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/retry"
)

// An outage is a time in which no route answers one request.
type outage struct {
	began time.Time
	// rounds counts the waits so far.
	rounds int
	// failures has the latest failure of each route that is worth waiting for, by the route's index.
	failures map[int]*model.Error
}

// note takes in the outcome of asking a route. An endpoint that has never answered is more likely misconfigured than down.
func (o *outage) note(index int, route Route, err error) {
	failure, failed := errors.AsType[*model.Error](err)
	if err == nil && route.Answered != nil {
		route.Answered.Store(true)
	}
	switch {
	case !failed: // an answer, an interrupt or a budget ends the outage
		clear(o.failures)
	case route.Patience > 0 && route.Answered.Load() && isOutage(failure):
		o.failures[index] = failure
	default:
		delete(o.failures, index)
	}
}

// isOutage leaves out the failures in which a reply has come, since each of those is paid for.
func isOutage(failure *model.Error) bool {
	return failure.Kind == model.Unreachable || failure.Kind == model.Unavailable || failure.Kind == model.Stalled
}

// waitOut waits until the routes should be asked again, or the context ends. It reports false at once if no route can
// be back within its patience and the budget of time.
func (a *Agent) waitOut(ctx context.Context, o *outage) bool {
	const stepsTaken = 3 // the pauses go on from those of the usual retries
	if o.rounds == 0 {
		o.began = time.Now()
	}
	soonest, wait := -1, time.Duration(0)
	for index, failure := range o.failures {
		left := a.Routes[index].Patience - time.Since(o.began)
		if deadline, isSet := ctx.Deadline(); left <= 0 || failure.RetryAfter > left || isSet && failure.RetryAfter > time.Until(deadline) {
			continue
		}
		if pause := min(max(failure.RetryAfter, retry.Backoff(stepsTaken+o.rounds+1)), left); soonest < 0 || pause < wait {
			soonest, wait = index, pause
		}
	}
	if soonest < 0 || ctx.Err() != nil {
		return false
	}
	route := a.Routes[soonest]
	if o.rounds == 0 {
		a.notify(fmt.Sprintf("%s does not answer, so Berth keeps trying for up to %g seconds (agent.outage_seconds)", route.Name, route.Patience.Seconds()))
	}
	o.rounds++
	a.announceRetry(route, a.Retries+o.rounds, o.failures[soonest], wait)
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

func (a *Agent) announceRetry(route Route, attempt int, cause error, wait time.Duration) {
	a.Journal.Emit(agent.ModelRetry{Attempt: attempt, Error: cause.Error(), WaitSeconds: wait.Seconds()})
	a.Journal.Emit(agent.Waiting{For: "waiting to try " + route.Name + " again", Limit: wait})
}

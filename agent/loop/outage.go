package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/retry"
	"github.com/berth/berth/internal/awake"
)

// An outage has the routes that are down and worth waiting for, by their index.
type outage map[int]*downRoute

type downRoute struct {
	failure *model.Error
	// failures counts the route's failures in this outage, and failedAt is the time of the latest.
	failures int
	failedAt time.Time
}

// note takes in the outcome of asking a route.
func (o outage) note(index int, route Route, err error) {
	failure, failed := errors.AsType[*model.Error](err)
	switch {
	case !failed: // an answer, an interrupt or a budget ends the outage
		clear(o)
	case route.WaitsOut(failure):
		o[index] = &downRoute{failure: failure, failures: cmp.Or(o[index], new(downRoute)).failures + 1, failedAt: awake.Now()}
	default:
		delete(o, index)
	}
}

// WaitsOut reports whether a failure is an outage that is worth the route's patience. A failure in which a reply has
// come is not, since each of those is paid for. An endpoint that has never answered is more likely misconfigured than down.
func (r Route) WaitsOut(failure *model.Error) bool {
	isOutage := failure.Kind == model.Unreachable || failure.Kind == model.Unavailable || failure.Kind == model.Stalled
	return isOutage && r.Patience > 0 && r.Answered.Load()
}

// waitOut asks the routes that are down again and again, each after its own pause, until one answers or none is
// worth waiting for. It then returns the latest error, which at first is cause.
func (a *Agent) waitOut(ctx context.Context, down outage, cause error) (reply model.Reply, err error) {
	began := awake.Now()
	for round := 1; ; round++ {
		index, at := a.nextTry(down, began)
		if index < 0 {
			return reply, cause
		}
		route := a.Routes[index]
		if round == 1 {
			a.notify(fmt.Sprintf("%s does not answer, so Berth keeps trying for up to %g seconds (agent.outage_seconds)", route.Name, route.Patience.Seconds()))
		}
		a.announceRetry(route, a.Retries+round, down[index].failure, max(awake.Until(at), 0))
		select {
		case <-awake.After(awake.Until(at)):
		case <-ctx.Done():
			return reply, ctx.Err()
		}
		if reply, cause = a.askWithin(ctx, route, a.Retries, index > 0, false); cause == nil {
			if former := a.chain.Worked(index); former != index {
				a.switched(former, index, nil)
			}
			return reply, nil
		}
		down.note(index, route, cause)
	}
}

// nextTry returns the route to ask next, and when. The index is -1 if no route can be back within its patience and
// the budget of time. A route's last try is at the end of its patience.
func (a *Agent) nextTry(down outage, began time.Time) (index int, at time.Time) {
	const stepsTaken = 3 // the pauses go on from those of the usual retries
	index = -1
	deadline, timeBudget := a.Budget.Deadline(false)
	for i, route := range down {
		end := began.Add(a.Routes[i].Patience)
		allowed := route.failedAt.Add(route.failure.RetryAfter)
		if !allowed.Before(end) || timeBudget != nil && allowed.After(deadline) {
			continue
		}
		pause := min(max(route.failure.RetryAfter, retry.Backoff(stepsTaken+route.failures)), end.Sub(route.failedAt))
		if due := route.failedAt.Add(pause); index < 0 || due.Before(at) {
			index, at = i, due
		}
	}
	return index, at
}

func (a *Agent) announceRetry(route Route, attempt int, cause error, wait time.Duration) {
	a.Journal.Emit(agent.ModelRetry{Attempt: attempt, Error: cause.Error(), WaitSeconds: wait.Seconds()})
	a.Journal.Emit(agent.Waiting{For: "waiting to try " + route.Name + " again", Limit: wait})
}

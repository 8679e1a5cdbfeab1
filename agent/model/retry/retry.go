// Package retry makes further attempts at a model's failed calls.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

const (
	firstWait   = 2 * time.Second
	longestWait = 60 * time.Second
	// wakingPatience is how long after a sleep the network may take to come back. It is tried at most longestWakingWait apart.
	wakingPatience    = 5 * time.Minute
	longestWakingWait = 8 * time.Second
)

// Wrap returns a model that calls m up to retries more times after a
// retryable [model.Error]. It waits from 2 s doubling to 60 s, with jitter, or
// as long as the endpoint asks. It gives up on one that asks for more than
// patience. Attempts count from 1 in Request.OnRetry. A [model.NoAnswer] is left to
// the caller, who must count its tokens and can ask in a better way. An attempt that a sleep
// has cut off is made again, and counts as none.
func Wrap(m model.Model, retries int, patience time.Duration) model.Model {
	return &retrier{next: m, retries: retries, patience: patience}
}

type retrier struct {
	next     model.Model
	retries  int
	patience time.Duration
}

func (r *retrier) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	failed := 0
	wakingWait := firstWait / 8
	for {
		begun := awake.Now()
		reply, err := r.next.Complete(ctx, req)
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || !failure.Retryable() || failure.Kind == model.NoAnswer {
			return reply, err
		}
		attempt, wait := failed+1, failure.RetryAfter
		switch {
		case DueToSleep(failure, begun):
			wakingWait = min(2*wakingWait, longestWakingWait)
			wait = wakingWait
		case attempt > r.retries || wait > r.patience:
			return reply, err
		default:
			failed++
		}
		if wait <= 0 {
			wait = Backoff(attempt)
		}
		if req.OnRetry != nil {
			req.OnRetry(attempt, err, wait)
		}
		select {
		case <-ctx.Done():
			return model.Reply{}, ctx.Err()
		case <-time.After(wait):
		}
		if req.OnAttempt != nil {
			req.OnAttempt()
		}
	}
}

// DueToSleep reports whether a request that has begun at a time of [awake.Now] has failed because
// its connection has died while Berth slept, or because the network is not yet back.
func DueToSleep(failure *model.Error, begun time.Time) bool {
	woke := awake.Woke()
	if failure.Kind == model.Unreachable && awake.Since(woke) < wakingPatience {
		return true
	}
	return woke.After(begun) && (failure.Kind == model.Unreachable || failure.Kind == model.Stalled || failure.Kind == model.BadReply)
}

// Backoff returns the wait after a failed attempt. It adds up to a quarter, so that sessions that failed together do not
// return together. The base stops early enough to leave room for that.
func Backoff(attempt int) time.Duration {
	base := min(firstWait<<min(attempt-1, 5), longestWait*4/5)
	return base + rand.N(base/4)
}

// Package fallback chooses among models that stand in for each other. One that
// has failed rests for a while, and is then tried again.
package fallback

import (
	"errors"
	"slices"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

const (
	firstRest   = time.Minute
	longestRest = 30 * time.Minute
	// An endpoint that asks to be left alone for longer than this is left for a
	// fallback. Without one, it has run out of quota for the hour or the day,
	// which the user would rather hear of than sit through.
	waitBeforeFallback = time.Minute
	waitBeforeFailure  = 10 * time.Minute
)

// Rest says how long to leave a model alone. The zero value is one that has not failed.
type Rest struct {
	failures int
	until    time.Time
}

// Resting reports whether the model should be left alone now.
func (r *Rest) Resting() bool { return awake.Now().Before(r.until) }

// Worked forgets earlier failures.
func (r *Rest) Worked() { *r = Rest{} }

// Failed starts a rest, which doubles with each failure in a row. It is longer
// where the endpoint asks for that, or where finding out has taken long.
func (r *Rest) Failed(err error, took time.Duration) {
	rest := max(firstRest, 2*took) << min(r.failures, 5)
	if failure, ok := errors.AsType[*model.Error](err); ok {
		rest = max(rest, failure.RetryAfter)
	}
	r.failures, r.until = r.failures+1, awake.Now().Add(min(rest, longestRest))
}

// Chain holds the state of models, which it knows by their place in the order
// of preference. It serves one goroutine at a time.
type Chain struct {
	rests            []Rest
	retries, current int
}

// New returns the chain of so many models, each of which may be retried so often.
func New(count, retries int) *Chain { return &Chain{rests: make([]Rest, count), retries: retries} }

// Attempt is one model's turn at a request.
type Attempt struct {
	Index int
	// Retries are its further tries, and Patience the longest wait that it may ask for.
	Retries  int
	Patience time.Duration
}

// Try calls one model after another, those that rest last, until one does not
// fail with a [model.Error]. It returns that one's error, or else all of theirs.
// One that was left early for another's sake gets its full turn if that fails too.
// Switched hears of each change from one model to another. Without a cause, that model is back from its rest.
func (c *Chain) Try(try func(Attempt) error, switched func(from, to int, cause error)) error {
	failures, order := make([]error, len(c.rests)), c.order()
	for n := 0; n < len(order); n++ {
		i, begin := order[n], awake.Now()
		if n > 0 {
			switched(order[n-1], i, failures[order[n-1]])
			c.current = i
		}
		attempt := c.attempt(order, n)
		err := try(attempt)
		if err == nil {
			if former := c.Worked(i); former != i {
				switched(former, i, nil)
			}
		}
		failure, failed := errors.AsType[*model.Error](err)
		if !failed {
			return err
		}
		c.rests[i].Failed(err, awake.Since(begin))
		if failures[i] = err; c.leftEarly(attempt, failure) {
			order = append(order, i)
		}
	}
	return errors.Join(failures...)
}

// Worked notes that a model has answered. It returns the model that was in use before.
func (c *Chain) Worked(index int) (former int) {
	former, c.current = c.current, index
	c.rests[index].Worked()
	return former
}

func (c *Chain) attempt(order []int, n int) Attempt {
	i := order[n]
	switch {
	case n >= len(c.rests) || n == len(order)-1:
		return Attempt{i, c.retries, waitBeforeFailure}
	case c.rests[i].failures > 0 && slices.ContainsFunc(order[n+1:], func(other int) bool { return c.rests[other].failures == 0 }):
		return Attempt{i, 0, waitBeforeFallback} // one try shows whether it is back
	}
	return Attempt{i, c.retries, waitBeforeFallback}
}

func (c *Chain) leftEarly(attempt Attempt, failure *model.Error) bool {
	return c.retries > 0 && failure.Retryable() && failure.RetryAfter <= waitBeforeFailure &&
		(attempt.Retries == 0 || failure.RetryAfter > attempt.Patience)
}

func (c *Chain) order() (order []int) {
	for _, resting := range []bool{false, true} {
		for i := range c.rests {
			if !slices.Contains(order, i) && (resting || !c.rests[i].Resting()) {
				order = append(order, i)
			}
		}
	}
	return order
}

// Package fallback chooses among models that stand in for each other. One that
// has failed rests for a while, and is then tried again.
package fallback

import (
	"errors"
	"slices"
	"time"

	"github.com/berth/berth/agent/model"
)

const (
	firstRest   = time.Minute
	longestRest = 30 * time.Minute
)

// Rest says how long to leave a model alone. The zero value is one that has not failed.
type Rest struct {
	failures int
	until    time.Time
}

// Resting reports whether the model should be left alone now.
func (r *Rest) Resting() bool { return time.Now().Before(r.until) }

// Worked forgets earlier failures.
func (r *Rest) Worked() { *r = Rest{} }

// Failed starts a rest, which doubles with each failure in a row. It is longer
// where the endpoint asks for that, or where finding out has taken long.
func (r *Rest) Failed(err error, took time.Duration) time.Duration {
	rest := max(firstRest, 2*took) << min(r.failures, 5)
	if failure, ok := errors.AsType[*model.Error](err); ok {
		rest = max(rest, failure.RetryAfter)
	}
	rest = min(rest, longestRest)
	r.failures, r.until = r.failures+1, time.Now().Add(rest)
	return rest
}

// Chain holds the state of models, which it knows by their place in the order
// of preference. It serves one goroutine at a time.
type Chain struct {
	rests   []Rest
	current int
}

// New returns the chain of so many models.
func New(count int) *Chain { return &Chain{rests: make([]Rest, count)} }

// Attempt is one model's turn at a request.
type Attempt struct {
	Index int
	// Probe says that it failed last time while another is working, so one try is enough.
	Probe bool
	// Last says that no other is left.
	Last bool
}

// Switch is a change from one model to another. Without a Cause, To is back from its rest.
type Switch struct {
	From, To int
	Cause    error
}

// Try calls one model after another, those that rest last, until one does not
// fail with a [model.Error]. It returns that one's error, or else all of theirs.
func (c *Chain) Try(try func(Attempt) error, switched func(Switch)) error {
	var failures []error
	var cause error
	order := c.order()
	for n, i := range order {
		if cause != nil {
			switched(Switch{From: order[n-1], To: i, Cause: cause})
		}
		rest, begin := &c.rests[i], time.Now()
		probe := rest.failures > 0 && slices.ContainsFunc(order[n+1:], func(other int) bool { return c.rests[other].failures == 0 })
		err := try(Attempt{Index: i, Probe: probe, Last: n == len(order)-1})
		if _, failed := errors.AsType[*model.Error](err); failed {
			rest.Failed(err, time.Since(begin))
			failures, cause = append(failures, err), err
			continue
		}
		if err == nil {
			if cause == nil && i != c.current {
				switched(Switch{From: c.current, To: i})
			}
			rest.Worked()
			c.current = i
		}
		return err
	}
	return errors.Join(failures...)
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

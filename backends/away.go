package backends

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
)

// Resumption says how Berth and a sandbox wait for each other after a sleep or a dropped connection.
// With the zero value, a dropped connection loses the sandbox.
type Resumption = wire.Resumption

// LongestWait is how long a sandbox waits for a Berth to which it owes a result.
const LongestWait = wire.LongestWait

// Away reports whether the sandbox's connection is silent or down. Calls then wait for it to come back.
func (s *Sandbox) Away() bool {
	_, away := s.link.Outage()
	return away
}

// Hurry has the sandbox fail with [ErrAway] in place of a wait for its connection, from the end of ctx until release is called.
func (s *Sandbox) Hurry(ctx context.Context) (release func()) { return s.link.Hurry(ctx) }

// WithLimit returns a context that ends after a time in which Berth was awake and the sandbox in reach.
func (s *Sandbox) WithLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	var mu sync.Mutex
	var timer *awake.Timer
	excused, _ := s.link.Outage()
	var expire func()
	expire = func() {
		mu.Lock()
		defer mu.Unlock()
		outage, away := s.link.Outage()
		if ctx.Err() != nil || outage == excused && !away {
			cancel(fmt.Errorf("the sandbox did not answer in %s", limit))
			return
		}
		timer = awake.AfterFunc(max(outage-excused, time.Second), expire)
		excused = outage
	}
	mu.Lock()
	defer mu.Unlock()
	timer = awake.AfterFunc(limit, expire)
	return ctx, func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		cancel(nil)
	}
}

// runningJobs has the sandbox owe a result for each background command, until its end has been reported.
type runningJobs struct{ delivered sync.Map }

func (r *runningJobs) add(job int, link *wire.HostLink) {
	r.remove(job) // a sound guest gives no number twice
	r.delivered.Store(job, link.Expect())
}

func (r *runningJobs) remove(job int) {
	if done, running := r.delivered.LoadAndDelete(job); running {
		done.(func())()
	}
}

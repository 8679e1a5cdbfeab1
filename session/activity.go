package session

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/berth/berth/backends"
)

// activity knows when a turn last showed a sign of life.
type activity struct {
	last atomic.Pointer[time.Time]
	// waitingOn is the sandbox while the turn waits for a command in it.
	waitingOn atomic.Pointer[backends.Sandbox]
	// others counts its waits for a person, and for children, which have watchdogs of their own.
	others atomic.Int32
}

func (a *activity) touch() { a.last.Store(new(time.Now())) }

// waitOn counts the output of a sandbox's commands as activity, until done is called.
func (a *activity) waitOn(box *backends.Sandbox) (done func()) {
	a.touch()
	a.waitingOn.Store(box)
	return func() {
		a.waitingOn.Store(nil)
		a.touch()
	}
}

func (a *activity) waitForOthers() (done func()) {
	a.others.Add(1)
	return func() {
		a.touch()
		a.others.Add(-1)
	}
}

func (a *activity) idle(ctx context.Context) time.Duration {
	if a.others.Load() > 0 {
		return 0
	}
	var silence time.Duration = 1<<63 - 1
	if box := a.waitingOn.Load(); box != nil {
		if since, err := box.Silence(ctx); err == nil {
			silence = since
		}
	}
	return min(silence, time.Since(*a.last.Load()))
}

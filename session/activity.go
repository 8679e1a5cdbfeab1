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
	// asking is set while it waits for a person, which is never idleness.
	asking atomic.Bool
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

func (a *activity) waitForPerson() (done func()) {
	a.asking.Store(true)
	return func() {
		a.touch()
		a.asking.Store(false)
	}
}

func (a *activity) idle(ctx context.Context) time.Duration {
	if a.asking.Load() {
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

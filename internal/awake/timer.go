package awake

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A Timer calls a function after some time awake.
type Timer struct {
	mu    sync.Mutex
	timer *time.Timer
	due   time.Time
	over  bool
}

// AfterFunc is [time.AfterFunc] in time awake.
func AfterFunc(limit time.Duration, f func()) *Timer {
	t := &Timer{due: Now().Add(limit)}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(limit, func() {
		if t.expire() {
			f()
		}
	})
	return t
}

// expire reports whether the timer's time has come, and otherwise waits for what a sleep has left of it.
func (t *Timer) expire() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return false
	}
	if left := Until(t.due); left > 0 {
		t.timer.Reset(left)
		return false
	}
	t.over = true
	return true
}

// Reset has the function called after a new limit, counted from now.
func (t *Timer) Reset(limit time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due = Now().Add(limit)
	t.over = false
	t.timer.Reset(limit)
}

// Stop reports whether it has kept the function from being called.
func (t *Timer) Stop() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer.Stop()
	stopped := !t.over
	t.over = true
	return stopped
}

// After returns a channel that is closed after some time awake.
func After(limit time.Duration) <-chan struct{} {
	over := make(chan struct{})
	AfterFunc(limit, func() { close(over) })
	return over
}

// WithTimeout is [WithTimeoutCause] with [context.DeadlineExceeded] for the cause.
func WithTimeout(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return WithTimeoutCause(parent, limit, context.DeadlineExceeded)
}

// WithTimeoutCause is [context.WithTimeoutCause] in time awake. The context reports no deadline, since a sleep would move that.
func WithTimeoutCause(parent context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if limit <= 0 {
		cancel(cause)
	}
	timer := AfterFunc(limit, func() { cancel(cause) })
	return limited{ctx, cause}, func() {
		timer.Stop()
		cancel(nil)
	}
}

// limited is a context that ends with cause when its time is up.
type limited struct {
	context.Context
	cause error
}

func (l limited) Err() error {
	err := l.Context.Err()
	if err != nil && errors.Is(context.Cause(l.Context), l.cause) {
		return context.DeadlineExceeded
	}
	return err
}

package sshdial

import (
	"sync"
	"time"
)

// clock limits the time that a login waits for a machine.
type clock struct {
	mu sync.Mutex
	// timer is nil if there is no limit.
	timer    *time.Timer
	deadline time.Time
	// limit is the time that was last allowed.
	limit time.Duration
}

// startClock calls expire after limit, unless that is zero.
func startClock(limit time.Duration, expire func()) *clock {
	c := &clock{deadline: time.Now().Add(limit), limit: limit}
	if limit > 0 {
		c.timer = time.AfterFunc(limit, expire)
	}
	return c
}

// stop reports whether the clock was running.
func (c *clock) stop() bool { return c.timer != nil && c.timer.Stop() }

// pause stops the clock while a person is waited for.
func (c *clock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stop() {
		return func() {}
	}
	paused := time.Now()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.deadline = c.deadline.Add(time.Since(paused))
		c.timer.Reset(time.Until(c.deadline))
	}
}

// extend raises the whole limit, so that calling it again gains nothing.
func (c *clock) extend(limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if limit <= c.limit {
		return
	}
	c.deadline = c.deadline.Add(limit - c.limit)
	c.limit = limit
	if c.stop() {
		c.timer.Reset(time.Until(c.deadline))
	}
}

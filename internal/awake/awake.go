// Package awake is a clock that stands still while Berth does: while the process is
// suspended, or the machine sleeps. Limits on time use it, so that time asleep counts against none.
//
// A time from [Now] may be compared only with other such times.
package awake

import (
	"sync"
	"time"
)

const (
	// The clock is read at every pulse, so a gap of over longestGap between two readings was spent asleep.
	pulse      = 500 * time.Millisecond
	longestGap = 4 * pulse
	// A gap below shortestSleep is more likely a busy machine's, and harms no connection.
	shortestSleep = 5 * time.Second
)

// A clock notices the gaps between its readings.
type clock struct {
	mu sync.Mutex
	// last is the latest reading of the system's clocks. It is zero while the clock has no users.
	last time.Time
	// users counts the calls of [Start] that have not stopped, and stopped is closed when the last does.
	users   int
	stopped chan struct{}
	// asleep is how far the monotonic clock has gone on during gaps. It does so for a suspended process, and not on a sleeping machine.
	asleep time.Duration
	woke   time.Time
}

var process clock

// Start has the clock notice sleep until stop is called. While nobody has started it, it runs as the system's clock does.
func Start() (stop func()) {
	c := &process
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users++; c.users == 1 {
		c.last = time.Now()
		c.stopped = make(chan struct{})
		go c.beat(c.stopped)
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.users--; c.users == 0 {
			c.last = time.Time{}
			close(c.stopped)
		}
	})
}

func (c *clock) beat(stopped <-chan struct{}) {
	ticker := time.NewTicker(pulse)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.read()
		case <-stopped:
			return
		}
	}
}

func (c *clock) read() (now, woke time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now = time.Now()
	if !c.last.IsZero() {
		c.advance(now, now.Sub(c.last), now.Round(0).Sub(c.last.Round(0)))
	}
	return now.Add(-c.asleep), c.woke
}

// advance takes a reading, with how far the monotonic clock and the wall clock have gone since the last reading.
func (c *clock) advance(now time.Time, monotonic, wall time.Duration) {
	c.last = now
	if monotonic > longestGap {
		c.asleep += monotonic - pulse
	}
	if max(monotonic, wall) >= shortestSleep {
		c.woke = now.Add(-c.asleep)
	}
}

// Now returns the time, less all the time asleep.
func Now() time.Time {
	now, _ := process.read()
	return now
}

// Woke returns when the latest sleep of some seconds has ended, or the zero time.
func Woke() time.Time {
	_, woke := process.read()
	return woke
}

// Since returns the time awake since t.
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// Until returns the time awake that is left until t.
func Until(t time.Time) time.Duration { return t.Sub(Now()) }

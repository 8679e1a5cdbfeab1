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
	// last is the latest reading of the system's clocks. It is zero until [Start].
	last time.Time
	// asleep is how far the monotonic clock has gone on during gaps. It does so for a suspended process, and not on a sleeping machine.
	asleep time.Duration
	woke   time.Time
}

var process clock

// Start has the clock notice sleep from now on. Until then it is the system's clock.
func Start() { start() }

var start = sync.OnceFunc(func() {
	process.mu.Lock()
	defer process.mu.Unlock()
	process.last = time.Now()
	go func() {
		for range time.Tick(pulse) {
			Now()
		}
	}()
})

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

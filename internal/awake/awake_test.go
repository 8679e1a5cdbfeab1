package awake

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/dev/expect"
)

func TestGapsAreSleep(t *testing.T) {
	for name, c := range map[string]struct {
		monotonic, wall, asleep time.Duration
		woke                    bool
	}{
		"a pulse":             {pulse, pulse, 0, false},
		"a busy machine":      {3 * time.Second, 3 * time.Second, 3*time.Second - pulse, false},
		"a suspended process": {time.Hour, time.Hour, time.Hour - pulse, true},
		"a sleeping machine":  {pulse, time.Hour, 0, true},
		"a clock set back":    {pulse, -time.Hour, 0, false},
	} {
		var clock clock
		clock.advance(time.Now(), c.monotonic, c.wall)
		expect.Equal(t, name+": the time to leave out", clock.asleep, c.asleep)
		expect.Equal(t, name+": it has woken", !clock.woke.IsZero(), c.woke)
	}
}

func TestALimitLeavesOutASleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer func() { process = clock{} }()
		begun := time.Now()
		process.last = begun
		ctx, cancel := WithTimeout(t.Context(), time.Minute)
		defer cancel()
		time.Sleep(time.Hour) // with no pulse, and one reading when the timer first goes off
		expect.NoError(t, ctx.Err())
		for ctx.Err() == nil {
			Now()
			time.Sleep(pulse)
		}
		expect.Equal(t, "the error", ctx.Err(), context.DeadlineExceeded)
		expect.Equal(t, "the time awake", Since(begun).Round(5*time.Second), time.Minute)
	})
}

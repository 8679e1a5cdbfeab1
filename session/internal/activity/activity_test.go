package activity

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/dev/expect"
)

type silentSandbox struct {
	silence time.Duration
	err     error
}

func (s silentSandbox) Silence(context.Context) (time.Duration, error) { return s.silence, s.err }

// The sleeps in these tests only move the clock of package synctest.

func TestIdleCountsFromTheLastSignOfLife(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		m := New()
		time.Sleep(time.Hour)
		expect.Equal(t, "untouched", m.Idle(t.Context()), time.Hour)

		done := m.WaitOn(silentSandbox{silence: time.Second})
		time.Sleep(time.Minute)
		expect.Equal(t, "while a command prints", m.Idle(t.Context()), time.Second)
		done()
		time.Sleep(time.Minute)
		expect.Equal(t, "after the command", m.Idle(t.Context()), time.Minute)

		m.WaitOn(silentSandbox{err: io.EOF})
		time.Sleep(time.Hour)
		expect.Equal(t, "with a sandbox that cannot say", m.Idle(t.Context()), time.Hour)
	})
}

func TestWaitingForOthersIsNotIdle(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		m := New()
		first, second := m.WaitForOthers(), m.WaitForOthers()
		first()
		time.Sleep(time.Hour)
		expect.Equal(t, "while one wait is left", m.Idle(t.Context()), 0)
		second()
		time.Sleep(time.Minute)
		expect.Equal(t, "after both", m.Idle(t.Context()), time.Minute)
	})
}

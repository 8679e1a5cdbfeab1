// Package activity measures how long a turn has shown no sign of life, for the watchdog of an unattended run.
package activity

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/awake"
)

// A Monitor hears of one turn's activity. Its methods may be called at the same time.
type Monitor struct {
	last atomic.Pointer[time.Time]
	// sandbox is set while the turn waits for a command.
	sandbox atomic.Pointer[Sandbox]
	// excuses counts the waits for a person, for a connection, and for children, which have watchdogs of their own.
	excuses atomic.Int32
}

// A Sandbox knows how long its commands have printed nothing.
type Sandbox interface {
	Silence(ctx context.Context) (time.Duration, error)
}

// New returns a monitor whose last activity is now.
func New() *Monitor {
	m := &Monitor{}
	m.Touch()
	return m
}

// Touch notes a sign of life.
func (m *Monitor) Touch() { m.last.Store(new(awake.Now())) }

// WaitOn counts the output of the sandbox's commands as activity, until done is called.
func (m *Monitor) WaitOn(sandbox Sandbox) (done func()) {
	m.Touch()
	m.sandbox.Store(&sandbox)
	return func() {
		m.sandbox.Store(nil)
		m.Touch()
	}
}

// WaitForOthers has the turn count as active until done is called.
func (m *Monitor) WaitForOthers() (done func()) {
	m.excuses.Add(1)
	return func() {
		m.Touch()
		m.excuses.Add(-1)
	}
}

// Idle returns the time since the last sign of life.
func (m *Monitor) Idle(ctx context.Context) time.Duration {
	if m.excuses.Load() > 0 {
		return 0
	}
	silence := time.Duration(math.MaxInt64)
	if sandbox := m.sandbox.Load(); sandbox != nil {
		if since, err := (*sandbox).Silence(ctx); err == nil {
			silence = since
		}
	}
	if m.excuses.Load() > 0 { // the sandbox's connection may have dropped meanwhile
		return 0
	}
	// The sandbox's clock has gone on while Berth slept.
	return min(silence, awake.Since(*m.last.Load()), awake.Since(awake.Woke()))
}

// Package delegate holds what is the same for all subagents, wherever they
// run: the slots that bound them, and the report that their parent gets.
package delegate

import (
	"context"
	"sync"
)

// Slots bounds how many children of one tree of sessions work at a time.
type Slots struct{ taken chan struct{} }

// NewSlots returns so many, or with zero no limit.
func NewSlots(count int) *Slots {
	if count <= 0 {
		return &Slots{}
	}
	return &Slots{make(chan struct{}, count)}
}

// Slot is one child's leave to work. The nil one is that of a session that needs none.
type Slot struct {
	slots *Slots
	held  bool
}

// Take waits for a slot, behind those who came before.
func (s *Slots) Take(ctx context.Context) (*Slot, error) {
	slot := &Slot{slots: s}
	return slot, slot.take(ctx)
}

func (s *Slot) take(ctx context.Context) error {
	if s == nil || s.slots.taken == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case s.slots.taken <- struct{}{}:
		s.held = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Free gives the slot up, if it is held.
func (s *Slot) Free() {
	if s != nil && s.held {
		s.held = false
		<-s.slots.taken
	}
}

// Each calls work for count children, in their order and each with a slot, and
// waits for them. The parent's own slot is free meanwhile, so that parents who
// only wait can never starve their children. After ctx has ended, work gets an error.
func (s *Slots) Each(ctx context.Context, own *Slot, count int, work func(i int, slot *Slot, err error)) {
	own.Free()
	var all sync.WaitGroup
	for i := range count {
		slot, err := s.Take(ctx)
		all.Go(func() {
			defer slot.Free()
			work(i, slot, err)
		})
	}
	all.Wait()
	_ = own.take(ctx) // a parent that is stopped does no more work
}

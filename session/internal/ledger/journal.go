package ledger

import (
	"context"
	"sync/atomic"

	"github.com/berth/berth/agent"
)

// A Journal is the [loop.Journal] of a turn. It stores events in order, on a
// goroutine of its own, so that a step's checkpoint overlaps the next request to the model.
type Journal struct {
	ledger     *Ledger
	saveResult func(agent.ToolResult) error
	events     *queue[agent.Event]
	// failure is the first error of storing an event.
	failure atomic.Pointer[error]
}

// NewJournal returns a journal that leaves the results of tools to saveResult, which stores each with its files.
func NewJournal(l *Ledger, saveResult func(agent.ToolResult) error) *Journal {
	j := &Journal{ledger: l, saveResult: saveResult}
	j.events = newQueue(j.handle)
	return j
}

// Emit queues an event.
func (j *Journal) Emit(event agent.Event) { j.events.send(event) }

// Settle waits until all events so far are stored, and returns the first failure.
func (j *Journal) Settle() error {
	j.events.await(context.Background())
	if failure := j.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// handle stores nothing after a failure, so that the record has no gap.
func (j *Journal) handle(event agent.Event) {
	if j.failure.Load() != nil {
		return
	}
	if err := j.store(event); err != nil {
		j.failure.Store(&err)
	}
}

func (j *Journal) store(event agent.Event) error {
	if result, isResult := event.(agent.ToolResult); isResult {
		return j.saveResult(result)
	}
	if transient := event.Type() == ""; transient {
		j.ledger.Show(event)
		return nil
	}
	return j.ledger.Save(event)
}

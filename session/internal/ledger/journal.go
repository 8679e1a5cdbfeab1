package ledger

import (
	"sync"

	"github.com/berth/berth/agent"
)

// A Journal is the [loop.Journal] of a turn. It stores events in order, on a
// goroutine of its own, so that a step's checkpoint overlaps the next request to the model.
type Journal struct {
	ledger     *Ledger
	saveResult func(agent.ToolResult) error

	mu      sync.Mutex
	idle    sync.Cond
	queue   []agent.Event
	working bool
	err     error
}

// NewJournal returns a journal that leaves the results of tools to saveResult, which stores each with its files.
func NewJournal(l *Ledger, saveResult func(agent.ToolResult) error) *Journal {
	j := &Journal{ledger: l, saveResult: saveResult}
	j.idle.L = &j.mu
	return j
}

// Emit queues an event.
func (j *Journal) Emit(event agent.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.queue = append(j.queue, event)
	if !j.working {
		j.working = true
		go j.work()
	}
}

// Settle waits until all events are stored, and returns the first failure.
func (j *Journal) Settle() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.working {
		j.idle.Wait()
	}
	return j.err
}

// work stores nothing after a failure, so that the record has no gap.
func (j *Journal) work() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for ; len(j.queue) > 0; j.queue = j.queue[1:] {
		if event := j.queue[0]; j.err == nil {
			j.mu.Unlock()
			err := j.store(event)
			j.mu.Lock()
			j.err = err
		}
	}
	j.queue, j.working = nil, false
	j.idle.Broadcast()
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

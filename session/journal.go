package session

import (
	"strings"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/worktree"
)

// journal is the [agent.Journal] of a turn. It stores events in order, on a
// goroutine of its own, so that a step's checkpoint overlaps the next request.
type journal struct {
	turn *turn

	mu      sync.Mutex
	idle    sync.Cond
	queue   []agent.Event
	working bool
	err     error
}

func newJournal(t *turn) *journal {
	j := &journal{turn: t}
	j.idle.L = &j.mu
	return j
}

func (j *journal) Emit(event agent.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.queue = append(j.queue, event)
	if !j.working {
		j.working = true
		go j.work()
	}
}

func (j *journal) Settle() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.working {
		j.idle.Wait()
	}
	return j.err
}

// work stores nothing after a failure, so that the record has no gap.
func (j *journal) work() {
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

func (j *journal) store(event agent.Event) error {
	t := j.turn
	if event.Type() == "" {
		t.client.show(t.id, event)
		return nil
	}
	result, isResult := event.(agent.ToolResult)
	if !isResult || !t.hasStarted() {
		return t.save(event)
	}
	// If the files have changed, the checkpoint takes the result along.
	t.hold(event)
	err := t.checkpoint(worktree.Work)
	if t.release() == nil || err != nil {
		return err
	}
	// The model has its result already, and hears of the loss at its next command.
	if t.hasCheckpoints && t.box != nil && t.box.Lost() && !strings.Contains(result.Output, backends.ErrLost.Error()) {
		result.Output += "\n\n[Berth] The sandbox was lost before the files of this call were saved. Check them before you go on."
		result.Entry.Text = result.Output
	}
	return t.save(result)
}

func (t *turn) hasStarted() bool {
	select {
	case <-t.started:
		return true
	default:
		return false
	}
}

// hold keeps a tool's result for the next checkpoint to store.
func (s *session) hold(result agent.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = []agent.Event{result}
}

// release returns the result if no checkpoint has taken it.
func (s *session) release() (result []agent.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	result, s.held = s.held, nil
	return result
}

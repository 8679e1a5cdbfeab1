package ledger

import (
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// maxEventPaths bounds the paths that a checkpoint's event names.
const maxEventPaths = 20

// Checkpoints returns the session's checkpoints, by number.
func (l *Ledger) Checkpoints() []agent.Checkpoint {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.checkpoints)
}

// LastWork returns the commit of the latest checkpoint that a tool or a subagent has made, if any.
func (l *Ledger) LastWork() string {
	for _, checkpoint := range slices.Backward(l.Checkpoints()) {
		if reason := worktree.Reason(checkpoint.Reason); reason == worktree.Work || reason == worktree.Child {
			return checkpoint.Commit
		}
	}
	return ""
}

// AddCheckpoint stores a checkpoint. A checkpoint of work takes the held result into the same transaction.
func (l *Ledger) AddCheckpoint(c worktree.Checkpoint) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	checkpoint := agent.Checkpoint{
		Number: len(l.checkpoints), Commit: c.Commit, Reason: string(c.Reason),
		Files: len(c.Paths), Paths: append([]string{}, c.Paths[:min(len(c.Paths), maxEventPaths)]...),
	}
	checkpoint = l.book.Mask.Event(checkpoint).(agent.Checkpoint) // the list in memory must be as the stored one
	events := []agent.Event{checkpoint}
	if c.Reason == worktree.Work && l.result != nil {
		events = []agent.Event{l.result, checkpoint}
		l.result = nil
	}
	if l.record.State != store.Running { // a running session that fails to publish is seen to have crashed
		l.record.Unpublished = true
	}
	var err error
	if l.isReplica {
		err = l.saveCopiedCheckpoint(checkpoint)
	} else {
		err = l.save(events)
	}
	if err != nil {
		return err
	}
	l.checkpoints = append(l.checkpoints, checkpoint)
	return nil
}

// WithResult calls record, and has the checkpoint of work that it may add store a tool's result too.
// So no crash can leave a result without its files. It reports whether the result was stored.
func (l *Ledger) WithResult(result agent.ToolResult, record func() error) (stored bool, err error) {
	l.mu.Lock()
	l.result = result
	l.mu.Unlock()
	err = record()
	l.mu.Lock()
	defer l.mu.Unlock()
	stored = l.result == nil
	l.result = nil
	return stored, err
}

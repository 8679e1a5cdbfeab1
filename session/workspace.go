package session

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/berth/berth/worktree"
)

// workspace is the [agent.Workspace] of a turn.
type workspace struct {
	turn *turn
	// listed sums up a remote project's files at the last look.
	listed string
}

func (w *workspace) Version(fresh bool) string {
	t := w.turn
	if fresh && t.hasStarted() && t.box != nil {
		if t.hasCheckpoints {
			_ = t.checkpoint(worktree.Work) // the journal tries again with the call's result, and reports a failure
		} else {
			files, _ := t.box.Workspace().List(context.WithoutCancel(t.ctx), nil) // the next call reports a lost sandbox
			w.listed = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files)))
		}
	}
	return w.listed + t.lastWork()
}

func (w *workspace) Changed() []string {
	lines := slices.Clone(w.turn.touched)
	if w.turn.hasStarted() { // until then, a checkpoint may come at any time
		lines = w.turn.files.Touched()
	}
	for i, line := range lines {
		lines[i] = w.turn.client.mask.text(line)
	}
	return lines
}

// lastWork returns the checkpoint of the latest change that a tool has made.
func (s *session) lastWork() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := len(s.checkpoints) - 1; i >= 0; i-- {
		if c := s.checkpoints[i]; c.Reason == string(worktree.Work) || c.Reason == string(worktree.Child) {
			return c.Commit
		}
	}
	return ""
}

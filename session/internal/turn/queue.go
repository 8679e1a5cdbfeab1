package turn

import (
	"errors"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/work"
)

// Enqueue stores a drafted session with its task, as waiting for a slot. The caller then begins a turn with [Spec.Queued], or calls [Dequeue].
// The session gets what the command line has given a session that has begun, so that after a crash it is resumed with the same sandbox, model and check.
func Enqueue(s *work.Session, task string, like store.Session) error {
	s.Ledger.Edit(func(r *store.Session) {
		r.State = store.Running
		r.Queued = true
		r.Title = summary.Title(task)
		r.Pending = task
		r.Prepare = like.Prepare
		r.Setup = like.Setup
		r.Check = like.Check
		r.Agent = like.Agent
		r.Model = like.Model
		r.Pinned = like.Pinned
		r.Toolsets = like.Toolsets
		r.Backend = like.Backend
		r.Confined = like.Confined
		r.Network = like.Network
		r.Terminal = like.Terminal
	})
	s.Ledger.Listen() // its first step looks for told messages
	return s.Ledger.Create()
}

// Dequeue ends and closes a queued session whose turn has not begun. Its task stays pending.
func Dequeue(s *work.Session, outcome agent.Outcome) error {
	s.Ledger.StopListening()
	s.Ledger.ReleaseNotices(true)
	err := s.Ledger.Conclude(outcome, nil)
	return errors.Join(err, s.Close())
}

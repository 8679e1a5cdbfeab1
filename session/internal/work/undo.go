package work

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/usage"
)

// Previous stands for the number of the checkpoint before the last.
const Previous = -1

// Undo puts the session's files back as they were at a checkpoint. That makes a new checkpoint, and a commit on the branch.
func (s *Session) Undo(ctx context.Context, number int) error {
	to, err := s.undoTarget(ctx, number)
	if err != nil {
		return err
	}
	if err := s.Files.Undo(ctx, s.Ledger.Checkpoints()[to].Commit); err != nil {
		return err
	}
	return errors.Join(s.Publish(ctx, summary.Commit{Subject: fmt.Sprintf("Go back to checkpoint %d", to)}), s.Ledger.Save(), s.opener.Book.Store.Sync())
}

// undoTarget returns the number of the checkpoint to go back to.
func (s *Session) undoTarget(ctx context.Context, number int) (int, error) {
	r := s.Record()
	if err := ledger.RequireCheckpoints(r); err != nil {
		return 0, err
	}
	if r.State == store.Crashed {
		if err := s.Files.Salvage(ctx); err != nil {
			return 0, err
		}
	}
	if number != Previous {
		if _, err := s.Checkpoint(number); err != nil {
			return 0, err
		}
		// A checkpoint that is asked for by number comes back exactly, so edits by hand get their own checkpoint first.
		return number, s.CatchUp(ctx)
	}
	count := len(s.Ledger.Checkpoints())
	if count-r.StartsAt < 2 {
		return 0, usage.Wrap(fmt.Errorf("the session %s has changed nothing, so there is nothing to undo", r.ID))
	}
	return count - 2, nil
}

// Checkpoint returns the checkpoint with a number that the user has given.
func (s *Session) Checkpoint(number int) (agent.Checkpoint, error) {
	checkpoints := s.Ledger.Checkpoints()
	if number < 0 || number >= len(checkpoints) {
		return agent.Checkpoint{}, usage.Errorf("the session %s has no checkpoint %d", s.ID(), number).
			Hint("`berth show %s` lists them, from 0 to %d", s.ID(), max(0, len(checkpoints)-1))
	}
	if number < s.Record().StartsAt {
		return agent.Checkpoint{}, usage.Errorf("checkpoint %d of the session %s has been lost", number, s.ID()).
			Hint("those from %d on are there", s.Record().StartsAt)
	}
	return checkpoints[number], nil
}

// CheckpointSpan returns the commits before and of the checkpoint with a number that the user has given. For the first checkpoint they are the same.
func (s *Session) CheckpointSpan(number int) (from, to string, err error) {
	checkpoint, err := s.Checkpoint(number)
	if err != nil || number == s.Record().StartsAt {
		return checkpoint.Commit, checkpoint.Commit, err
	}
	return s.Ledger.Checkpoints()[number-1].Commit, checkpoint.Commit, nil
}

// DiffCheckpoint writes what such a checkpoint has changed, as a patch or a stat.
func (s *Session) DiffCheckpoint(ctx context.Context, out io.Writer, number int, stat bool) error {
	from, to, err := s.CheckpointSpan(number)
	if err != nil || from == to {
		return err
	}
	return s.Files.DiffCheckpoints(ctx, out, from, to, stat)
}

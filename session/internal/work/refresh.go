package work

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// Refresh returns a session's record with an account of its files as they are now.
// If the files are gone or out of reach, the record has the account from the end of the last turn.
func (o *Opener) Refresh(ctx context.Context, record store.Session) (store.Session, error) {
	live := record.State.Live()
	s, err := o.Peek(ctx, record)
	if (errors.Is(err, ErrRepoGone) || errors.Is(err, worktree.ErrCheckpointsLost)) && !live {
		if rebuilt, err := o.CatchUp(ctx, record); err == nil {
			return rebuilt, nil
		}
	}
	if err != nil {
		if !record.Removed && !live {
			o.Book.Remark(hint.OneLine(err))
		}
		return record, nil
	}
	defer s.Close()
	if !live {
		if _, err := s.Preview(ctx); err != nil {
			return record, err
		}
	}
	if err = s.Survey(ctx); err != nil && live { // a child's files go when it ends
		return record, nil
	}
	return s.Record(), err
}

// CatchUp has a session take in what the user has changed by hand, and returns its record. It returns [ledger.ErrBusy] if another process has the session.
func (o *Opener) CatchUp(ctx context.Context, record store.Session) (store.Session, error) {
	s, err := o.TryTake(ctx, record)
	if err != nil {
		return record, err
	}
	err = errors.Join(s.CatchUp(ctx), s.Close())
	return s.Record(), err
}

package lineage

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
)

// When Berth itself moves a session to other bases, as a sync or an undo does, the message of the checkpoint records the move.
// So the files and their bases are stored in one step, and an undo can tell which bases a checkpoint had.

const moveTrailer = "\n\nMoved: "

// A move goes from one pair of bases to another, each by its name. OldHead is the head that the refs had before, and head the one on the new bases.
type move struct{ from, oldHead, to, head string }

// MoveNote returns the end of the message for a checkpoint that takes the session to a position. It is empty if the bases stay.
func (l *Line) MoveNote(to Position) string {
	if to.Bases == l.Bases {
		return ""
	}
	return moveTrailer + strings.Join([]string{l.Bases.name(), l.saved.Head.Commit, to.Bases.name(), to.Head.Commit}, " ")
}

func moveOf(checkpoint git.Commit) (_ move, found bool) {
	_, note, _ := strings.Cut(checkpoint.Message, moveTrailer)
	fields := strings.Fields(note)
	if len(fields) != 4 {
		return move{}, false
	}
	return move{fields[0], fields[1], fields[2], fields[3]}, true
}

// FinishMove completes in memory the move of the last checkpoint, if a crash has kept it from reaching the session's refs.
// Refs with the old bases and another head have had the move, and have since followed a history that leads back there.
func (l *Line) FinishMove(last string) error {
	checkpoint, err := l.Repo.Objects.ReadCommit(last)
	if err != nil {
		return err
	}
	m, found := moveOf(checkpoint)
	if !found || m.from != l.Bases.name() || m.oldHead != l.Head.Commit {
		return nil
	}
	bases, basesErr := l.basesNamed(m.to)
	head, headErr := l.Repo.Objects.Revision(m.head)
	if err = errors.Join(basesErr, headErr); err == nil {
		l.Position = Position{head, bases}
	} else if errors.Is(err, git.ErrMissing) { // git has pruned them since, so the moved files count as work
		return nil
	}
	return err
}

// PositionsAt returns the positions that the session may have had at a checkpoint, with the present position first if that is among them.
// There are several only if a rebase with git may have come near that checkpoint, since Berth sees such a rebase only when its turn ends.
func (l *Line) PositionsAt(ctx context.Context, checkpoint, first, last string) ([]Position, error) {
	earlier, err := l.Earlier(ctx)
	all := append([]Position{l.Position}, earlier...)
	if err != nil || len(earlier) == 0 {
		return all, err
	}
	arrived, left, err := l.basesAround(checkpoint, first, last)
	at := slices.IndexFunc(all, func(p Position) bool { return p.Bases.name() == left })
	if err != nil || arrived != left || at < 0 {
		return all, err
	}
	return all[at : at+1], nil
}

// basesAround names the bases that the last move up to a checkpoint has arrived at, and those that the first move after it has left.
// Arrived is empty if no checkpoint records a move, since earlier versions recorded none.
func (l *Line) basesAround(checkpoint, first, last string) (arrived, left string, err error) {
	left = l.Bases.name()
	reached, moved := false, false
	for id := last; id != first && id != ""; {
		commit, err := l.Repo.Objects.ReadCommit(id)
		if err != nil {
			return "", "", err
		}
		reached = reached || id == checkpoint
		if m, found := moveOf(commit); found && reached {
			return m.to, left, nil
		} else if found {
			left = m.from
			moved = true
		}
		id = commit.FirstParent()
	}
	if !moved {
		return "", left, nil
	}
	began, err := l.firstBases()
	return began.name(), left, err
}

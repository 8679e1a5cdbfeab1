package ledger

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
)

// Draft gives a new session an id that is not taken, and locks it. The session is not stored until [Ledger.Create].
// Its notices are held back until [Ledger.ReleaseNotices].
func (b *Book) Draft(record store.Session, taken func(id string) bool) (*Ledger, error) {
	if err := os.MkdirAll(b.Home.Session(""), 0o700); err != nil {
		return nil, err
	}
	wanted := record.ID
	for attempt := 0; ; attempt++ {
		if wanted != "" && attempt > 0 {
			return nil, hint.Errorf("another session has the id %s", wanted).Hint("begin a new session")
		}
		record.ID = cmp.Or(wanted, newName(attempt))
		if wanted == "" && b.NumbersNames {
			record.ID = NameAhead()
		}
		known, err := b.Knows(record.ID)
		if err != nil {
			return nil, err
		}
		if known || taken(record.ID) {
			continue
		}
		dir := b.Home.Session(record.ID)
		if err := os.Mkdir(dir, 0o700); errors.Is(err, os.ErrExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		lock, err := LockFolder(dir, time.Second)
		if err != nil {
			return nil, err
		}
		return &Ledger{book: b, id: record.ID, lock: lock, record: record, holdsNotices: true}, nil
	}
}

// Take locks a stored session for this process, or returns [ErrBusy]. A session that was running has crashed.
func (b *Book) Take(record store.Session) (*Ledger, error) {
	// A command such as diff has a session for a moment only, so that is worth waiting for.
	patience := 5 * time.Second
	if record.State == store.Running || record.Kept {
		patience = 200 * time.Millisecond
	}
	if err := RequireFiles(record); err != nil {
		return nil, err
	}
	lock, err := LockFolder(b.Home.Session(record.ID), patience)
	if err != nil {
		return nil, err
	}
	l, err := b.readAfterLocking(record.ID)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	l.lock = lock
	return l, nil
}

func (b *Book) readAfterLocking(id string) (*Ledger, error) {
	record, err := b.Lookup(id)
	if err != nil {
		return nil, err
	}
	if record.IsAway() {
		return nil, ErrBusy
	}
	record.Kept = false
	record.Queued = false
	if record.State == store.Running {
		record.State = store.Crashed
		// Nobody waits for the answers to what the session asked before the crash.
		if err := b.Store.Dequeue(&record); err != nil {
			return nil, err
		}
	}
	return b.Peek(record)
}

// Peek returns a session that another process may have. The caller must not save it.
func (b *Book) Peek(record store.Session) (*Ledger, error) {
	if err := RequireFiles(record); err != nil {
		return nil, err
	}
	checkpoints, err := Events[agent.Checkpoint](b, record)
	if err != nil {
		return nil, err
	}
	return &Ledger{book: b, id: record.ID, record: record, checkpoints: checkpoints}, nil
}

// RequireFiles refuses a session that has been removed.
func RequireFiles(record store.Session) error {
	if !record.Removed {
		return nil
	}
	cause := usage.Errorf("the session %s was %s, and its files are gone", record.ID, record.State)
	if len(record.Changed) > 0 && record.Location() == store.InWorktree {
		return cause.Hint("`berth run --from %.12s TASK` goes on from its work, until git has pruned that", record.Head)
	}
	return cause.Hint("start a new one with `berth run TASK`")
}

// RequireOwnWork refuses a contest that has picked no attempt, and the resolver of a conflict.
func RequireOwnWork(record store.Session) error {
	if record.Role == store.Resolver {
		return usage.Errorf("the session %s is only for a conflict of %s, and has no work of its own", record.ID, record.Parent).Hint("name %s", record.Parent)
	}
	if record.Role != store.Contest {
		return nil
	}
	return usage.Errorf("the session %s has no work of its own, and has picked none of its attempts", record.ID).
		Hint("name one of them; `berth show %s` lists them", record.ID)
}

// RequireCheckpoints refuses a session whose files Berth has never seen.
func RequireCheckpoints(record store.Session) error {
	if record.Location().HasCheckpoints() {
		return nil
	}
	return usage.Errorf("the session %s worked in %s on an SSH host, with worktree: false, so it has no checkpoints and no branch", record.ID, record.Project).
		Hint("its changes are in that folder; `berth exec -r %s -- git diff` shows them", record.ID)
}

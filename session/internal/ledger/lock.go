package ledger

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
)

// ErrBusy says that another process, or another call in this one, has the session.
var ErrBusy = errors.New("the session is in use")

// LockFolder takes the lock in a folder, which it makes if need be. The kernel frees the lock when
// the process dies, which is how a crashed session is told from a running one.
func LockFolder(dir string, patience time.Duration) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(lockFile(dir), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	wait := filelock.Wait{Patience: patience}
	err = wait.Until(context.Background(), func() (bool, error) { return filelock.Try(file, filelock.Exclusive) }, file.Name())
	if err == nil {
		return file, nil
	}
	if errors.As(err, new(*filelock.BusyError)) {
		err = ErrBusy
	}
	return nil, errors.Join(err, file.Close())
}

// FolderLocked reports whether some process has the lock in a folder.
func FolderLocked(dir string) bool { return filelock.Held(lockFile(dir)) }

func lockFile(dir string) string { return filepath.Join(dir, "lock") }

// Locked reports whether some process has the session.
func (b *Book) Locked(id string) bool { return FolderLocked(b.Home.Session(id)) }

func (b *Book) holder(id string) filelock.Holder {
	return filelock.HolderOf(lockFile(b.Home.Session(id)))
}

// InUse returns the error for a session that another process has, and names that process.
func (b *Book) InUse(id string) error {
	holder := b.holder(id)
	cause := usage.Errorf("the session %s is running in %s", id, holder)
	if away := b.away(id); away != nil {
		cause = usage.Errorf("the session %s is running on %s", id, away.Host)
	} else if holder.Stopped {
		return cause.Hint("%s", holder.Cure())
	}
	return cause.Hint("`berth wait %s` waits for it to end, and `berth stop %[1]s` ends it", id)
}

// A Signal is a file in a session's folder by which another process asks something of the session's holder.
// Unlike a signal of the system's, it reaches one of the many sessions that a process may drive.
type Signal string

const (
	// Stop asks for the turn to be interrupted.
	Stop Signal = "stop"
	// Yield asks an idle chat to let go of its session.
	Yield Signal = "yield"
	// Told says that a message waits, which saves the model's loop a query at each step.
	Told Signal = "told"
)

func (b *Book) signalFile(id string, signal Signal) string {
	return filepath.Join(b.Home.Session(id), string(signal))
}

// TakeSignal reports whether the session has been sent a signal, and clears it.
func (l *Ledger) TakeSignal(signal Signal) bool {
	return os.Remove(l.book.signalFile(l.id, signal)) == nil
}

// AwaitSignal reports whether the signal has come before the end of ctx.
func (l *Ledger) AwaitSignal(ctx context.Context, signal Signal) bool {
	for Pause(ctx) == nil {
		if l.TakeSignal(signal) {
			return true
		}
	}
	return false
}

// RequestStop asks the process that drives a session to interrupt it.
func (b *Book) RequestStop(id string) error {
	// The folder goes with a child that has just been merged.
	if err := os.WriteFile(b.signalFile(id, Stop), nil, 0o600); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if holder := b.holder(id); holder.Stopped {
		return hint.Errorf("the session %s cannot end yet: it is running in %s", id, holder).Hint("%s", holder.Cure())
	}
	return nil
}

// Evict has an idle chat let go of a session, and returns the session's record as it is then.
func (b *Book) Evict(ctx context.Context, record store.Session) (store.Session, error) {
	id := record.ID
	if !record.Kept || !b.Locked(id) {
		return record, nil
	}
	if err := os.WriteFile(b.signalFile(id, Yield), nil, 0o600); err != nil {
		return record, err
	}
	defer os.Remove(b.signalFile(id, Yield))
	wait := filelock.Wait{Patience: time.Minute}
	err := wait.Until(ctx, func() (bool, error) { return !b.Locked(id), nil }, lockFile(b.Home.Session(id)))
	if errors.As(err, new(*filelock.BusyError)) {
		return record, b.InUse(id)
	}
	if err != nil {
		return record, err
	}
	return b.Lookup(id)
}

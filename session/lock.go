package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/filelock"
)

var errBusy = errors.New("the session is in use")

// lock takes a session for this process. The kernel lets go of it when the
// process dies, which is how a crashed session is told from a running one.
func lock(dir string, patience time.Duration) (*os.File, error) {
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
		err = errBusy
	}
	return nil, errors.Join(err, file.Close())
}

func lockFile(dir string) string { return filepath.Join(dir, "lock") }

// locked reports whether some process has the session.
func locked(dir string) bool { return filelock.Held(lockFile(dir)) }

// inUse returns the error for a session that another process has, and names that process.
func (c *Client) inUse(id string) error {
	holder := filelock.HolderOf(lockFile(c.sessionDir(id)))
	if holder.Stopped {
		return usage("the session %s is running in %s\nhint: %s", id, holder, holder.Cure())
	}
	return usage("the session %s is running in %s\nhint: `berth wait %[1]s` waits for it to end, and `berth stop %[1]s` ends it", id, holder)
}

package agents

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
)

// errInUse says that a session has a lock on a bundle's folder, by [backends.Bundles.Add].
var errInUse = errors.New("a running session uses it")

// A change is the right to change a store, which one process has at a time.
type change struct {
	// locks are those of the store's folder, and of the reserved bundles.
	locks []*os.File
	// scratch is a folder in the store, so that a rename from it or to it is atomic.
	scratch string
}

// begin waits for other changes to end, and clears away what a killed one has left.
func (s Store) begin(ctx context.Context, progress backends.Progress) (*change, error) {
	if err := os.MkdirAll(filepath.Dir(s.Dir), 0o700); err != nil {
		return nil, cannotChange(err)
	}
	if err := makeFolders(s.Dir); err != nil {
		return nil, cannotChange(err)
	}
	lock, err := os.Open(s.Dir)
	if err != nil {
		return nil, err
	}
	c := &change{locks: []*os.File{lock}}
	if free, _ := filelock.Try(lock, filelock.Exclusive); !free {
		progress.Report("waiting for another install", 0, 0)
	}
	wait := filelock.Wait{What: "the installed agents", Patience: installLimit}
	if err := wait.Lock(ctx, lock, filelock.Exclusive); err != nil {
		c.close()
		return nil, err
	}
	entries, _ := os.ReadDir(s.Dir) // the next step reports a folder that is of no use
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) {
			_ = os.RemoveAll(filepath.Join(s.Dir, entry.Name())) // an npm that outlived its Berth may still write there
		}
	}
	// conda resolves links in the path that it writes into libraries, which forgetPrefix must know.
	dir, err := filepath.EvalSymlinks(s.Dir)
	if err == nil {
		c.scratch, err = os.MkdirTemp(dir, scratchPrefix)
	}
	if err != nil {
		c.close()
		return nil, cannotChange(err)
	}
	return c, nil
}

const scratchPrefix = ".scratch-"

func cannotChange(err error) error {
	return hint.Errorf("cannot change the installed agents: %w", err).Hint("run this as the user who owns that folder, where it is writable")
}

func (c *change) close() {
	_ = os.RemoveAll(c.scratch) // the next change tries again
	for _, lock := range c.locks {
		_ = lock.Close() // nothing was written
	}
}

// reserve keeps new sessions from a bundle until the change ends. It fails if a session uses the bundle.
func (c *change) reserve(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return nil //nolint:nilerr // no session can use what cannot be opened
	}
	c.locks = append(c.locks, folder)
	// An error means a file system without locks.
	if free, err := filelock.Try(folder, filelock.Exclusive); !free && err == nil {
		return hint.Errorf("cannot remove %s: %w", filepath.Base(dir), errInUse).Hint("let the session end, or stop it; `berth ls` lists the sessions")
	}
	return nil
}

// discard takes a reserved bundle out of the store in one step.
func (c *change) discard(dir string) error {
	if err := os.Rename(dir, filepath.Join(c.scratch, filepath.Base(dir))); err != nil && !os.IsNotExist(err) {
		return cannotChange(err)
	}
	return nil
}

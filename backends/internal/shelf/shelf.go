// Package shelf keeps the packs of history that a repository's sandboxes share.
//
// No sandbox sees a shelf. Each has an object folder of its own, with hard links
// to those of the shelf's files that it may read. So a file's count of links says
// whether it is in use, and removing it from the shelf takes it from no sandbox.
package shelf

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/berth/berth/internal/filelock"
)

// Shelf is one sandbox's way to a shelf.
type Shelf struct {
	dir, objects string

	mu sync.Mutex
	// unlock is set during the sandbox's turn.
	unlock func()
}

// New returns the shelf in dir, for the sandbox with the given object folder. It touches nothing yet.
func New(dir, objects string) *Shelf { return &Shelf{dir: dir, objects: objects} }

// Dir returns the shelf's folder, which is laid out as an object folder.
func (s *Shelf) Dir() string { return s.dir }

// Lock begins the sandbox's turn, so that sandboxes which start together wait
// for the first one's packs. If that one has stopped, they go on without it.
func (s *Shelf) Lock(ctx context.Context) error {
	s.Unlock()
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	unlock, err := lock(ctx, s.dir)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlock = unlock
	return err
}

// Unlock ends the sandbox's turn, if it has one.
func (s *Shelf) Unlock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unlock != nil {
		s.unlock()
		s.unlock = nil
	}
}

// Take links the shelf's files into the sandbox's folder, in order. It reports false at the first that is gone.
func (s *Shelf) Take(_ context.Context, names []string) (complete bool, err error) {
	err = linkAll(s.dir, s.objects, names)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Give links the sandbox's files into the shelf, in order, removes those that no sandbox uses, and ends the turn.
func (s *Shelf) Give(_ context.Context, names []string) error {
	defer s.Unlock()
	_ = linkAll(s.objects, s.dir, names) // on a disk without hard links, each sandbox has packs of its own
	return removeUnused(s.dir)
}

// Sweep removes the files of a shelf that no sandbox uses, and the shelf if that leaves it empty.
func Sweep(dir string) error {
	if err := removeUnused(dir); err != nil {
		return err
	}
	if folder, err := os.Open(dir); err == nil {
		defer filelock.DelayStop()()
		defer folder.Close()
		if locked, _ := filelock.Try(folder, filelock.Exclusive); locked { // else a sandbox is about to fill it
			for _, name := range []string{"pack", "info", ""} {
				_ = os.Remove(filepath.Join(dir, name)) // fails unless it is empty
			}
		}
	}
	return nil
}

func removeUnused(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var stat syscall.Stat_t
			if err = syscall.Lstat(path, &stat); err == nil && stat.Nlink == 1 {
				err = os.Remove(path)
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // another sweep was quicker
			return nil
		}
		return err
	})
}

func linkAll(from, to string, names []string) error {
	for _, name := range names {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q cannot name a file of packs", name)
		}
		if err := link(from, to, name); err != nil {
			return err
		}
	}
	return nil
}

// link replaces a file of the same name, which may be damaged.
func link(from, to, name string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o755); err != nil {
		return err
	}
	temp := filepath.Join(to, "link-"+rand.Text())
	if err := os.Link(filepath.Join(from, name), temp); err != nil {
		return err
	}
	defer os.Remove(temp) // a rename onto the same file leaves both names
	return os.Rename(temp, filepath.Join(to, name))
}

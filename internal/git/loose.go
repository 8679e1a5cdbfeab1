package git

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/internal/hint"
)

// A looseStore is a folder with one file for each object. go-git reads and writes the files.
//
// go-git's own filesystem storage is not used. It never syncs, it ignores the modes
// of a repository that a group shares, and after a failed write it keeps a truncated object.
type looseStore struct {
	dir string

	mu sync.Mutex
	// unsynced has the paths of the objects that were written since the last sync.
	unsynced []string
}

func (s *looseStore) path(id string) string { return filepath.Join(s.dir, id[:2], id[2:]) }

// has reports whether the store has an object. A nil store has none.
func (s *looseStore) has(id string) bool {
	if s == nil || !IsID(id) {
		return false
	}
	info, err := os.Lstat(s.path(id))
	return err == nil && info.Size() > 0 // a power cut can leave an empty file
}

// read gives an object's content to visit.
func (s *looseStore) read(id string, visit func(content io.Reader, size int64) error) error {
	file, err := os.Open(s.path(id))
	if err != nil {
		return err
	}
	defer file.Close()
	object, err := objfile.NewReader(file)
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", file.Name(), err)
	}
	defer object.Close()
	_, size, err := object.Header()
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", file.Name(), err)
	}
	return visit(object, size)
}

// write stores an object under its id, unless the store has it already.
func (s *looseStore) write(id string, kind plumbing.ObjectType, content io.Reader, size int64) error {
	// A new time keeps a running `git gc` from pruning an object that is there.
	if now := time.Now(); s.has(id) && os.Chtimes(s.path(id), now, now) == nil {
		return nil
	}
	if err := s.create(id, kind, content, size); err != nil {
		return hint.Errorf("cannot write to %s: %w", s.dir, err).Hint("check its permissions, and the free space on its disk")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsynced = append(s.unsynced, s.path(id))
	return nil
}

func (s *looseStore) create(id string, kind plumbing.ObjectType, content io.Reader, size int64) error {
	store, err := os.Stat(s.dir)
	if err != nil {
		return err
	}
	// A repository that a group shares has that in the mode of its folders.
	folder := filepath.Dir(s.path(id))
	if err := os.Mkdir(folder, 0o777); err == nil {
		_ = os.Chmod(folder, store.Mode())
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	temp, err := os.CreateTemp(folder, tempObject)
	if err != nil {
		return err
	}
	err = errors.Join(encodeLoose(temp, id, kind, content, size), temp.Chmod(store.Mode()&0o444), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), s.path(id))
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

// encodeLoose writes an object's file. The file's format is the same for every hash function.
func encodeLoose(file io.Writer, id string, kind plumbing.ObjectType, content io.Reader, size int64) error {
	buffered := bufio.NewWriter(file)
	object := objfile.NewWriter(buffered)
	if err := object.WriteHeader(kind, size); err != nil {
		return err
	}
	if _, err := io.CopyN(object, content, size); err != nil {
		return err
	}
	// go-git's SHA-1 gives another id for content that was crafted to collide.
	if plumbing.IsHash(id) && object.Hash().String() != id {
		return fmt.Errorf("the content of the object %s is damaged, or is part of a SHA-1 collision", id)
	}
	if err := object.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// sync puts the objects written so far on the disk. A nil store has nothing to do.
func (s *looseStore) sync() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	paths := s.unsynced
	s.unsynced = nil
	s.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(32) // the file system joins syncs that overlap
	for _, path := range paths {
		group.Go(func() error {
			file, err := os.Open(path)
			if err != nil {
				return nil //nolint:nilerr // git has packed the object, and synced the pack
			}
			return errors.Join(file.Sync(), file.Close())
		})
	}
	return group.Wait()
}

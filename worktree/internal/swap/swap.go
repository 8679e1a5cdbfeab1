// Package swap replaces some of a folder's files so that the change can be
// taken back, also by another process after this one was killed.
//
// A swap's own folder has the old files and the new ones. Each file is
// replaced by a rename, so none is ever half written: one that equals neither
// copy has been edited by somebody else, and is left alone.
package swap

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Swap is one change to the files below a folder. An empty folder, such as a
// submodule's, counts as a file, but is never removed once it holds anything.
type Swap struct {
	files, old, next tree
	// kept has what Keep saw of each file.
	kept map[string]fs.FileInfo
}

// At returns the swap of the files below top that keeps its copies in dir.
func At(top, dir string) *Swap {
	return &Swap{files: tree(top), old: tree(filepath.Join(dir, "old")), next: tree(filepath.Join(dir, "new")), kept: map[string]fs.FileInfo{}}
}

// NewFiles returns the folder that the caller makes, and fills with the files to write.
func (s *Swap) NewFiles() string { return string(s.next) }

// Keep copies the files that are to be replaced or removed. Their paths are spelt as on the disk.
func (s *Swap) Keep(paths []string) error {
	for _, path := range paths {
		info, err := os.Lstat(s.files.at(path))
		if err != nil {
			return err
		}
		s.kept[path] = info
		if err := os.MkdirAll(filepath.Dir(s.old.at(path)), 0o700); err != nil {
			return err
		}
		if err := preserve(s.files.at(path), s.old.at(path), info); err != nil {
			return err
		}
	}
	return nil
}

// Do removes the kept files and writes the new ones, and calls progress after each.
// Removals come first, since on some disks a new name may differ from an old one in case alone.
func (s *Swap) Do(progress func()) error {
	next, err := s.next.leaves()
	if err != nil {
		return err
	}
	for _, path := range sorted(s.kept) {
		if next[path] != nil {
			continue
		}
		if err := s.requireUntouched(path); err != nil {
			return err
		}
		if err := s.files.remove(path); err != nil {
			return err
		}
		progress()
	}
	for _, path := range sorted(next) {
		if err := s.requireUntouched(path); err != nil {
			return err
		}
		if err := s.files.put(path, s.next.at(path), next[path], duplicate); err != nil {
			return err
		}
		progress()
	}
	return nil
}

// requireUntouched fails if a file has been written since Keep.
func (s *Swap) requireUntouched(path string) error {
	now, before := s.files.stat(path), s.kept[path]
	if now == nil || now.IsDir() {
		return nil
	}
	if before == nil || now.Mode() != before.Mode() || now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime()) {
		return fmt.Errorf("another program has just written %q", path)
	}
	return nil
}

// Undo takes back a Do, however far it got, and returns at how many paths it
// has changed something. It leaves the paths for which leave reports true, and
// all that was edited since. It may itself be killed and run again.
func (s *Swap) Undo(leave func(path string) bool) (int, error) {
	old, err := s.old.leaves()
	if err != nil {
		return 0, err
	}
	next, err := s.next.leaves()
	if err != nil {
		return 0, err
	}
	s.files.removeTemporaries(slices.Concat(sorted(old), sorted(next)))
	changed := map[string]bool{}
	var failure error // the first, after which the other files are still put back
	attempt := func(path string, step func() (bool, error)) {
		if leave(path) {
			return
		}
		done, err := step()
		if done {
			changed[path] = true
		}
		failure = cmp.Or(failure, err)
	}
	for _, path := range sorted(next) {
		attempt(path, func() (bool, error) { return s.undoWrite(path, old[path], next[path]) })
	}
	for _, path := range sorted(old) {
		// A file that was to be replaced has never been missing, unless the user has deleted it.
		if next[path] == nil || next[path].IsDir() != old[path].IsDir() {
			attempt(path, func() (bool, error) { return s.undoRemoval(path, old[path]) })
		}
	}
	return len(changed), failure
}

func (s *Swap) undoWrite(path string, old, next fs.FileInfo) (bool, error) {
	now := s.files.stat(path)
	if now == nil {
		s.files.removeEmptyParents(path)
		return false, nil
	}
	if next.IsDir() && old != nil && old.IsDir() {
		return false, nil
	}
	written, err := equal(s.files.at(path), now, s.next.at(path), next)
	switch {
	case err != nil || !written:
		return false, err
	case old == nil || old.IsDir() || next.IsDir():
		return true, s.files.remove(path)
	}
	return true, s.files.put(path, s.old.at(path), old, preserve)
}

func (s *Swap) undoRemoval(path string, old fs.FileInfo) (bool, error) {
	if now := s.files.stat(path); now != nil && (!now.IsDir() || old.IsDir()) {
		return false, nil
	}
	err := s.files.put(path, s.old.at(path), old, preserve)
	if errors.Is(err, errInTheWay) {
		return false, nil // the user has edited what took its place
	}
	return true, err
}

func sorted(files map[string]fs.FileInfo) []string { return slices.Sorted(maps.Keys(files)) }

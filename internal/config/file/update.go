package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// An Edit returns a file's new text. It may run more than once.
type Edit func(f Text) (string, error)

// A Target is a file to be edited. It need not exist, and it may be a symbolic link.
type Target struct {
	Name string
	// Private gives the file mode 0600. Any other file keeps the mode that it has.
	Private bool
	// Check, given the path that Name leads to, returns an error if that file must not be written.
	Check func(path string) error
}

// Update edits the file atomically, and in turn with every other update of it.
// An edit that changes nothing creates nothing.
func (t Target) Update(edit Edit) error {
	path, data, err := t.prepare(edit)
	if err != nil || data == nil {
		return err
	}
	lock, err := userfile.LockDir(filepath.Dir(path))
	if err != nil {
		return unwritable(path, err)
	}
	defer lock.Release()
	if path, data, err = t.prepare(edit); err != nil || data == nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil && !t.Private {
		mode = info.Mode().Perm()
	}
	if err := userfile.Replace(path, data, mode); err != nil {
		return unwritable(path, err)
	}
	_ = lock.File.Sync() // the file is in place, and not every file system syncs folders
	return nil
}

// Try returns the error that the edit would meet, and writes nothing.
func (t Target) Try(edit Edit) error {
	_, _, err := t.prepare(edit)
	return err
}

// prepare returns the path that the target leads to and its new content, which is nil if the edit changes nothing.
func (t Target) prepare(edit Edit) (path string, data []byte, err error) {
	path = userfile.Resolve(t.Name)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", nil, hint.Errorf("%s is not a regular file", t.Name).Hint("name a file that Berth can replace")
	}
	f, err := Read(path)
	if IgnoreMissing(err) != nil {
		return "", nil, err
	}
	text, err := edit(f)
	if err != nil || text == f.Content {
		return path, nil, err
	}
	if err := t.Check(path); err != nil {
		return "", nil, err
	}
	f.Content = text
	data, err = f.encode()
	return path, append([]byte{}, data...), err // an emptied file has content that is not nil
}

func unwritable(name string, err error) error {
	if errors.As(err, new(*filelock.BusyError)) {
		return err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return hint.Errorf("cannot write %s: %w", name, err).
		Hint("check that %s is a folder that you may write, with space left", filepath.Dir(name))
}

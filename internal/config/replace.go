package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// An edit returns a file's new text. It may run more than once.
type edit func(f textFile) (string, error)

// update edits a file atomically, and in turn with every other update of it.
// An edit that changes nothing creates nothing.
func (w *writer) update(name string, change edit) error {
	target, data, err := w.prepare(name, change)
	if err != nil || data == nil {
		return err
	}
	lock, err := userfile.LockDir(filepath.Dir(target))
	if err != nil {
		return unwritable(target, err)
	}
	defer lock.Release()
	if target, data, err = w.prepare(name, change); err != nil || data == nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(target); err == nil && name != w.dotenv {
		mode = info.Mode().Perm()
	}
	if err := userfile.Replace(target, data, mode); err != nil {
		return unwritable(target, err)
	}
	_ = lock.File.Sync() // the file is in place, and not every file system syncs folders
	return nil
}

// prepare returns the file that a name leads to and its new content, which is
// nil if the edit changes nothing.
func (w *writer) prepare(name string, change edit) (target string, data []byte, err error) {
	target = userfile.Resolve(name)
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return "", nil, hint.Errorf("%s is not a regular file", name).Hint("name a file that Berth can replace")
	}
	f, err := readText(target)
	if optional(err) != nil {
		return "", nil, err
	}
	text, err := change(f)
	if err != nil || text == f.text {
		return target, nil, err
	}
	for _, theirs := range []string{configName, dotenvName} {
		if target == userfile.Resolve(filepath.Join(w.env.hermesHome, theirs)) {
			return "", nil, hint.Errorf("%s is Hermes Agent's, and Berth never writes it", target).
				Hint("give Berth a file of its own; it reads both")
		}
	}
	f.text = text
	data, err = f.encode()
	return target, append([]byte{}, data...), err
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

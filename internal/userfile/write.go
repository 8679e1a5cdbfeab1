// Package userfile reads and replaces the files that people edit too: settings, memories and skills.
package userfile

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/filelock"
)

// LockDir makes a folder and locks it. The file itself cannot carry the lock,
// because it is replaced. Where a folder cannot be locked, as on NFS, a write is still atomic.
func LockDir(name string) (*filelock.Brief, error) {
	if err := os.MkdirAll(name, 0o700); err != nil {
		return nil, err
	}
	return filelock.Wait{What: "the folder " + name}.LockBriefly(context.Background(), name, os.O_RDONLY)
}

// Replace writes a file in one step, so that no reader sees a part of it. It makes any missing folders.
func Replace(name string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(name), ".berth-*.tmp")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Chmod(mode), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// Resolve follows the links in a path whose end, or whose link's target, need not exist.
func Resolve(name string) string {
	const maxLinks = 40
	missing := ""
	for links := 0; name != "/" && links < maxLinks; {
		resolved, err := filepath.EvalSymlinks(name)
		if err == nil {
			return filepath.Join(resolved, missing)
		}
		dir := filepath.Dir(name)
		target, err := os.Readlink(name)
		if err != nil {
			name, missing = dir, filepath.Join(filepath.Base(name), missing)
			continue
		}
		if links++; !filepath.IsAbs(target) {
			dir, _ = filepath.EvalSymlinks(dir) // the link in it has just been read
			target = filepath.Join(dir, target)
		}
		name = target
	}
	return filepath.Join(name, missing)
}

// Within reports whether a path leads to a folder, or into it.
func Within(name, dir string) bool {
	below, err := filepath.Rel(Resolve(dir), Resolve(name))
	return err == nil && filepath.IsLocal(below)
}

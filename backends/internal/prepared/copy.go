package prepared

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"syscall"
)

// Copy copies what a folder holds into another, with its modes and times. On XFS and Btrfs,
// the copies share their blocks with the originals until they are written.
func Copy(from, to string) error {
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer target.Close()
	return make(copier, min(runtime.NumCPU(), 8)).copyAll(source, target)
}

// A copier has a token for each goroutine that copies a folder.
type copier chan struct{}

func (c copier) copyAll(from, to *os.Root) error {
	entries, err := fs.ReadDir(from.FS(), ".")
	if err != nil {
		return err
	}
	failures := make([]error, len(entries))
	var folders sync.WaitGroup
	for i, entry := range entries {
		if entry.IsDir() && c.takeToken() {
			folders.Go(func() {
				failures[i] = c.copyOne(from, to, entry.Name())
				<-c
			})
		} else if failures[i] = c.copyOne(from, to, entry.Name()); failures[i] != nil {
			break
		}
	}
	folders.Wait()
	return cmp.Or(failures...)
}

func (c copier) takeToken() bool {
	select {
	case c <- struct{}{}:
		return true
	default:
		return false
	}
}

// copyOne passes over sockets, pipes and devices.
func (c copier) copyOne(from, to *os.Root, name string) error {
	info, err := from.Lstat(name)
	switch {
	case err != nil:
	case info.IsDir():
		err = c.copyFolder(from, to, name)
	case info.Mode().IsRegular():
		err = copyFile(from, to, name)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(to.Chtimes(name, info.ModTime(), info.ModTime()), to.Chmod(name, info.Mode().Perm()))
}

func (c copier) copyFolder(from, to *os.Root, name string) error {
	if err := to.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	source, err := from.OpenRoot(name)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenRoot(name)
	if err != nil {
		return err
	}
	defer target.Close()
	return c.copyAll(source, target)
}

func copyFile(from, to *os.Root, name string) error {
	source, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source) // which on Linux is copy_file_range
	return errors.Join(err, target.Close())
}

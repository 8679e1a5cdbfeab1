// Package filelock takes the locks that Berth's processes share. Every wait is
// bounded, and its error names the process that holds the lock. A brief lock
// also delays Ctrl-Z, so that a stopped Berth blocks no other.
package filelock

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// Mode says whether other processes may hold a lock at the same time.
type Mode int

// The modes of a lock.
const (
	Exclusive Mode = syscall.LOCK_EX
	Shared    Mode = syscall.LOCK_SH
)

// Try locks an open file or folder until it is closed, and reports false if
// another holder is in the way. An error means a file system without locks.
func Try(file *os.File, mode Mode) (bool, error) {
	err := syscall.Flock(int(file.Fd()), int(mode)|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// Held reports whether some process has an exclusive lock on the file at path.
func Held(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer DelayStop()()
	defer file.Close()
	return !enter(file, Shared)
}

// enter is Try for work that goes on without the lock where the file system has none.
func enter(file *os.File, mode Mode) bool {
	locked, err := Try(file, mode)
	return locked || err != nil
}

// Lock locks an open file or folder until it is closed. It is for locks that
// are held for long. On a file system without locks it does nothing.
func (w Wait) Lock(ctx context.Context, file *os.File, mode Mode) error {
	return w.Until(ctx, func() (bool, error) { return enter(file, mode), nil }, file.Name())
}

// Brief is an exclusive lock that is held for a moment. Ctrl-Z waits for its release.
type Brief struct {
	// File is the locked file or folder.
	File *os.File
	// Enforced is false on a file system without locks, where no other process is kept out.
	Enforced bool

	allowStop func()
}

// LockBriefly opens a file or folder with the flags of [os.OpenFile], and
// locks it. A holder may remove the file just before it releases the lock.
func (w Wait) LockBriefly(ctx context.Context, path string, flags int) (*Brief, error) {
	var lock *Brief
	err := w.Until(ctx, func() (locked bool, err error) {
		lock, err = tryBriefly(path, flags)
		return lock != nil, err
	}, path)
	return lock, err
}

// tryBriefly returns nil if another holder is in the way.
func tryBriefly(path string, flags int) (*Brief, error) {
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return nil, err
	}
	lock := &Brief{File: file, allowStop: DelayStop()}
	lock.Enforced, err = Try(file, Exclusive)
	if err != nil || lock.Enforced && isAt(file, path) {
		return lock, nil //nolint:nilerr // Enforced says that the file system has no locks
	}
	lock.Release()
	return nil, nil
}

// isAt reports whether an open file is still the one at path.
func isAt(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

// Release lets the next process in.
func (b *Brief) Release() {
	// Closing alone would leave the lock with a child that has a copy of the file.
	_ = syscall.Flock(int(b.File.Fd()), syscall.LOCK_UN)
	_ = b.File.Close()
	b.allowStop()
}

// Package logfile appends to a log that any number of processes share, and rotates it by size.
package logfile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// Writer appends to the file at Path. It serves one goroutine at a time, and never waits for another process.
type Writer struct {
	Path string
	// MaxSize is the size in bytes at which the file is renamed to Path + ".1", and a new one is begun.
	MaxSize int64

	file *os.File
}

// Write appends one record, which no rotation splits.
func (w *Writer) Write(record []byte) (int, error) {
	size, err := w.openCurrent()
	if err == nil && size > 0 && size+int64(len(record)) > w.MaxSize {
		w.rotate()
		_, err = w.openCurrent()
	}
	if err != nil {
		return 0, err
	}
	return w.file.Write(record)
}

// openCurrent opens the file that is at Path now, unless it is open already, and returns its size.
func (w *Writer) openCurrent() (size int64, err error) {
	if size, current := w.isCurrent(); current {
		return size, nil
	}
	_ = w.Close() // each write has reported its own error
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
		return 0, err
	}
	if w.file, err = os.OpenFile(w.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return 0, err
	}
	size, _ = w.isCurrent()
	return size, nil
}

// isCurrent reports whether the open file is still the one at Path, and if so its size.
func (w *Writer) isCurrent() (size int64, current bool) {
	if w.file == nil {
		return 0, false
	}
	open, openErr := w.file.Stat()
	named, namedErr := os.Stat(w.Path)
	if openErr != nil || namedErr != nil || !os.SameFile(open, named) {
		return 0, false
	}
	return open.Size(), true
}

// rotate renames the full file. The lock keeps a second writer from renaming
// the new file too, which would overwrite the full one.
func (w *Writer) rotate() {
	fd := int(w.file.Fd())
	if err := syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return // another writer is rotating it
	}
	if _, current := w.isCurrent(); current {
		_ = os.Rename(w.Path, w.Path+".1") // the next write tries again
	}
	_ = syscall.Flock(fd, syscall.LOCK_UN) // closing the file unlocks it too
}

// Close closes the file. A later write opens it again.
func (w *Writer) Close() error {
	if w.file == nil {
		return nil
	}
	err := w.file.Close()
	w.file = nil
	return err
}

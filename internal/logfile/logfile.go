// Package logfile appends to a log that any number of processes share, and rotates it by size.
package logfile

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/filelock"
)

// Writer appends to the file at Path. It opens the file anew for each record, and so follows another
// process's rotation. It never waits for another process.
type Writer struct {
	Path string
	// MaxSize is the size in bytes at which the file is renamed to Path + ".1", and a new one is begun.
	MaxSize int64
}

// Write appends one record, which no rotation splits.
func (w *Writer) Write(record []byte) (int, error) {
	file, err := w.open()
	if err == nil && w.rotate(file, len(record)) {
		_ = file.Close() // nothing was written, and this unlocks it
		file, err = w.open()
	}
	if err != nil {
		return 0, err
	}
	n, err := file.Write(record)
	return n, errors.Join(err, file.Close())
}

func (w *Writer) open() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(w.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// rotate reports whether the file lacks the room for a record, and if so renames it. The lock keeps a second
// writer from renaming the new file too, which would overwrite the full one.
func (w *Writer) rotate(file *os.File, record int) (full bool) {
	opened, err := file.Stat()
	if err != nil || opened.Size() == 0 || opened.Size()+int64(record) <= w.MaxSize {
		return false
	}
	if locked, err := filelock.Try(file, filelock.Exclusive); !locked && err == nil {
		return true // another writer is rotating it
	}
	if named, err := os.Stat(w.Path); err == nil && os.SameFile(opened, named) {
		_ = os.Rename(w.Path, w.Path+".1") // the next write tries again
	}
	return true
}

// Package depot copies a bundle into a folder on another machine, once, however many sessions ask at the same time.
//
// The receiver speaks first, in lines. It says "wait" while another receiver fills the folder, "send" to ask
// for a compressed tar archive, and "ready" once the folder is whole. The folder is whole exactly when
// it has the file [Marker], which is written last and removed first, under an exclusive lock on the folder.
package depot

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/backends/internal/prepared"
	"github.com/berth/berth/internal/filelock"
)

const (
	// Marker is the file that says that a folder is whole. Its time is that of the folder's last use.
	Marker = ".berth-ready"
	// Limit bounds one transfer, with the wait for another.
	Limit = time.Hour
	// StaleAfter is the age at which a copy that no sandbox has may be removed.
	StaleAfter = 30 * 24 * time.Hour

	sayWait  = "wait\n"
	saySend  = "send\n"
	sayReady = "ready\n"
)

// stallLimit is how long a sender may be silent. Its lock would otherwise outlast a dead connection.
var stallLimit = time.Minute

// Receive makes dir whole, with the help of the [Sender] at the other end of the stream.
// It returns the folder with a shared lock, which keeps [Sweep] away until the folder is closed.
func Receive(ctx context.Context, stream io.ReadWriter, dir string) (held *os.File, err error) {
	waiting := func() { _, _ = io.WriteString(stream, sayWait) } // a later write reports a failure
	wait := filelock.Wait{What: "the copy of " + filepath.Base(dir), Patience: Limit, Waiting: waiting}
	err = wait.Until(ctx, func() (bool, error) {
		held, err = tryReceive(stream, dir)
		return held != nil, err
	}, dir)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	_ = os.Chtimes(filepath.Join(dir, Marker), now, now) // at worst the bundle is sent again
	if _, err := io.WriteString(stream, sayReady); err != nil {
		return nil, errors.Join(err, held.Close())
	}
	return held, nil
}

// tryReceive returns the folder with a shared lock if it is whole. Otherwise it fills the folder if it can, for the next try.
func tryReceive(stream io.ReadWriter, dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if errors.Is(err, os.ErrNotExist) { // it has just been swept
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if isWhole(dir) && lock(folder, filelock.Shared) && isWhole(dir) {
		return folder, nil
	}
	defer folder.Close()
	if isWhole(dir) || !lock(folder, filelock.Exclusive) || isWhole(dir) {
		return nil, nil
	}
	if err := fill(stream, dir); err != nil {
		_ = empty(dir) // to give the space back; the next receiver tries again
		return nil, fmt.Errorf("cannot fill %s: %w", dir, err)
	}
	return nil, nil
}

func isWhole(dir string) bool {
	info, err := os.Lstat(filepath.Join(dir, Marker))
	return err == nil && info.Mode().IsRegular()
}

// lock reports whether the folder is locked, and still has its name. A file system without locks lets everyone in.
func lock(folder *os.File, mode filelock.Mode) bool {
	if locked, err := filelock.Try(folder, mode); !locked && err == nil {
		return false
	}
	opened, openedErr := folder.Stat()
	named, namedErr := os.Stat(folder.Name())
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

func fill(stream io.ReadWriter, dir string) error {
	if err := errors.Join(empty(dir), os.Chmod(dir, 0o755)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := io.WriteString(stream, saySend); err != nil {
		return err
	}
	if err := unpack(root, bufio.NewReaderSize(impatient{stream}, 256<<10)); err != nil {
		return err
	}
	prepared.SyncDisk(dir)
	return root.WriteFile(Marker, nil, 0o644)
}

// Sweep removes the folders in dir that have not been used for [StaleAfter]. The next sweep tries again what fails.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if bundle := filepath.Join(dir, entry.Name()); isStale(bundle) {
			removeStale(bundle)
		}
	}
}

func isStale(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, Marker))
	if err != nil {
		info, err = os.Stat(dir)
	}
	return err == nil && time.Since(info.ModTime()) > StaleAfter
}

func removeStale(dir string) {
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	defer folder.Close()
	if !lock(folder, filelock.Exclusive) || !isStale(dir) {
		return
	}
	if err := os.Remove(filepath.Join(dir, Marker)); err == nil || errors.Is(err, os.ErrNotExist) {
		_ = os.RemoveAll(dir)
	}
}

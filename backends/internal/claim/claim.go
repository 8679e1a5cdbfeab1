// Package claim lets one guest at a time have a sandbox. After a connection
// has dropped in silence, the old guest would run its commands while it waited
// for its host. The new one has it leave first.
package claim

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/berth/berth/internal/filelock"
)

const (
	// Poll is how often a holder looks whether it is asked to leave.
	Poll     = 200 * time.Millisecond
	patience = 20 * time.Second
	// A holder changes the file once a beat.
	beat = 5 * time.Second
	// Stuck is the time without such a change that shows a holder to have been stopped, or to be needed no more.
	Stuck = 6 * beat
)

// Take signs the file at path, waits for its holder to leave, and locks it. asked is closed
// when another process has signed it, and waits for the lock. release lets the next process in.
// While needed returns false, the holder does not change the file. It may be nil.
func Take(path string, needed func() bool) (asked <-chan struct{}, release func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, nil, err
	}
	ours := []byte(rand.Text())
	if _, err := file.WriteAt(ours, 0); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	wait := filelock.Wait{What: "the sandbox", Patience: patience}
	if err := wait.Lock(context.Background(), file, filelock.Exclusive); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("another guest has not left: %w", err), file.Close())
	}
	signed := make(chan struct{})
	go func() {
		for polls := 1; !signedByAnother(file, ours); polls++ {
			time.Sleep(Poll)
			if polls%int(beat/Poll) == 0 && (needed == nil || needed()) {
				_, _ = file.WriteAt(fmt.Appendf(nil, " %20d", polls), int64(len(ours))) // else the holder only seems stuck
			}
		}
		close(signed)
	}()
	return signed, func() { _ = file.Close() }, nil // the signature was written long ago
}

func signedByAnother(file *os.File, ours []byte) bool {
	signature := make([]byte, len(ours))
	_, err := file.ReadAt(signature, 0)
	return errors.Is(err, os.ErrClosed) || err == nil && !bytes.Equal(signature, ours)
}

// Look returns the file's content, and whether some process has the lock.
func Look(path string) (content string, held bool) {
	text, _ := os.ReadFile(path)
	return string(text), filelock.Held(path)
}

package store

import (
	"path/filepath"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/filelock"
)

func TestAStopNeverFallsInsideAWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "berth.db")
	s := open(t, path)
	session := &Session{ID: "one"}
	expect.NoError(t, s.Create(session))
	var done atomic.Bool
	var writers errgroup.Group
	saved := make(chan struct{}, 1)
	for range 3 {
		writers.Go(func() (err error) {
			for err == nil && !done.Load() {
				err = s.Save(session, Event{Type: "text", JSON: []byte("{}")})
				select {
				case saved <- struct{}{}:
				default:
				}
			}
			return err
		})
	}
	for range 20 {
		<-saved
		filelock.WhileFree(func() { expect.Equal(t, "the holder", filelock.HolderOf(path+"-shm"), filelock.Holder{}) })
	}
	done.Store(true)
	expect.NoError(t, writers.Wait())
}

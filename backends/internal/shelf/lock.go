package shelf

import (
	"context"
	"os"
	"time"

	"github.com/berth/berth/internal/filelock"
)

// The holder of a lock touches its folder at each beat. One that has not done so
// for stoppedAfter has been stopped, as by kill -STOP, and is no longer waited for.
const (
	beat         = 500 * time.Millisecond
	stoppedAfter = 4 * time.Second
)

// lock waits for a folder's lock while its holder is at work. The lock only saves
// work, so where it cannot be had, lock returns as if it had been. Ctrl-Z waits for unlock.
func lock(ctx context.Context, dir string) (unlock func(), err error) {
	wait := filelock.Wait{What: "the repository's shared history", Patience: stoppedAfter, Progress: dir}
	held, err := wait.LockBriefly(ctx, dir, os.O_RDONLY)
	if err != nil { // also if a sweep has just removed the empty shelf
		return func() {}, context.Cause(ctx)
	}
	released := make(chan struct{})
	go keepTouching(dir, released)
	return func() {
		close(released)
		held.Release()
	}, nil
}

func keepTouching(dir string, released <-chan struct{}) {
	ticks := time.Tick(beat)
	for {
		select {
		case now := <-ticks:
			_ = os.Chtimes(dir, now, now) // at worst, others do the same work again
		case <-released:
			return
		}
	}
}

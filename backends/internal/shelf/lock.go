package shelf

import (
	"context"
	"os"
	"time"

	"github.com/berth/berth/internal/filelock"
)

// The holder of a lock touches its folder at each beat. One that has not done so
// for stoppedAfter has been stopped, as by Ctrl-Z, and is no longer waited for.
const (
	beat         = 500 * time.Millisecond
	stoppedAfter = 4 * time.Second
)

// lock waits for a folder's lock while its holder is at work. The lock only saves
// work, so where it cannot be had, lock returns as if it had been.
func lock(ctx context.Context, dir string) (unlock func(), err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return func() {}, nil //nolint:nilerr // a sweep has just removed the empty shelf
	}
	wait := filelock.Wait{What: "the repository's shared history", Patience: stoppedAfter, Progress: dir}
	if err := wait.Lock(ctx, folder, filelock.Exclusive); err != nil {
		_ = folder.Close() // opened for reading
		return func() {}, context.Cause(ctx)
	}
	released := make(chan struct{})
	go keepTouching(dir, released)
	return func() {
		close(released)
		_ = folder.Close() // opened for reading
	}, nil
}

func keepTouching(dir string, released <-chan struct{}) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			_ = os.Chtimes(dir, now, now) // at worst, others do the same work again
		case <-released:
			return
		}
	}
}

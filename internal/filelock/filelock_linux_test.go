package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/internal/dev/expect"
)

// heldByChild returns the path of a lock that only a child process has.
func heldByChild(t *testing.T) (string, *os.Process) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "lock"))
	expect.NoError(t, err)
	defer file.Close()
	expect.NoError(t, Wait{}.Lock(t.Context(), file, Exclusive))
	child := exec.CommandContext(t.Context(), "sleep", "600")
	child.ExtraFiles = []*os.File{file}
	expect.NoError(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	return file.Name(), child.Process
}

func TestAWaitNamesTheHolder(t *testing.T) {
	path, child := heldByChild(t)
	wait := Wait{What: "the thing", Patience: 10 * time.Millisecond}
	_, err := wait.LockBriefly(t.Context(), path, os.O_RDWR)
	expect.Equal(t, "the error", fmt.Sprint(err), fmt.Sprintf(
		"the thing is locked by process %d (sleep)\nhint: wait for it to finish, or end it with `kill %[1]d`, and try again", child.Pid))

	expect.NoError(t, child.Signal(syscall.SIGSTOP))
	_, err = syscall.Wait4(child.Pid, nil, syscall.WUNTRACED, nil)
	expect.NoError(t, err)
	_, err = wait.LockBriefly(t.Context(), path, os.O_RDWR)
	expect.Equal(t, "the holder is stopped", IsStopped(err), true)
	expect.Contains(t, err.Error(), "(sleep), which is stopped", fmt.Sprint("`kill -CONT ", child.Pid))
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	path, _ := heldByChild(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Wait{Patience: time.Hour}.LockBriefly(ctx, path, os.O_RDWR)
	expect.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestPatienceBeginsAnewWithProgressOrANewHolder(t *testing.T) {
	first, _ := heldByChild(t)
	second, _ := heldByChild(t)
	watch := holderWatch{paths: []string{first}}
	watch.look(time.Second)
	watch.look(time.Second)
	expect.Equal(t, "with one holder", watch.stalled, 2*time.Second)
	watch.paths = []string{second}
	watch.look(time.Second)
	expect.Equal(t, "with the next holder", watch.stalled, 0)

	watch.progress = second
	watch.look(time.Second)
	watch.look(time.Second)
	expect.Equal(t, "without progress", watch.stalled, time.Second)
	expect.NoError(t, os.Chtimes(second, time.Time{}, time.Now().Add(time.Hour)))
	watch.look(time.Second)
	expect.Equal(t, "with progress", watch.stalled, 0)
}

func TestHoldersThatRemoveTheFileTakeTurns(t *testing.T) {
	path, counter := filepath.Join(t.TempDir(), "lock"), filepath.Join(t.TempDir(), "counter")
	var holders errgroup.Group
	for range 50 {
		holders.Go(func() error {
			lock, err := Wait{}.LockBriefly(t.Context(), path, os.O_RDWR|os.O_CREATE)
			if err != nil {
				return err
			}
			defer lock.Release()
			text, _ := os.ReadFile(counter)
			count, _ := strconv.Atoi(string(text))
			return errors.Join(os.WriteFile(counter, fmt.Append(nil, count+1), 0o600), os.Remove(path))
		})
	}
	expect.NoError(t, holders.Wait())
	text, _ := os.ReadFile(counter)
	expect.Equal(t, "the count", string(text), "50")
}

func TestAStopWaitsForNestedLocks(t *testing.T) {
	gate := stopGate{changed: sync.NewCond(new(sync.Mutex))}
	allowOuter := gate.delay()
	holdsAtStop := -1
	go gate.whileFree(time.Hour, func() { holdsAtStop = gate.holds })
	for waiting := false; !waiting; time.Sleep(time.Millisecond) {
		gate.change(func() { waiting = gate.stops > 0 })
	}
	gate.delay()()
	allowOuter()
	defer gate.delay()()
	expect.Equal(t, "a lock can be taken before the stop is over", holdsAtStop < 0, false)
	expect.Equal(t, "locks held at the stop", holdsAtStop, 0)
}

func TestAStopDoesNotWaitForEver(t *testing.T) {
	gate := stopGate{changed: sync.NewCond(new(sync.Mutex))}
	defer gate.delay()()
	stopped := false
	gate.whileFree(time.Millisecond, func() { stopped = true })
	expect.Equal(t, "stopped", stopped, true)
}

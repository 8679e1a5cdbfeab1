package filelock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/berth/berth/internal/hint"
)

const (
	defaultPatience = 30 * time.Second
	// stoppedPatience is the most that a stopped holder gets.
	stoppedPatience = 10 * time.Second
	longestPause    = 20 * time.Millisecond
	// lookEvery spaces the searches for the holder, which read every process's open files.
	lookEvery = time.Second
)

// Wait says how to wait for one lock.
type Wait struct {
	// What is the thing that the lock guards, such as "the session store".
	What string
	// Patience is how long one holder may keep the lock without progress: 30
	// seconds unless set. It begins anew with each holder, so a queue may take longer.
	Patience time.Duration
	// Progress, if set, is a file that changes when a holder makes progress.
	Progress string
	// Waiting, if set, is called about once a second while the wait lasts.
	Waiting func()
}

// BusyError says that a wait for a lock was given up.
type BusyError struct {
	What, Path string
	Holder     Holder
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("%s is locked by %s", e.What, e.Holder) + hint.Line(e.Hints()[0])
}

// Hints says how to get the holder to let go.
func (e *BusyError) Hints() []string {
	if e.Holder.PID == 0 {
		return []string{fmt.Sprintf("wait for that process to finish, or end it; `lsof %s` names it", e.Path)}
	}
	return []string{e.Holder.Cure()}
}

// IsStopped reports whether a wait was given up because the holder is stopped.
func IsStopped(err error) bool {
	busy, ok := errors.AsType[*BusyError](err)
	return ok && busy.Holder.Stopped
}

// Until calls try until it reports true or fails. When patience is at an end,
// it returns a [BusyError] with the process that has a lock on one of paths.
func (w Wait) Until(ctx context.Context, try func() (bool, error), paths ...string) error {
	patience := cmp.Or(w.Patience, defaultPatience)
	watch := holderWatch{paths: paths, progress: w.Progress}
	lastLook := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		if done, err := try(); done || err != nil {
			return err
		}
		if elapsed := time.Since(lastLook); elapsed >= min(lookEvery, patience) {
			// The time for which this process was itself stopped does not count.
			watch.look(min(elapsed, 2*lookEvery))
			if watch.stalled >= patience || watch.stopped >= stoppedPatience {
				return &BusyError{What: w.What, Path: paths[0], Holder: watch.holder}
			}
			if w.Waiting != nil {
				w.Waiting()
			}
			lastLook = time.Now()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// holderWatch measures for how long a lock has stayed with one holder that makes no progress.
type holderWatch struct {
	paths    []string
	progress string

	holder           Holder
	lastProgress     time.Time
	stalled, stopped time.Duration
}

func (h *holderWatch) look(elapsed time.Duration) {
	if info, err := os.Stat(h.progress); err == nil && !info.ModTime().Equal(h.lastProgress) {
		h.lastProgress = info.ModTime()
		h.stalled, h.stopped = 0, 0
		return
	}
	holder := HolderOf(h.paths...)
	if h.holder.PID != 0 && holder.PID != 0 && holder.PID != h.holder.PID {
		h.stalled, h.stopped = 0, 0
	} else {
		h.stalled += elapsed
	}
	if holder.Stopped {
		h.stopped += elapsed
	} else {
		h.stopped = 0
	}
	h.holder = holder
}

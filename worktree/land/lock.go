package land

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
)

const (
	// turnPatience is how long one merge or apply may make no progress while others wait.
	turnPatience = time.Minute
	// indexPatience is how long another program may have the index locked.
	indexPatience = 10 * time.Second
	// turnFile is the lock that merges take turns by, in the checkout's git directory.
	turnFile = "berth-turn"
	// ownIndexLock is the content of an index.lock of Berth's. Git's is empty, or an index.
	ownIndexLock = "Berth has locked the index. If no Berth is running, the next `berth merge` or `berth apply` cleans up.\n"
)

// checkoutLock is two locks. The turn keeps out other Berths, and ends with its
// process. Git's index.lock keeps out git, and is left behind by a kill.
type checkoutLock struct {
	turn      *filelock.Brief
	indexLock string
	// shownAt is when the processes that wait were last shown progress.
	shownAt time.Time
}

func takeCheckoutLock(ctx context.Context, gitDir string) (*checkoutLock, error) {
	path := filepath.Join(gitDir, turnFile)
	wait := filelock.Wait{What: "the checkout", Patience: turnPatience, Progress: path}
	turn, err := wait.LockBriefly(ctx, path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, cannotLock(err)
	}
	lock := &checkoutLock{turn: turn, indexLock: filepath.Join(gitDir, "index.lock")}
	if err := lock.lockIndex(ctx); err != nil {
		lock.releaseTurn()
		return nil, cannotLock(err)
	}
	return lock, nil
}

func cannotLock(err error) error {
	if errors.As(err, new(*fs.PathError)) {
		err = hint.Errorf("cannot lock the checkout: %w", err).
			Hint("check the repository's permissions, and the free space on its disk")
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

func (l *checkoutLock) lockIndex(ctx context.Context) error {
	if _, err := l.turn.File.WriteString(ownIndexLock); err != nil {
		return err
	}
	if l.turn.Enforced && l.indexLockIsBerths() {
		return nil // its maker has died, or the turn would still be taken
	}
	wait := filelock.Wait{Patience: indexPatience}
	if info, err := os.Lstat(l.indexLock); err == nil && time.Since(info.ModTime()) > indexPatience {
		wait.Patience = time.Second // so that a queue does not wait out one forgotten lock again and again
	}
	err := wait.Until(ctx, l.tryIndexLock, l.indexLock)
	if !errors.As(err, new(*filelock.BusyError)) {
		return err
	}
	if holder := filelock.OpenerOf(l.indexLock); holder.PID != 0 {
		return hint.Errorf("%s is held by %s", l.indexLock, holder).Hint("%s", holder.Cure())
	}
	return hint.Errorf("%s exists, and no process is seen to have it open", l.indexLock).
		Hint("wait for the other git program, such as a commit whose editor is open; if none is running, remove that file")
}

func (l *checkoutLock) tryIndexLock() (bool, error) {
	// As a link, the lock has its content from the first moment.
	err := os.Link(l.turn.File.Name(), l.indexLock)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = createNew(l.indexLock, ownIndexLock) // a file system without hard links
	}
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return true, err
}

func createNew(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // the first error is the one to report
	}
	return err
}

func (l *checkoutLock) indexLockIsBerths() bool {
	if info, err := os.Lstat(l.indexLock); err != nil || info.Size() != int64(len(ownIndexLock)) {
		return false
	}
	content, _ := os.ReadFile(l.indexLock)
	return string(content) == ownIndexLock
}

// showProgress renews the patience of the processes that wait for their turn.
func (l *checkoutLock) showProgress() {
	if now := time.Now(); now.Sub(l.shownAt) > time.Second {
		l.shownAt = now
		_ = os.Chtimes(l.turn.File.Name(), now, now) // else they may give up too soon
	}
}

// sharedWith returns a git that keeps the turn taken for as long as it runs,
// should Berth be killed. The turn's file is its input, which it must not read.
func (l *checkoutLock) sharedWith(g git.Runner) git.Runner {
	g.Stdin = l.turn.File
	return g
}

func (l *checkoutLock) release() {
	if l.indexLockIsBerths() {
		_ = os.Remove(l.indexLock) // git names a lock that is left, and the cure
	}
	l.releaseTurn()
}

func (l *checkoutLock) releaseTurn() {
	_ = os.Remove(l.turn.File.Name()) // a file that stays is used again
	l.turn.Release()
}

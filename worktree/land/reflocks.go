package land

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/git"
)

// breakRefLocks removes the locks that git left when it was killed while it moved HEAD.
func (j *journal) breakRefLocks(ctx context.Context) {
	moving, err := os.Stat(j.movingFile())
	if err != nil {
		return
	}
	r := j.repo
	locked := []string{
		filepath.Join(r.GitDir, "HEAD"), filepath.Join(r.GitDir, "ORIG_HEAD"),
		filepath.Join(r.GitDir, "reftable", "tables.list"), filepath.Join(r.Common, "reftable", "tables.list"),
	}
	if j.plan.Branch != "" {
		locked = append(locked, filepath.Join(r.Common, j.plan.Branch))
	}
	for _, file := range locked {
		if j.hasLeft(ctx, file+".lock", moving.ModTime()) {
			_ = os.Remove(file + ".lock") // git names a lock that stays
		}
	}
}

// hasLeft reports whether a ref's lock is from the git that was started at a time to move HEAD.
func (j *journal) hasLeft(ctx context.Context, lock string, started time.Time) bool {
	info, err := os.Lstat(lock)
	if err != nil || info.ModTime().Before(started) {
		return false
	}
	content, err := os.ReadFile(lock)
	if err != nil {
		return false
	}
	// Git writes the new value into the lock of a ref, and nothing into that of a HEAD on a branch.
	value := strings.TrimSpace(string(content))
	if value == j.plan.To {
		return true
	}
	if value != "" && value != j.plan.From || info.ModTime().Sub(started) > time.Minute {
		return false
	}
	if remaining := git.StaleAfter - time.Since(info.ModTime()); remaining > 0 {
		gone := func() (bool, error) { return !isUnchanged(lock, info), nil }
		if (filelock.Wait{Patience: min(remaining, git.StaleAfter)}).Until(ctx, gone, lock) == nil {
			return false
		}
	}
	return filelock.OpenerOf(lock).PID == 0
}

// isUnchanged reports whether a file is still there, and has not been written since.
func isUnchanged(path string, before fs.FileInfo) bool {
	now, err := os.Lstat(path)
	return err == nil && now.ModTime().Equal(before.ModTime())
}

package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// staleAfter is far longer than a live git holds the lock of a ref.
const staleAfter = 3 * time.Second

func (w *Worktree) ref(name string) string { return "refs/berth/" + w.options.ID + "/" + name }

// setRef sets one of the session's own refs.
func (w *Worktree) setRef(name, commit string) error {
	w.breakLock(w.ref(name))
	return w.refs.set(w.ref(name), commit)
}

// breakLock removes the lock that a killed git has left on a ref of the session's,
// which no git ever would. It first waits for one that may be in use.
func (w *Worktree) breakLock(ref string) {
	lock := filepath.Join(w.repo.Common, ref+".lock")
	for begun := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		info, err := os.Lstat(lock)
		if err != nil {
			return
		}
		if max(time.Since(info.ModTime()), time.Since(begun)) > staleAfter {
			_ = os.Remove(lock) // git names one that stays
			return
		}
	}
}

// breakLocks does so for the branch and all the other refs.
func (w *Worktree) breakLocks() {
	w.breakLock(w.branchRef())
	_ = fs.WalkDir(os.DirFS(w.repo.Common), strings.TrimSuffix(w.ref(""), "/"), func(path string, _ fs.DirEntry, _ error) error {
		if ref, locked := strings.CutSuffix(path, ".lock"); locked {
			w.breakLock(ref)
		}
		return nil
	})
}

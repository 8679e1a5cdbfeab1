package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Resolve returns the commit that a name stands for, or nothing. It asks the git that reads the objects, and so starts no process.
func (r *Repo) Resolve(name string) (commit string) {
	if name == "" || strings.Contains(name, "\n") {
		return ""
	}
	for range 2 { // a git that was killed has given no answer, and is asked again
		err := r.Objects.reader.each([]string{name + "^{commit}"}, func(_ int, id string, _ io.Reader, _ int64) error {
			commit = id
			return nil
		})
		if err == nil || errors.Is(err, ErrMissing) {
			break
		}
	}
	return commit
}

// Descends reports whether commit is from, or has it in its history.
func (r *Repo) Descends(ctx context.Context, commit, from string) bool {
	if commit == from {
		return true
	}
	_, err := r.Git.Query(ctx, "merge-base", "--is-ancestor", from, commit)
	return err == nil
}

// HasCommit reports whether the repository has the commit with this id.
func (r *Repo) HasCommit(id string) bool { return r.Resolve(id) != "" }

// HasBranch reports whether a name is taken by a branch.
func (r *Repo) HasBranch(name string) bool { return r.Objects.Has("refs/heads/" + name) }

// HeadRef returns the full name of the branch that the checkout is on, or HEAD if it is on none.
func (r *Repo) HeadRef(ctx context.Context) string {
	ref, _ := r.Git.Query(ctx, "symbolic-ref", "--quiet", "HEAD")
	return cmp.Or(ref, "HEAD")
}

// OnBranch reports whether the checkout is on the named branch.
func (r *Repo) OnBranch(ctx context.Context, name string) bool {
	return r.HeadRef(ctx) == "refs/heads/"+name
}

// CommitsBetween lists the history of tip, oldest first, less that of the excluded commits.
func (r *Repo) CommitsBetween(ctx context.Context, tip string, excluded []string, flags ...string) ([]string, error) {
	args := slices.Concat([]string{"rev-list", "--reverse"}, flags, []string{tip})
	for _, commit := range excluded {
		if commit != "" {
			args = append(args, "^"+commit)
		}
	}
	ids, err := r.Git.Output(ctx, args...)
	return strings.Fields(ids), err
}

// StaleAfter is far longer than a live git holds the lock of a ref.
const StaleAfter = 3 * time.Second

// BreakLock removes the lock that a killed git has left on a ref of the session's,
// which no git ever would. It first waits for one that may be in use.
func (r *Repo) BreakLock(ref string) {
	lock := filepath.Join(r.Common, ref+".lock")
	for begun := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		info, err := os.Lstat(lock)
		if err != nil {
			return
		}
		if max(time.Since(info.ModTime()), time.Since(begun)) > StaleAfter {
			_ = os.Remove(lock) // git names one that stays
			return
		}
	}
}

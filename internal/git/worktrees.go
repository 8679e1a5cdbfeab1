package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/filelock"
)

// WithWorktreesLocked keeps other Berth processes from changing or reading the list
// of worktrees while it calls do: git fails on one that is half made.
func (r *Repo) WithWorktreesLocked(do func() error) error {
	wait := filelock.Wait{What: "the list of the worktrees of " + r.Common}
	lock, err := wait.LockBriefly(context.Background(), r.Common, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer lock.Release()
	return do()
}

// CheckedOutBranches returns the refs that the repository's worktrees are on.
func (r *Repo) CheckedOutBranches(ctx context.Context) (refs []string, err error) {
	err = r.WithWorktreesLocked(func() error {
		lines, err := r.Git.List(ctx, "worktree", "list", "--porcelain", "-z")
		for _, line := range lines {
			if ref, ok := strings.CutPrefix(line, "branch "); ok {
				refs = append(refs, ref)
			}
		}
		return err
	})
	return refs, err
}

// WorktreeRecord returns the folder in which git keeps the HEAD and the index of the worktree at dir, or nothing.
// Git names that folder after its worktree, with a number if the name is taken.
func (r *Repo) WorktreeRecord(dir string) string {
	parent, _ := filepath.EvalSymlinks(filepath.Dir(dir))
	name := filepath.Base(dir)
	isOwn := func(record string) bool {
		link, _ := os.ReadFile(filepath.Join(record, "gitdir"))
		return absolute(record, strings.TrimSpace(string(link))) == filepath.Join(parent, name, ".git")
	}
	plain := filepath.Join(r.Common, "worktrees", name)
	if isOwn(plain) {
		return plain
	}
	entries, _ := os.ReadDir(filepath.Dir(plain))
	for _, entry := range entries {
		record := filepath.Join(filepath.Dir(plain), entry.Name())
		if !strings.HasPrefix(entry.Name(), name) {
			continue
		}
		// A git that was killed may have made the record, and not yet said whose it is.
		link, _ := os.ReadFile(filepath.Join(record, "gitdir"))
		if halfMade := len(link) == 0 && record == plain; halfMade || isOwn(record) {
			return record
		}
	}
	return ""
}

// Reconnect has a session's worktree at dir find the repository again, after that has been moved.
// `git worktree repair` would touch the user's own worktrees too.
func (r *Repo) Reconnect(dir string) error {
	record := r.WorktreeRecord(dir)
	if record == "" {
		return nil
	}
	err := os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+record+"\n"), 0o666)
	if errors.Is(err, os.ErrNotExist) { // the next turn makes the worktree again
		return nil
	}
	return err
}

// Dirty reports whether the checkout has uncommitted changes.
func (r *Repo) Dirty(ctx context.Context) bool {
	status, err := r.Git.Output(ctx, "status", "--porcelain", "--untracked-files=normal", "--no-renames", "--ignore-submodules=dirty")
	return err == nil && status != ""
}

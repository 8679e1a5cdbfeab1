package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree/internal/spelling"
	"github.com/berth/berth/worktree/internal/swap"
)

// journalPrefix begins the name of a journal's folder, in the checkout's git directory.
const journalPrefix = "berth-journal-"

// journal is what it takes to put right a merge or an apply that was cut short.
// Until HEAD has moved, that is to take its files back, and from then on to finish it.
type journal struct {
	repo  *Repo
	dir   string
	files *swap.Swap
	plan  journalPlan
}

// journalPlan is stored before the first file changes, and removed when all is done.
type journalPlan struct {
	// Staged has the index's entry before the change, or nothing, for each path that changes.
	Staged map[string]string
	// From and To are the commits between which HEAD moves. An apply has neither.
	From, To string
	// Branch is the ref that moves with HEAD, if there is one.
	Branch string
}

func (r *Repo) journalAt(dir string) *journal {
	return &journal{repo: r, dir: dir, files: swap.At(r.Top, dir)}
}

// newJournal gives each journal its own folder, since a git that outlives Berth may still write to an old one.
func (r *Repo) newJournal() (*journal, error) {
	dir, err := os.MkdirTemp(r.gitDir, journalPrefix)
	return r.journalAt(dir), err
}

func (j *journal) planFile() string { return filepath.Join(j.dir, "plan") }

// movingFile is made just before git is told to move HEAD.
func (j *journal) movingFile() string { return filepath.Join(j.dir, "moving") }

// begin stores the plan for a change of the index or the files at paths.
func (j *journal) begin(ctx context.Context, paths []string) error {
	entries, err := j.repo.git.indexEntries(ctx)
	if err != nil {
		return err
	}
	j.plan.Staged = map[string]string{}
	for _, path := range paths {
		j.plan.Staged[path] = entries[path]
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(j.plan); err != nil {
		return err
	}
	if err := os.WriteFile(j.planFile()+".new", data.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(j.planFile()+".new", j.planFile())
}

// remove ends the journal.
func (j *journal) remove() error {
	if err := os.Remove(j.planFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.RemoveAll(j.dir) // without its plan it means nothing, and the next merge tries again
	return nil
}

// indexEntries returns the mode, id and stage of each path in the index, as text.
func (g git) indexEntries(ctx context.Context) (map[string]string, error) {
	lines, err := g.list(ctx, "ls-files", "--stage", "-z")
	entries := make(map[string]string, len(lines))
	for _, line := range lines {
		entry, path, _ := strings.Cut(line, "\t")
		entries[path] = entry
	}
	return entries, err
}

// recover puts right what killed merges and applies have left.
func (c *checkout) recover(ctx context.Context) error {
	entries, err := os.ReadDir(c.repo.gitDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), journalPrefix) {
			continue
		}
		j := c.repo.journalAt(filepath.Join(c.repo.gitDir, entry.Name()))
		notice, err := j.recover(context.WithoutCancel(ctx), c.lock)
		if err != nil {
			return hint.Errorf("cannot put right an interrupted merge or apply: %w", err).
				Hint("%s; or remove %s, and see to what `git status` shows", checkTheDisk, j.dir)
		}
		if notice != "" {
			c.notices = append(c.notices, notice)
		}
		c.lock.showProgress()
	}
	return nil
}

// recover returns what it has done, for the user.
func (j *journal) recover(ctx context.Context, lock *checkoutLock) (notice string, err error) {
	data, err := os.ReadFile(j.planFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", j.remove()
	}
	if err != nil {
		return "", err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&j.plan); err != nil {
		return "", err
	}
	j.breakRefLocks(ctx)
	if j.headHasMoved(ctx) {
		if err := j.repairIndex(ctx); err != nil {
			return "", err
		}
		listing := fmt.Sprintf("git diff --stat %.12s %.12s", j.plan.From, j.plan.To)
		if j.plan.From == "" {
			listing = fmt.Sprintf("git ls-tree -r %.12s", j.plan.To)
		}
		return "finished an interrupted merge, which had already moved the branch; `" + listing + "` lists its files", j.finish(ctx, lock)
	}
	count, err := j.takeBack(ctx)
	if err != nil || count == 0 {
		return "", err
	}
	return fmt.Sprintf("took back what an interrupted merge or apply had done to %d of your files; any that you have edited or staged since stay as they are", count), nil
}

// moveHead moves HEAD, and the branch that it is on.
func (j *journal) moveHead(ctx context.Context, lock *checkoutLock, reason string) error {
	if err := os.WriteFile(j.movingFile(), nil, 0o600); err != nil {
		return err
	}
	g := lock.sharedWith(j.repo.git).set("core.filesRefLockTimeout=2000", "reftable.lockTimeout=2000")
	err := g.do(ctx, "update-ref", "-m", reason, "HEAD", j.plan.To, j.plan.From)
	if wasKilled(err) {
		j.breakRefLocks(ctx)
		if j.headHasMoved(ctx) {
			return nil
		}
	}
	if err != nil {
		_ = os.Remove(j.movingFile()) // no lock that is left is this git's
	}
	return err
}

func (j *journal) headHasMoved(ctx context.Context) bool {
	_, err := os.Stat(j.movingFile())
	return err == nil && j.repo.descends(ctx, j.repo.commit(ctx, "HEAD"), j.plan.To)
}

// finish ends a merge whose commit and index are in place.
func (j *journal) finish(ctx context.Context, lock *checkoutLock) error {
	if j.plan.From != "" && j.repo.commit(ctx, "HEAD") == j.plan.To {
		// A convenience, as after `git merge`.
		if wasKilled(lock.sharedWith(j.repo.git).do(ctx, "update-ref", "ORIG_HEAD", j.plan.From)) {
			j.breakRefLocks(ctx)
		}
	}
	return j.remove()
}

// takeBack puts the old files back, removes the journal, and returns how many
// files that has changed. A file whose entry in the index has changed is the
// user's by now: it was staged, committed, reset or switched away from.
func (j *journal) takeBack(ctx context.Context) (int, error) {
	entries, err := j.repo.git.indexEntries(ctx)
	if err != nil {
		return 0, err
	}
	users := map[string]bool{}
	for path, before := range j.plan.Staged {
		if entries[path] != before {
			users[spelling.Key(path)] = true
		}
	}
	count, err := j.files.Undo(func(path string) bool { return users[spelling.Key(path)] })
	if err != nil {
		return count, err
	}
	return count, j.remove()
}

// repairIndex stages the merged files, apart from those that the user has staged or committed anew.
func (j *journal) repairIndex(ctx context.Context) error {
	r := j.repo
	entries, err := r.git.indexEntries(ctx)
	if err != nil {
		return err
	}
	head, err := r.objects.revision(r.commit(ctx, "HEAD"))
	if err != nil {
		return err
	}
	merged, err := r.objects.revision(j.plan.To)
	if err != nil {
		return err
	}
	committedSince, err := r.objects.diff(merged.tree, head.tree)
	if err != nil {
		return err
	}
	lagging := items{}
	for path, before := range j.plan.Staged {
		if _, committed := committedSince[path]; committed || entries[path] != before {
			continue
		}
		file, err := r.objects.lookup(merged.tree, path)
		if err != nil {
			return err
		}
		lagging[path] = file.leaf()
	}
	return j.stage(ctx, lagging)
}

// stage sets entries of the checkout's index.
func (j *journal) stage(ctx context.Context, files items) error {
	index, err := j.repo.copyIndex()
	if err != nil {
		return err
	}
	defer index.remove()
	index = index.unfiltered()
	if err := index.stage(ctx, files); err != nil {
		return err
	}
	if j.repo.enabled("core.sparsecheckout") {
		leftOut := files.where(func(path string, i item) bool {
			return i.exists() && swap.Stat(j.files.NewFiles(), path) == nil && swap.Stat(j.repo.Top, path) == nil
		})
		if err := index.input(joinNUL(leftOut.paths())).do(ctx, "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
			return err
		}
	}
	_ = index.do(ctx, "update-index", "-q", "--refresh") // only saves the next git some reading
	return j.install(index)
}

// install makes a copy of an index the checkout's, in one step.
func (j *journal) install(index tempIndex) error {
	next := filepath.Join(j.dir, "index")
	if err := copyWithTime(index.file, next); err != nil {
		return err
	}
	return os.Rename(next, filepath.Join(j.repo.gitDir, "index"))
}

// breakRefLocks removes the locks that git left when it was killed while it moved HEAD.
func (j *journal) breakRefLocks(ctx context.Context) {
	moving, err := os.Stat(j.movingFile())
	if err != nil {
		return
	}
	r := j.repo
	locked := []string{
		filepath.Join(r.gitDir, "HEAD"), filepath.Join(r.gitDir, "ORIG_HEAD"),
		filepath.Join(r.gitDir, "reftable", "tables.list"), filepath.Join(r.Common, "reftable", "tables.list"),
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
	if remaining := staleAfter - time.Since(info.ModTime()); remaining > 0 {
		gone := func() (bool, error) { return !isUnchanged(lock, info), nil }
		if (filelock.Wait{Patience: min(remaining, staleAfter)}).Until(ctx, gone, lock) == nil {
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

// wasKilled reports whether a git was ended by a signal, and so could not clean up.
func wasKilled(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && !exit.Exited()
}

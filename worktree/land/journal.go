package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree/internal/spelling"
	"github.com/berth/berth/worktree/internal/state"
	"github.com/berth/berth/worktree/internal/swap"
)

// journalPrefix begins the name of a journal's folder, in the checkout's git directory.
const journalPrefix = "berth-journal-"

// journal is what it takes to put right a merge or an apply that was cut short.
// Until HEAD has moved, that is to take its files back, and from then on to finish it.
type journal struct {
	repo  *git.Repo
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
	// Index is the tree with the index's new entries, if those are not the commit's.
	Index string `json:",omitempty"`
	// Branch is the ref that moves with HEAD, if there is one.
	Branch string
}

func journalAt(repo *git.Repo, dir string) *journal {
	return &journal{repo: repo, dir: dir, files: swap.At(repo.Top, dir)}
}

func (j *journal) planFile() string { return filepath.Join(j.dir, "plan") }

// movingFile is made just before git is told to move HEAD.
func (j *journal) movingFile() string { return filepath.Join(j.dir, "moving") }

// begin stores the plan for a change of the index or the files at paths.
func (j *journal) begin(ctx context.Context, paths []string) error {
	entries, err := j.repo.Git.IndexEntries(ctx)
	if err != nil {
		return err
	}
	j.plan.Staged = map[string]string{}
	for _, path := range paths {
		j.plan.Staged[path] = entries[path]
	}
	return state.Save(j.planFile(), j.plan)
}

// remove ends the journal.
func (j *journal) remove() error {
	if err := os.Remove(j.planFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.RemoveAll(j.dir) // without its plan it means nothing, and the next merge tries again
	return nil
}

// recover puts right what killed merges and applies have left.
func (c *checkout) recover(ctx context.Context) error {
	entries, err := os.ReadDir(c.repo.GitDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), journalPrefix) {
			continue
		}
		j := journalAt(c.repo, filepath.Join(c.repo.GitDir, entry.Name()))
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
	if _, err := os.Stat(j.planFile()); errors.Is(err, fs.ErrNotExist) {
		return "", j.remove()
	}
	if err := state.Load(j.planFile(), &j.plan); err != nil {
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
	g := lock.sharedWith(j.repo.Git).WithConfig("core.filesRefLockTimeout=2000", "reftable.lockTimeout=2000")
	err := g.Run(ctx, "update-ref", "-m", reason, "HEAD", j.plan.To, j.plan.From)
	if git.WasKilled(err) {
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
	return err == nil && j.repo.Descends(ctx, j.repo.Resolve("HEAD"), j.plan.To)
}

// finish ends a merge whose commit and index are in place.
func (j *journal) finish(ctx context.Context, lock *checkoutLock) error {
	if j.plan.From != "" && j.repo.Resolve("HEAD") == j.plan.To {
		// A convenience, as after `git merge`.
		if git.WasKilled(lock.sharedWith(j.repo.Git).Run(ctx, "update-ref", "ORIG_HEAD", j.plan.From)) {
			j.breakRefLocks(ctx)
		}
	}
	return j.remove()
}

// takeBack puts the old files back, removes the journal, and returns how many
// files that has changed. A file whose entry in the index has changed is the
// user's by now: it was staged, committed, reset or switched away from.
func (j *journal) takeBack(ctx context.Context) (int, error) {
	entries, err := j.repo.Git.IndexEntries(ctx)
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
	entries, err := r.Git.IndexEntries(ctx)
	if err != nil {
		return err
	}
	head, err := r.Objects.Revision(r.Resolve("HEAD"))
	if err != nil {
		return err
	}
	merged, err := r.Objects.Revision(j.plan.To)
	if err != nil {
		return err
	}
	committedSince, err := r.Objects.Diff(merged.Tree, head.Tree)
	if err != nil {
		return err
	}
	lagging := git.Files{}
	for path, before := range j.plan.Staged {
		if committedSince.Has(path) || entries[path] != before {
			continue
		}
		file, err := r.Objects.Lookup(cmp.Or(j.plan.Index, merged.Tree), path)
		if err != nil {
			return err
		}
		lagging[path] = file.Leaf()
	}
	return j.stage(ctx, lagging)
}

// stage sets entries of the checkout's index.
func (j *journal) stage(ctx context.Context, files git.Files) error {
	index, err := j.repo.CopyIndex()
	if err != nil {
		return err
	}
	defer index.Remove()
	index = index.Unfiltered()
	if err := index.Stage(ctx, files); err != nil {
		return err
	}
	if j.repo.Enabled("core.sparsecheckout") {
		leftOut := files.Filter(func(path string, i git.Entry) bool {
			return i.Exists() && swap.Stat(j.files.NewFiles(), path) == nil && swap.Stat(j.repo.Top, path) == nil
		})
		if err := index.WithInput(git.JoinNUL(leftOut.Paths())).Run(ctx, "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
			return err
		}
	}
	_ = index.Run(ctx, "update-index", "-q", "--refresh") // only saves the next git some reading
	return j.install(index)
}

// install makes a copy of an index the checkout's, in one step.
func (j *journal) install(index git.Index) error {
	next := filepath.Join(j.dir, "index")
	if err := git.CopyWithTime(index.File, next); err != nil {
		return err
	}
	return os.Rename(next, filepath.Join(j.repo.GitDir, "index"))
}

package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkout is the user's checkout while Berth holds the lock on its index.
// All is worked out in a copy of the index, which replaces it last.
type checkout struct {
	repo  *Repo
	head  revision // zero before the first commit
	index tempIndex
	lock  string
	// lfsFirst says that LFS, like the other filters, does all its work before any file is replaced.
	lfsFirst bool
}

func (r *Repo) lockCheckout(ctx context.Context) (*checkout, error) {
	if r.Top == "" {
		return nil, errors.New("this repository has no checkout here\nhint: run the command in one of its worktrees")
	}
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Stat(filepath.Join(r.gitDir, name)); err == nil {
			return nil, errors.New("the checkout is in the middle of a merge, rebase, cherry-pick or revert\nhint: finish or abort it; `git status` says how")
		}
	}
	c := &checkout{repo: r, lock: filepath.Join(r.gitDir, "index.lock")}
	lock, err := os.OpenFile(c.lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot lock the checkout, so nothing was changed: %w\nhint: wait for the other git program; if none is running, remove that file", err)
	}
	if err = lock.Close(); err == nil {
		c.head, err = r.objects.revision(r.commit(ctx, "HEAD"))
	}
	if err == nil {
		c.index, err = r.copyIndex()
		c.index.git = c.index.set("core.safecrlf=false") // files are read only to be compared
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(c.lock))
	}
	return c, nil
}

func (c *checkout) release() {
	c.index.remove()
	if c.lock != "" {
		_ = os.Remove(c.lock) // git names a lock that is left, and the cure
	}
}

// readFiles puts paths into the index as they are on disk, ignored or not, and returns its tree.
func (c *checkout) readFiles(ctx context.Context, paths []string) (string, error) {
	var present, absent []string
	displaced := items{}
	for _, path := range paths {
		switch info, err := os.Lstat(filepath.Join(c.repo.Top, path)); {
		case fileAbove(c.repo.Top, path) != "":
			displaced[path] = item{}
		case err != nil:
			absent = append(absent, path)
		case !info.IsDir():
			present = append(present, path)
		}
	}
	if err := c.index.stage(ctx, displaced); err != nil {
		return "", err
	}
	// A file that a sparse checkout leaves out has not been deleted.
	update := []string{"update-index", "--add", "--remove", "--replace", "--ignore-skip-worktree-entries", "-z", "--stdin"}
	if err := c.index.input(joinNUL(slices.Concat(absent, present))).do(ctx, update...); err != nil {
		return "", err
	}
	return c.index.run(ctx, "write-tree")
}

// advance moves the checkout to a commit. Uncommitted changes stay, and are a
// conflict where the commit changes the same file, unless they are among taken:
// those that the session started with.
func (c *checkout) advance(ctx context.Context, to revision, taken items, reason string) error {
	staged, err := c.index.run(ctx, "write-tree")
	if err != nil && strings.Contains(err.Error(), ": unmerged (") {
		return errors.New("the checkout has unresolved conflicts, so nothing was changed\nhint: resolve them; `git status` says how")
	} else if err != nil {
		return err
	}
	changes, err := c.repo.objects.diff(c.head.tree, to.tree)
	if err != nil {
		return err
	}
	onDisk, err := c.readFiles(ctx, slices.Concat(changes.paths(), taken.paths()))
	if err != nil {
		return err
	}
	settled, restaged := items{}, items{}
	for path, i := range taken {
		if c.at(onDisk, path) == i {
			settled[path] = c.at(to.tree, path) // also where the session took the change back
			delete(changes, path)
		} else if _, changed := changes[path]; !changed {
			restaged[path] = c.at(staged, path) // it was read only to be compared
		}
	}
	if paths := c.overwritten(changes, staged, onDisk); len(paths) > 0 {
		return &ConflictError{Paths: paths, Uncommitted: true}
	}
	maps.Copy(changes, settled)
	if err := c.index.stage(ctx, restaged); err != nil {
		return err
	}
	return c.commit(ctx, changes, to.commit, reason)
}

// overwritten returns the paths at which changes would destroy a version that only the trees have.
func (c *checkout) overwritten(changes items, trees ...string) []string {
	return slices.DeleteFunc(changes.paths(), func(path string) bool {
		return !slices.ContainsFunc(trees, func(tree string) bool {
			i := c.at(tree, path)
			return i != changes[path] && i != c.at(c.head.tree, path)
		})
	})
}

// at returns a tree's file. A tree that cannot be read fails the commit later.
func (c *checkout) at(tree, path string) item {
	i, _ := c.repo.objects.lookup(tree, path)
	return i.leaf()
}

// commit writes the files, then moves the branch, then puts the index in place.
func (c *checkout) commit(ctx context.Context, changes items, commit, reason string) error {
	current, err := c.index.run(ctx, "write-tree")
	if err != nil {
		return err
	}
	target, err := c.repo.objects.edit(current, changes)
	if err != nil {
		return err
	}
	if err := c.repo.objects.sync(); err != nil {
		return err
	}
	if err := c.writeFiles(ctx, current, target); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err := c.moveHead(ctx, commit, reason); err != nil {
		return errors.Join(err, c.restoreFiles(ctx, current, target))
	}
	if err := os.Rename(c.lock, filepath.Join(c.repo.gitDir, "index")); err != nil {
		return err
	}
	c.lock = ""
	return nil
}

func (c *checkout) moveHead(ctx context.Context, commit, reason string) error {
	if err := copyWithTime(c.index.file, c.lock); err != nil {
		return err
	}
	if err := c.repo.git.do(ctx, "update-ref", "-m", reason, "HEAD", commit, c.head.commit); err != nil {
		return err
	}
	if c.head.commit != "" {
		_ = c.repo.git.do(ctx, "update-ref", "ORIG_HEAD", c.head.commit) // a convenience, as after `git merge`
	}
	return nil
}

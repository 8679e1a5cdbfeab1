package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// checkout is the user's checkout while Berth holds the lock on its index.
// All is worked out in a copy of the index, which replaces it last.
type checkout struct {
	repo  *Repo
	head  revision // zero before the first commit
	index tempIndex
	lock  string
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
	for _, path := range paths {
		info, err := os.Lstat(filepath.Join(c.repo.Top, path))
		switch {
		case err != nil || fileAbove(c.repo.Top, path) != "":
			absent = append(absent, path)
		case !info.IsDir():
			present = append(present, path)
		}
	}
	// A file that a sparse checkout leaves out has not been deleted.
	update := []string{"update-index", "--add", "--remove", "--replace", "--ignore-skip-worktree-entries", "-z", "--stdin"}
	if err := c.index.input(joinNUL(slices.Concat(absent, present))).do(ctx, update...); err != nil {
		return "", err
	}
	return c.index.run(ctx, "write-tree")
}

// advance moves the checkout to a commit. Uncommitted changes stay, and are a
// conflict where the commit changes the same file, unless they equal snapshot.
func (c *checkout) advance(ctx context.Context, to revision, snapshot, reason string) error {
	objects := c.repo.objects
	staged, err := c.index.run(ctx, "write-tree")
	if err != nil {
		return err
	}
	changes, err := objects.diff(c.head.tree, to.tree)
	if err != nil {
		return err
	}
	taken, err := c.snapshotChanges(snapshot)
	if err != nil {
		return err
	}
	current, err := c.readFiles(ctx, slices.Concat(changes.paths(), taken.paths()))
	if err != nil {
		return err
	}
	at := func(tree, path string) item {
		i, _ := objects.lookup(tree, path) // a tree that cannot be read fails the edit below
		return i.leaf()
	}
	// Where the session took back an uncommitted change, the file follows too.
	for path, i := range taken {
		if _, changed := changes[path]; !changed && at(current, path) == i {
			changes[path] = at(to.tree, path)
		}
	}
	var conflicts []string
	for _, path := range changes.paths() {
		safe := []item{at(c.head.tree, path), changes[path]}
		if i, ok := taken[path]; ok && at(current, path) == i {
			continue
		}
		if !slices.Contains(safe, at(current, path)) || !slices.Contains(safe, at(staged, path)) {
			conflicts = append(conflicts, path)
		}
	}
	if len(conflicts) > 0 {
		return &ConflictError{Paths: conflicts, Uncommitted: true}
	}
	// What was read only to be compared with the snapshot must not end up staged.
	restaged := items{}
	for path := range taken {
		if _, changed := changes[path]; !changed {
			restaged[path] = at(staged, path)
		}
	}
	if current, err = c.stage(ctx, restaged); err != nil {
		return err
	}
	return c.commit(ctx, current, changes, to.commit, reason)
}

// snapshotChanges returns the uncommitted changes that a snapshot holds.
func (c *checkout) snapshotChanges(snapshot string) (items, error) {
	if snapshot == "" {
		return items{}, nil
	}
	return c.repo.objects.diff(c.head.tree, snapshot)
}

func (c *checkout) stage(ctx context.Context, files items) (tree string, err error) {
	var lines []string
	for path, i := range files {
		if !i.exists() {
			i.id = strings.Repeat("0", 2*c.repo.Hash.New("", 0).Size())
		}
		lines = append(lines, fmt.Sprintf("%o %s\t%s", i.mode, i.id, path))
	}
	if err := c.index.input(joinNUL(lines)).do(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return c.index.run(ctx, "write-tree")
}

// commit writes the files, then moves the branch, then puts the index in place.
func (c *checkout) commit(ctx context.Context, current string, changes items, commit, reason string) error {
	target, err := c.repo.objects.edit(current, changes)
	if err == nil {
		err = c.repo.objects.sync()
	}
	if err == nil {
		err = c.writeFiles(ctx, current, target)
	}
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err = copyWithTime(c.index.file, c.lock); err == nil {
		err = c.repo.git.do(ctx, "update-ref", "-m", reason, "HEAD", commit, c.head.commit)
	}
	if err != nil {
		return errors.Join(err, c.restoreFiles(ctx, current, target))
	}
	if c.head.commit != "" {
		_ = c.repo.git.do(ctx, "update-ref", "ORIG_HEAD", c.head.commit) // a convenience, as after `git merge`
	}
	if err := os.Rename(c.lock, filepath.Join(c.repo.gitDir, "index")); err != nil {
		return err
	}
	c.lock = ""
	return nil
}

// writeFiles changes the checkout's files from the index's tree to another.
func (c *checkout) writeFiles(ctx context.Context, current, target string) error {
	changes, err := c.repo.objects.diff(current, target)
	if err != nil {
		return err
	}
	// git would overwrite an ignored file without a word.
	blocking := map[string]bool{}
	for path := range changes {
		if other := inTheWay(c.repo.Top, path, changes); other != "" {
			blocking[other] = true
		}
	}
	if len(blocking) > 0 {
		return &ConflictError{Paths: slices.Sorted(maps.Keys(blocking)), Uncommitted: true}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // from here on, to the end or back
	if err := c.index.do(ctx, "update-index", "-q", "--refresh"); err != nil && !saidNo(err) {
		return err
	}
	if err := c.index.do(ctx, "read-tree", "-m", "-u", "--dry-run", current, target); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if err := c.index.do(ctx, "read-tree", "-m", "-u", current, target); err != nil {
		return errors.Join(err, c.restoreFiles(ctx, current, target))
	}
	return nil
}

// restoreFiles takes back a writeFiles, however far it got.
func (c *checkout) restoreFiles(ctx context.Context, current, target string) error {
	changes, err := c.repo.objects.diff(target, current)
	if err != nil {
		return err
	}
	added := maps.Clone(changes)
	maps.DeleteFunc(added, func(_ string, i item) bool { return i.exists() })
	maps.DeleteFunc(changes, func(path string, i item) bool { return !i.file(path).Exists() })
	folder := change.Open(c.repo.Top, change.Options{Borrowed: true})
	return errors.Join(
		folder.Apply(ctx, c.repo.objects.source(added)),
		c.index.readTree(ctx, current),
		c.index.input(joinNUL(changes.paths())).do(ctx, "checkout-index", "--force", "-z", "--stdin"),
	)
}

// inTheWay returns a file in top that writing path would destroy, although
// changes do not name it: one where a folder must be, or in a folder where a file must be.
func inTheWay(top, path string, changes items) (other string) {
	if !changes[path].file(path).Exists() {
		return ""
	}
	if above := fileAbove(top, path); above != "" {
		if _, named := changes[above]; named {
			return ""
		}
		return above
	}
	_ = filepath.WalkDir(filepath.Join(top, path), func(found string, d fs.DirEntry, _ error) error {
		found = strings.TrimPrefix(found, top+"/")
		if _, named := changes[found]; d != nil && !d.IsDir() && !named {
			other = found
			return fs.SkipAll
		}
		return nil
	})
	return other
}

// fileAbove returns the outermost of path's parents that is there and not a folder.
func fileAbove(top, path string) string {
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		info, err := os.Lstat(filepath.Join(top, path[:i]))
		if err != nil {
			break
		}
		if !info.IsDir() {
			return path[:i]
		}
	}
	return ""
}

package land

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree/internal/spelling"
	"github.com/berth/berth/worktree/internal/swap"
)

// checkout is the user's checkout while Berth holds the lock on its index.
// All is worked out in a copy of the index, which replaces it last.
type checkout struct {
	repo  *git.Repo
	head  git.Revision // zero before the first commit
	index git.Index
	lock  *checkoutLock
	// notices tell the user what was done to the checkout beside the work itself. They go to notify when the checkout is released.
	notices []string
	notify  func(string)
}

// lockCheckout waits for its turn, and puts right what a killed merge or apply has left.
func lockCheckout(ctx context.Context, repo *git.Repo, notify func(string)) (*checkout, error) {
	if repo.Top == "" {
		return nil, hint.Errorf("this repository has no checkout here").Hint("run the command in one of its worktrees")
	}
	lock, err := takeCheckoutLock(ctx, repo.GitDir)
	if err != nil {
		return nil, err
	}
	c := &checkout{repo: repo, lock: lock, notify: notify}
	if err := c.open(ctx); err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

func (c *checkout) open(ctx context.Context) (err error) {
	r := c.repo
	if r.IsMidOperation() {
		return hint.Errorf("the checkout is in the middle of a merge, rebase, cherry-pick or revert").
			Hint("finish or abort it; `git status` says how")
	}
	if err := c.recover(ctx); err != nil {
		return err
	}
	if c.head, err = r.Objects.Revision(r.Resolve("HEAD")); err != nil {
		return err
	}
	return c.copyIndex()
}

// copyIndex gives the checkout a fresh copy of its index to work in.
func (c *checkout) copyIndex() (err error) {
	if c.index, err = c.repo.CopyIndex(); err != nil {
		return err
	}
	c.index.Runner = c.index.WithConfig("core.safecrlf=false") // files are read only to be compared
	return nil
}

func (c *checkout) release() {
	for _, text := range c.notices {
		c.notify(text)
	}
	c.index.Remove()
	c.lock.release()
}

// readFiles puts paths into the index as they are on disk, ignored or not, and returns its tree.
func (c *checkout) readFiles(ctx context.Context, paths []string) (string, error) {
	aliases, err := c.aliases(ctx, paths)
	if err != nil {
		return "", err
	}
	var present, absent []string
	displaced := git.Files{}
	for _, path := range paths {
		switch info, err := os.Lstat(filepath.Join(c.repo.Top, path)); {
		case aliases[path] || swap.FileAbove(c.repo.Top, path) != "":
			displaced[path] = git.Entry{}
		case err != nil:
			absent = append(absent, path)
		case !info.IsDir():
			present = append(present, path)
		}
	}
	if err := c.index.Stage(ctx, displaced); err != nil {
		return "", err
	}
	// A file that a sparse checkout leaves out has not been deleted.
	update := []string{"update-index", "--add", "--remove", "--replace", "--ignore-skip-worktree-entries", "-z", "--stdin"}
	if err := c.index.WithInput(git.JoinNUL(slices.Concat(absent, present))).Run(ctx, update...); err != nil {
		return "", err
	}
	return c.writeTree(ctx)
}

// readTracked is readFiles for every tracked file too.
func (c *checkout) readTracked(ctx context.Context, paths []string) (string, error) {
	if err := c.index.Run(ctx, "add", "--update"); err != nil && c.head.Commit != "" {
		return "", err
	}
	return c.readFiles(ctx, paths)
}

// peekFiles returns the tree that readFiles would, and leaves the index as it is.
func (c *checkout) peekFiles(ctx context.Context, paths []string) (tree string, err error) {
	err = c.aside(func(scratch *checkout) (err error) {
		tree, err = scratch.readFiles(ctx, paths)
		return err
	})
	return tree, err
}

// aside calls use with a checkout whose index is thrown away.
func (c *checkout) aside(use func(scratch *checkout) error) error {
	scratch := *c
	if err := scratch.copyIndex(); err != nil {
		return err
	}
	defer scratch.index.Remove()
	return use(&scratch)
}

// writeTree returns the tree of the index.
func (c *checkout) writeTree(ctx context.Context) (string, error) {
	tree, err := c.index.Output(ctx, "write-tree")
	if err != nil && strings.Contains(err.Error(), ": unmerged (") {
		return "", hint.Errorf("the checkout has unresolved conflicts, so nothing was changed").
			Hint("resolve them; `git status` says how")
	}
	return tree, err
}

// aliases returns those of paths that only seem to be there, since the disk
// takes each for another file's name, as it may Button.tsx for button.tsx.
func (c *checkout) aliases(ctx context.Context, paths []string) (map[string]bool, error) {
	disk := spelling.In(c.repo.Top)
	asked, respelt := map[string]bool{}, map[string]string{}
	for _, path := range paths {
		asked[path] = true
		if spelt := disk.Of(path); spelt != path && swap.Stat(c.repo.Top, path) != nil {
			respelt[path] = spelt
		}
	}
	if len(respelt) == 0 {
		return nil, nil
	}
	entries, err := c.index.IndexEntries(ctx)
	tracked := map[string]bool{} // as the disk spells them
	for path := range entries {
		tracked[disk.Of(path)] = true
	}
	aliases := map[string]bool{}
	for path, spelt := range respelt {
		info := swap.Stat(c.repo.Top, path)
		switch entry := entries[path]; {
		case entry == "":
			// An untracked file is still this one where only a folder above it is spelt otherwise.
			aliases[path] = asked[spelt] || tracked[spelt] || filepath.Base(spelt) != filepath.Base(path)
		case info != nil && info.IsDir():
			aliases[path] = !strings.HasPrefix(entry, strconv.FormatInt(git.ModeSubmodule, 8))
		default:
			// As for git, the file is this entry's however it is spelt, unless it already has a new name.
			aliases[path] = asked[spelt] && entries[spelt] == ""
		}
	}
	return aliases, err
}

// advance moves the checkout to a commit. Uncommitted changes stay, and are a
// conflict where the commit changes the same file, unless they are among taken:
// those that the session started with.
func (c *checkout) advance(ctx context.Context, to git.Revision, taken git.Files, reason string) error {
	c.lock.showProgress()
	staged, err := c.writeTree(ctx)
	if err != nil {
		return err
	}
	changes, err := c.repo.Objects.Diff(c.head.Tree, to.Tree)
	if err != nil {
		return err
	}
	onDisk, err := c.readFiles(ctx, slices.Concat(changes.Paths(), taken.Paths()))
	if err != nil {
		return err
	}
	settled, restaged := git.Files{}, git.Files{}
	for path, i := range taken {
		if c.at(onDisk, path) == i {
			settled[path] = c.at(to.Tree, path) // also where the session took the change back
			delete(changes, path)
		} else if !changes.Has(path) {
			restaged[path] = c.at(staged, path) // it was read only to be compared
		}
	}
	if paths := c.overwritten(changes, staged, onDisk); len(paths) > 0 {
		return &git.ConflictError{Paths: paths, Uncommitted: true}
	}
	maps.Copy(changes, settled)
	if err := c.index.Stage(ctx, restaged); err != nil {
		return err
	}
	return c.commit(ctx, changes, journalPlan{To: to.Commit}, reason)
}

// overwritten returns the paths at which changes would destroy a version that only the trees have.
func (c *checkout) overwritten(changes git.Files, trees ...string) []string {
	return slices.DeleteFunc(changes.Paths(), func(path string) bool {
		return !slices.ContainsFunc(trees, func(tree string) bool {
			i := c.at(tree, path)
			return i != changes[path] && i != c.at(c.head.Tree, path)
		})
	})
}

// at returns a tree's file. A tree that cannot be read fails the commit later.
func (c *checkout) at(tree, path string) git.Entry {
	i, _ := c.repo.Objects.Lookup(tree, path)
	return i.Leaf()
}

// commit writes the files, then moves the branch, then puts the index in place.
// The index gets the changes too, unless the plan has a tree for it. The plan needs only To and Index.
func (c *checkout) commit(ctx context.Context, changes git.Files, plan journalPlan, reason string) error {
	current, err := c.index.Output(ctx, "write-tree")
	if err != nil {
		return err
	}
	target, err := c.repo.Objects.EditTree(current, changes)
	if err != nil {
		return err
	}
	if err := c.repo.Objects.Sync(); err != nil {
		return err
	}
	plan.From = c.head.Commit
	plan.Branch, _ = c.repo.Git.Query(ctx, "symbolic-ref", "--quiet", "HEAD") // none where HEAD is detached
	unstaged := git.Files{}
	for path, file := range changes {
		if entry := c.at(plan.Index, path); plan.Index != "" && entry != file {
			unstaged[path] = entry
		}
	}
	j, err := c.replaceFiles(ctx, current, target, plan, changes.Paths())
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err := c.index.Unfiltered().Stage(ctx, unstaged); err != nil {
		return abandon(ctx, j, "cannot write the index", err, checkTheDisk)
	}
	// Git has seen the new files only in the journal's folder.
	_ = c.index.Unfiltered().Run(ctx, "update-index", "-q", "--refresh")
	c.lock.showProgress()
	if err := j.moveHead(ctx, c.lock, reason); err != nil {
		return abandon(ctx, j, "cannot move the branch", err, "wait for other git programs; if none is running, remove any lock file that is named")
	}
	if err := j.install(c.index); err != nil {
		return hint.Errorf("the branch has moved, but the index cannot be written: %w", err).
			Hint("check the free space on the disk, and merge again to finish")
	}
	return j.finish(ctx, c.lock)
}

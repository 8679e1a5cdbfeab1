package land

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree/internal/spelling"
	"github.com/berth/berth/worktree/internal/swap"
)

// writeFiles changes the checkout's files from the index's tree to another, and commits nothing.
func (c *checkout) writeFiles(ctx context.Context, current, target string) error {
	j, err := c.replaceFiles(ctx, current, target, journalPlan{}, nil)
	if err != nil {
		return err
	}
	return j.remove()
}

// replaceFiles changes the files, and the copy of the index, from current to
// target. It returns the journal that can take that back. restaged are the
// paths at which the caller will change the checkout's index.
func (c *checkout) replaceFiles(ctx context.Context, current, target string, plan journalPlan, restaged []string) (*journal, error) {
	changes, err := c.repo.Objects.Diff(current, target)
	if err != nil {
		return nil, err
	}
	// Each journal has its own folder, since a git that outlives Berth may still write to an old one.
	dir, err := os.MkdirTemp(c.repo.GitDir, journalPrefix)
	if err != nil {
		return nil, hint.Errorf("nothing was changed: %w", err).Hint("%s", checkTheDisk)
	}
	j := journalAt(c.repo, dir)
	j.plan = plan
	w := &fileWriter{checkout: c, journal: j, current: current, target: target, changes: changes}
	if err := w.prepare(ctx, restaged); err != nil {
		if !errors.Is(err, git.ErrConflict) {
			err = fmt.Errorf("nothing was changed: %w", err)
		}
		return nil, errors.Join(err, j.remove())
	}
	// From here on, to the end or back.
	if err := j.files.Do(c.lock.showProgress); err != nil {
		return nil, abandon(context.WithoutCancel(ctx), j, "cannot write the files", err, checkTheDisk)
	}
	for _, names := range w.collisions {
		c.notices = append(c.notices, fmt.Sprintf("this disk takes %q for one file, so your checkout has only one of them; the commit has all", names))
	}
	return j, nil
}

const checkTheDisk = "check the checkout's permissions, and the free space on its disk"

// abandon takes a journal's files back after a failure, and returns the error for the user.
func abandon(ctx context.Context, j *journal, failure string, cause error, cure string) error {
	outcome := "nothing was changed"
	if _, err := j.takeBack(ctx); err != nil {
		outcome = "some files may be left changed until the next merge or apply"
	}
	return hint.Errorf("%s, and %s: %w", failure, outcome, cause).Hint("%s", cure)
}

// fileWriter gets one change of the checkout's files ready, and touches none of them.
type fileWriter struct {
	checkout        *checkout
	journal         *journal
	current, target string
	changes         git.Files
	// collisions are the groups of paths that the disk takes for one file.
	collisions [][]string
}

func (w *fileWriter) prepare(ctx context.Context, restaged []string) error {
	leaving, err := w.checkRoom(ctx)
	if err != nil {
		return err
	}
	if err := w.journal.files.Keep(leaving); err != nil {
		return err
	}
	w.checkout.lock.showProgress()
	if err := w.checkOutAside(ctx); err != nil {
		return err
	}
	w.findCollisions()
	if len(w.collisions) > 0 && w.journal.plan.To == "" {
		// With no commit to hold it, one of the files would be lost.
		return hint.Errorf("%w: this disk takes %q for one file, so nothing was changed", git.ErrConflict, w.collisions[0]).
			Hint("rename one in the session, or use `berth merge`, whose commit holds them all")
	}
	return w.journal.begin(ctx, slices.Concat(w.changes.Paths(), restaged))
}

// checkRoom fails if writing the changes would destroy something. It returns
// the files that they replace or remove, as the disk spells them.
func (w *fileWriter) checkRoom(ctx context.Context) ([]string, error) {
	c, top := w.checkout, w.checkout.repo.Top
	before, err := c.repo.Objects.Diff(w.target, w.current)
	if err != nil {
		return nil, err
	}
	disk := spelling.In(top)
	leaving := map[string]bool{}
	for path, i := range before {
		if info := swap.Stat(top, path); i.Exists() && info != nil && info.IsDir() == git.IsSubmodule(path, i) {
			leaving[disk.Of(path)] = true
		}
	}
	// trial is what git is asked about. It would take a new file's other spelling for an untracked file.
	trial := maps.Clone(w.changes)
	blocking := map[string]bool{} // git would overwrite an ignored file without a word
	for _, path := range w.changes.Paths() {
		if !w.changes[path].File(path).Exists() {
			continue
		}
		spelt := disk.Of(path)
		if !before[path].Exists() && (spelt != path || leaving[spelt]) {
			delete(trial, path)
		}
		if spelt != path && !leaving[spelt] && c.at(w.current, spelt).File(spelt).Exists() && swap.Stat(top, spelt) != nil {
			// As with git, a tracked file without edits gives way to another spelling of its name.
			w.collisions = append(w.collisions, []string{spelt, path})
			leaving[spelt] = true
			trial[spelt] = git.Entry{}
		}
		if other := swap.Obstacle(top, spelt, func(found string) bool { return leaving[found] }); other != "" {
			blocking[other] = true
		}
	}
	if len(blocking) > 0 {
		return nil, &git.ConflictError{Paths: slices.Sorted(maps.Keys(blocking)), Uncommitted: true}
	}
	return slices.Sorted(maps.Keys(leaving)), w.tryOut(ctx, trial)
}

// notUpToDate is how git reports a change that the user has told it to overlook.
var notUpToDate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)Entry '(.*)' not uptodate`)
})

// tryOut asks git whether it would make the changes.
func (w *fileWriter) tryOut(ctx context.Context, changes git.Files) error {
	c := w.checkout
	tree, err := c.repo.Objects.EditTree(w.current, changes)
	if err != nil {
		return err
	}
	if err := c.index.Run(ctx, "update-index", "-q", "--refresh", "--force-write-index"); err != nil && !git.ExitedWithOne(err) {
		return err
	}
	err = c.index.Run(ctx, "read-tree", "-m", "-u", "--dry-run", w.current, tree)
	if err == nil {
		return nil
	}
	if path := notUpToDate().FindStringSubmatch(err.Error()); path != nil {
		return &git.ConflictError{Paths: path[1:], Uncommitted: true}
	}
	return err
}

// checkOutAside has git make the change in an empty folder, and in the copy of
// the index. The folder then has just the files that git would have written.
func (w *fileWriter) checkOutAside(ctx context.Context) error {
	r, aside := w.checkout.repo, w.journal.files.NewFiles()
	if err := os.Mkdir(aside, 0o777); err != nil {
		return err
	}
	lfsAside, err := canRunLFSAside(ctx, r, w.changes)
	if err != nil {
		return err
	}
	g := w.checkout.index.WithEnv("GIT_DIR="+r.GitDir, "GIT_WORK_TREE="+aside)
	g.Dir = aside
	g.Drivers = git.NoDrivers
	if lfsAside {
		g.Drivers = git.OnlyLFS
	}
	if err := g.Run(ctx, "read-tree", "-m", "-u", w.current, w.target); err != nil {
		return err
	}
	w.checkout.lock.showProgress()
	return w.runFilters(ctx, lfsAside)
}

// runFilters puts the new files through the user's own filters. A filter may
// be a script in the checkout, which the new files may replace. So filters do
// all their work here, in the checkout's folder, and are off from then on.
func (w *fileWriter) runFilters(ctx context.Context, lfsIsDone bool) error {
	r, aside := w.checkout.repo, w.journal.files.NewFiles()
	written := w.changes.Filter(func(path string, _ git.Entry) bool {
		info := swap.Stat(aside, path) // a sparse checkout leaves some out
		return info != nil && info.Mode().IsRegular()
	})
	filtered, err := stillToFilter(ctx, r, w.target, written, lfsIsDone)
	if err != nil {
		return err
	}
	dir, err := (&git.Scratch{Parent: w.journal.dir}).CheckOut(ctx, r, w.target, filtered.Paths())
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(filtered.Paths()) {
		// Of two names that the disk takes for one file, the later has taken it.
		if err := os.Rename(filepath.Join(dir, path), filepath.Join(aside, path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return w.checkout.index.Unfiltered().Stage(ctx, filtered) // or git would remember the blob's size as the file's
}

// stillToFilter returns those of a tree's files whose filter has yet to run.
func stillToFilter(ctx context.Context, repo *git.Repo, tree string, files git.Files, lfsIsDone bool) (git.Files, error) {
	custom := repo.CustomFilters()
	if lfsIsDone && len(custom) == 0 {
		return nil, nil
	}
	attrs, err := repo.AttributesIn(ctx, tree, files)
	return files.Filter(func(path string, _ git.Entry) bool {
		if lfsIsDone {
			return slices.Contains(custom, attrs[path]["filter"])
		}
		return repo.IsFiltered(attrs[path])
	}), err
}

// canRunLFSAside reports whether git may run LFS among the new files: it needs
// no file of the checkout, and the changes cannot alter what it is or does.
func canRunLFSAside(ctx context.Context, repo *git.Repo, changes git.Files) (bool, error) {
	for key, value := range repo.Config() {
		if !strings.HasPrefix(key, "filter.lfs.") && !strings.HasPrefix(key, "lfs.") {
			continue
		}
		named := repo.InCheckout(git.FilesNamedBy(value, repo.Top))
		if slices.ContainsFunc(named, func(path string) bool { return swap.Stat(repo.Top, path) != nil }) {
			return false, nil
		}
	}
	programs, err := repo.Programs(ctx)
	return !touchesAny(changes, programs.Others), err
}

// touchesAny reports whether a change is at or above one of the paths, in any letter case.
func touchesAny(changes git.Files, paths []string) bool {
	for changed := range changes {
		above := strings.ToLower(changed)
		if slices.ContainsFunc(paths, func(path string) bool { return change.Within(strings.ToLower(path), above) }) {
			return true
		}
	}
	return false
}

// findCollisions notes the new files that have become one.
func (w *fileWriter) findCollisions() {
	aside := spelling.In(w.journal.files.NewFiles())
	bySpelling := map[string][]string{}
	for _, path := range w.changes.Paths() {
		if w.changes[path].Exists() {
			spelt := aside.Of(path)
			bySpelling[spelt] = append(bySpelling[spelt], path)
		}
	}
	for _, spelt := range slices.Sorted(maps.Keys(bySpelling)) {
		paths := bySpelling[spelt]
		if len(paths) > 1 {
			w.collisions = append(w.collisions, paths)
		} else if lost := swap.Stat(w.journal.files.NewFiles(), spelt); lost != nil && lost.IsDir() && !git.IsSubmodule(spelt, w.changes[paths[0]]) {
			w.collisions = append(w.collisions, []string{paths[0], spelt + "/"})
		} else if above := swap.FileAbove(w.journal.files.NewFiles(), spelt); above != "" {
			w.collisions = append(w.collisions, []string{above, paths[0]})
		}
	}
}

package worktree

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
	"time"

	"github.com/berth/berth/backends/change"
)

// writeFiles changes the checkout's files from the index's tree to another.
//
// A filter of the user's may be a script in the checkout, which the new files
// may replace. So filters do all their work first, and are off from then on.
func (c *checkout) writeFiles(ctx context.Context, current, target string) error {
	changes, err := c.repo.objects.diff(current, target)
	if err != nil {
		return err
	}
	if err := c.checkRoom(ctx, current, target, changes); err != nil {
		return err
	}
	filtered, err := c.filterFirst(ctx, target, changes)
	if err != nil {
		return err
	}
	dir, err := (&smudged{parent: filepath.Dir(c.index.file)}).checkOut(ctx, c.repo, target, filtered.paths())
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // from here on, to the end or back
	if err := c.replaceFiles(ctx, current, target, dir, filtered); err != nil {
		// Putting back a file that could not be replaced fails too, so only the files can tell.
		_ = c.restoreFiles(ctx, current, target)
		outcome := "nothing was changed"
		if tree, readErr := c.readFiles(ctx, changes.paths()); readErr != nil || tree != current {
			outcome = "some may be left changed, which `git status` shows"
		}
		return fmt.Errorf("cannot write the files, and %s: %w\nhint: check the checkout's permissions, and the free space on its disk", outcome, err)
	}
	return nil
}

// filterFirst returns the changed files whose filters must run before any file is replaced.
// Git runs LFS as it writes, unless the changes may alter what LFS is or does.
func (c *checkout) filterFirst(ctx context.Context, target string, changes items) (items, error) {
	programs, err := c.repo.Programs(ctx)
	if err != nil {
		return nil, err
	}
	c.lfsFirst = touchesAny(changes, programs.Others)
	if !c.lfsFirst {
		return c.repo.customFiltered(ctx, target, changes)
	}
	attrs, err := c.repo.attributesIn(ctx, target, changes)
	return changes.where(func(path string, _ item) bool { return c.repo.filtered(attrs[path]) }), err
}

// touchesAny reports whether a change is at or above one of the paths, in any letter case.
func touchesAny(changes items, paths []string) bool {
	for changed := range changes {
		prefix := strings.ToLower(changed) + "/"
		if slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(strings.ToLower(path)+"/", prefix) }) {
			return true
		}
	}
	return false
}

// notUpToDate is how git reports a change that the user has told it to overlook.
var notUpToDate = regexp.MustCompile(`(?s)Entry '(.*)' not uptodate`)

// checkRoom fails if writing the changes would destroy something.
func (c *checkout) checkRoom(ctx context.Context, current, target string, changes items) error {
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
	if err := c.index.do(ctx, "update-index", "-q", "--refresh", "--force-write-index"); err != nil && !saidNo(err) {
		return err
	}
	err := c.index.do(ctx, "read-tree", "-m", "-u", "--dry-run", current, target)
	if err == nil {
		return nil
	}
	if path := notUpToDate.FindStringSubmatch(err.Error()); path != nil {
		return &ConflictError{Paths: path[1:], Uncommitted: true}
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// replaceFiles takes the content of the filtered files from dir.
func (c *checkout) replaceFiles(ctx context.Context, current, target, dir string, filtered items) error {
	index := c.unfiltered()
	if len(c.repo.customFilters()) > 0 || c.lfsFirst {
		// Git doubts a file that is as new as the index, and without its filter
		// would find it changed. checkRoom has settled that doubt.
		if err := os.Chtimes(index.file, time.Time{}, time.Now().Add(time.Second)); err != nil {
			return err
		}
	}
	if err := index.do(ctx, "read-tree", "-m", "-u", current, target); err != nil {
		return err
	}
	maps.DeleteFunc(filtered, func(path string, _ item) bool {
		_, err := os.Lstat(filepath.Join(c.repo.Top, path))
		return err != nil // left out by a sparse checkout
	})
	if err := c.folder().Apply(ctx, fromDisk(dir, filtered)); err != nil {
		return err
	}
	return index.stage(ctx, filtered) // or git would remember the blob's size as the file's
}

// restoreFiles takes back a writeFiles, however far it got.
func (c *checkout) restoreFiles(ctx context.Context, current, target string) error {
	changes, err := c.repo.objects.diff(target, current)
	if err != nil {
		return err
	}
	added := changes.where(func(_ string, i item) bool { return !i.exists() })
	paths := joinNUL(changes.where(func(path string, i item) bool { return i.file(path).Exists() }).paths())
	checkOut := []string{"checkout-index", "--force", "-z", "--stdin"}
	return errors.Join(
		c.folder().Apply(ctx, c.repo.objects.source(added)),
		c.index.readTree(ctx, current),
		c.unfiltered().input(paths).do(ctx, checkOut...), // which puts the user's filters back
		c.index.input(paths).do(ctx, checkOut...),
	)
}

func (c *checkout) folder() *change.Folder {
	return change.Open(c.repo.Top, change.Options{Borrowed: true})
}

// unfiltered returns the index with the filters turned off that filterFirst has chosen to run first.
func (c *checkout) unfiltered() tempIndex {
	index := c.index
	index.drivers = onlyLFS
	if c.lfsFirst {
		index.drivers = noDrivers
	}
	return index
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

package worktree

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree/internal/extras"
)

const includeFile = ".worktreeinclude"

// Included returns the paths of the ignored files that a sandbox gets from the
// checkout. Before the first checkpoint, they are those that it would get now.
func (w *Worktree) Included(ctx context.Context) ([]string, error) {
	switch {
	case w.options.InPlace:
		return nil, nil
	case w.timeline.first.Commit == "":
		return w.timeline.includedNow(ctx)
	}
	return slices.Sorted(maps.Keys(w.extras.Included)), nil
}

// includedNow leaves out the Secret paths, such as Berth's own home, which a pattern of * takes in if they lie in the checkout.
func (t *timeline) includedNow(ctx context.Context) ([]string, error) {
	paths, err := listIncluded(ctx, t.repo)
	if len(paths) == 0 {
		return nil, err
	}
	for _, secret := range pathsBelow(t.repo.Top, t.options.Secret) {
		paths = slices.DeleteFunc(paths, func(path string) bool { return change.Within(path, secret) })
	}
	return paths, err
}

// prepareBase finds the extras, and returns how a checkout differs from the base's files.
func (t *timeline) prepareBase(ctx context.Context, files git.Files) (git.Files, error) {
	t.extras.Included = map[string]bool{}
	t.extras.StandIns = map[string]extras.StandIn{}
	included, err := t.includedNow(ctx)
	if err != nil {
		return nil, err
	}
	for _, path := range included {
		if !files[path].Exists() {
			t.extras.Included[path] = true
		}
	}
	changes, err := t.converter.AsCheckedOut(ctx, t.line.Start.Tree, files, func(path, content string) {
		t.extras.StandIns[path] = extras.StandIn{Blob: files[path].ID, Content: content}
	})
	if err != nil {
		return nil, err
	}
	return changes, t.extras.Save()
}

// listIncluded returns the checkout's files that are both ignored and named in .worktreeinclude.
func listIncluded(ctx context.Context, repo *git.Repo) ([]string, error) {
	info, err := os.Stat(filepath.Join(repo.Top, includeFile))
	if repo.Top == "" || err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // no file, nothing to include
	} else if info.Size() > 1<<20 {
		return nil, hint.Errorf("%s is larger than 1 MiB", includeFile).Hint("name folders or patterns there, and not each file")
	}
	named, err := repo.Git.List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeFile)
	if err != nil || len(named) == 0 {
		return nil, err
	}
	ignored, err := repo.Ignored(ctx, named)
	// Git lists a nested repository as a folder, and none of its files.
	return slices.DeleteFunc(ignored, func(path string) bool { return strings.HasSuffix(path, "/") || !git.Allowed(change.File{Path: path}) }), err
}

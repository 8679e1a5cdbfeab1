package worktree

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Included returns the paths of the ignored files that a sandbox gets from the
// checkout. Before the first checkpoint, they are those that it would get now.
func (w *Worktree) Included(ctx context.Context) ([]string, error) {
	switch {
	case w.options.InPlace:
		return nil, nil
	case w.first.commit == "":
		return w.includedNow(ctx)
	}
	return slices.Sorted(maps.Keys(w.extras.Included)), nil
}

// includedNow leaves out the Secret paths, such as Berth's own home, which a pattern of * takes in if they lie in the checkout.
func (w *Worktree) includedNow(ctx context.Context) ([]string, error) {
	paths, err := w.repo.included(ctx)
	if len(paths) == 0 {
		return nil, err
	}
	for _, secret := range w.options.Secret {
		resolved, _ := filepath.EvalSymlinks(secret) // a path that does not exist has no files
		if inside, ok := strings.CutPrefix(resolved, w.repo.Top+"/"); ok {
			paths = slices.DeleteFunc(paths, func(path string) bool { return path == inside || strings.HasPrefix(path, inside+"/") })
		}
	}
	return paths, err
}

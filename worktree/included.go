package worktree

import (
	"context"
	"maps"
	"slices"
)

// Included returns the paths of the ignored files that a sandbox gets from the
// checkout. Before the first checkpoint, they are those that it would get now.
func (w *Worktree) Included(ctx context.Context) ([]string, error) {
	switch {
	case w.options.InPlace:
		return nil, nil
	case w.first.commit == "":
		return w.repo.included(ctx)
	}
	return slices.Sorted(maps.Keys(w.extras.Included)), nil
}

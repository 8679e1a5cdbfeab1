package mirror

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/sparse"
	"github.com/berth/berth/worktree/internal/swap"
)

// Edits returns what the user has changed in the worktree, with the content stored. Last is the last checkpoint's tree.
func (m *Mirror) Edits(ctx context.Context, last string) (git.Files, error) {
	visible, err := m.View.Visible(last)
	if err != nil {
		return nil, err
	}
	edits, err := m.visibleEdits(ctx, visible)
	if err != nil {
		return nil, err
	}
	return m.View.Interpret(ctx, m.Keeper(), last, edits)
}

// Keeper returns the user, as the one who changes the worktree's files.
func (m *Mirror) Keeper() sparse.Keeper {
	return sparse.Keeper{IsUser: true, Skipped: func(ctx context.Context, paths []string) (map[string]bool, error) {
		g, err := m.git()
		if err != nil {
			return nil, err
		}
		return g.Skipped(ctx, paths)
	}}
}

func (m *Mirror) visibleEdits(ctx context.Context, last string) (git.Files, error) {
	written, err := m.Repo.Objects.ListFiles(m.trees[0])
	if err != nil {
		return nil, err
	}
	pending, err := m.pending(last)
	if err != nil {
		return nil, err
	}
	listing, err := m.Reader.List(ctx, m.Folder(), slices.Concat(written.Paths(), pending.Paths()), written)
	if err != nil {
		return nil, err
	}
	edits := git.Compare(written, listing.Have)
	maps.DeleteFunc(edits, func(path string, now git.Entry) bool { return m.wrote(path, now, last) })
	return m.Reader.Fetch(ctx, m.Folder(), last, edits)
}

// wrote reports whether Berth put an entry into the worktree, or has it in the tree also.
func (m *Mirror) wrote(path string, now git.Entry, also string) bool {
	return slices.ContainsFunc(append([]string{also}, m.trees...), func(tree string) bool {
		i, err := m.Repo.Objects.Lookup(tree, path)
		return err == nil && (i.Leaf() == now || i.Mode == git.ModeSubmodule)
	})
}

// WouldOverwrite reports whether an update to tree would overwrite something that the user has changed.
func (m *Mirror) WouldOverwrite(ctx context.Context, tree string) (overwrites bool, err error) {
	pending, err := m.pending(tree)
	if err != nil {
		return false, err
	}
	err = m.Folder().Fetch(ctx, pending.Paths(), func(f change.File, _ io.Reader) error {
		overwrites = overwrites || !m.wrote(f.Path, m.Extras.EntryOf(f), tree) || m.isBlocked(f.Path, pending)
		return nil
	})
	return overwrites, err
}

// isBlocked reports whether writing path would destroy a file that changes do not name.
func (m *Mirror) isBlocked(path string, changes git.Files) bool {
	return changes[path].File(path).Exists() && swap.Obstacle(m.Dir, path, changes.Has) != ""
}

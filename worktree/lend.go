package worktree

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends/change"
)

// Lend says that the sandbox's workspace is the session's folder itself: the
// user's own, in place, or else the worktree, which it brings up to date.
func (w *Worktree) Lend(ctx context.Context) error {
	if w.mirror != nil && !w.lent {
		if err := w.completeMirror(ctx); err != nil {
			return err
		}
	}
	w.lent = true
	return nil
}

// Folder returns the user's folder, of a session that works in place.
func (w *Worktree) Folder() change.Files {
	options := change.Options{Hash: w.repo.Hash, Ignore: w.repo.IgnoreRules(), Borrowed: true}
	for _, path := range w.options.Secret {
		path, _ = filepath.EvalSymlinks(path)
		if rest, inside := strings.CutPrefix(path, w.options.Dir+"/"); inside {
			options.Foreign = append(options.Foreign, rest)
		}
	}
	return change.Open(w.options.Dir, options)
}

// arrive makes a checkpoint of the sandbox's files. In place, a sandbox with a
// copy has its changes written to the user's folder first. After a crash in
// between, the next turn finds them there.
func (w *Worktree) arrive(ctx context.Context, tree string, reason Reason) error {
	if tree == w.last.tree {
		return nil
	}
	if w.options.InPlace && !w.lent {
		changes, err := w.objects.diff(w.last.tree, tree)
		if err != nil {
			return err
		}
		folder := w.Folder()
		if err := w.rescueInPlace(ctx, folder, changes); err != nil {
			return err
		}
		if err := w.write(ctx, folder, changes, nil); err != nil {
			return err
		}
	}
	return w.moveTo(ctx, tree, reason)
}

// rescueInPlace makes a checkpoint of the user's own versions of the files that are about to change.
func (w *Worktree) rescueInPlace(ctx context.Context, folder change.Files, changes items) error {
	edits := items{}
	if err := folder.Fetch(ctx, changes.paths(), w.intake(edits, w.last.tree)); err != nil {
		return err
	}
	return w.advance(ctx, edits, Edit)
}

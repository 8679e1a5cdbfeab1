package worktree

import (
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/backends/change"
)

// Undo takes back all that has changed since a checkpoint. Edits by hand that
// no checkpoint has yet get one first, and stay unless they are to the same files.
func (w *Worktree) Undo(ctx context.Context, checkpoint string) error {
	target, err := w.objects.treeOf(checkpoint)
	if err != nil {
		return err
	}
	changes, err := w.objects.diff(w.last.tree, target)
	if err != nil {
		return err
	}
	if w.options.InPlace {
		return w.undoInPlace(ctx, target, changes)
	}
	if err := w.CatchUp(ctx); err != nil {
		return err
	}
	if err := w.advance(ctx, changes, Undo); err != nil {
		return err
	}
	return w.returnToBases(ctx)
}

// Salvage makes a checkpoint of what a crashed turn has left in the user's folder.
// A session with a worktree has none of that: its sandbox keeps it for the next turn.
func (w *Worktree) Salvage(ctx context.Context) error {
	if !w.options.InPlace || w.first.commit == "" {
		return nil
	}
	return w.Capture(ctx, w.Folder(), Work)
}

func (w *Worktree) undoInPlace(ctx context.Context, target string, changes items) error {
	folder := w.Folder()
	if err := w.rescueInPlace(ctx, folder, changes); err != nil {
		return err
	}
	writes := maps.Clone(changes)
	if touchesRules(changes) {
		if err := w.spareIgnored(ctx, folder, target, writes); err != nil {
			return err
		}
	}
	if err := w.write(ctx, folder, writes, nil); err != nil {
		return err
	}
	return w.advance(ctx, changes, Undo)
}

// spareIgnored puts the ignore rules back, and drops from writes the removal of
// what they leave out. Such a file, an .env for one, may only have come to light.
func (w *Worktree) spareIgnored(ctx context.Context, folder change.Files, target string, writes items) error {
	rules := writes.where(func(path string, _ item) bool { return isRules(path) })
	if err := w.write(ctx, folder, rules, nil); err != nil {
		return err
	}
	want, err := w.objects.all(target)
	if err != nil {
		return err
	}
	files, err := folder.List(ctx, slices.Collect(maps.Keys(want)))
	visible := map[string]bool{}
	for _, f := range files {
		visible[f.Path] = true
	}
	maps.DeleteFunc(writes, func(path string, i item) bool { return !i.exists() && !visible[path] })
	return err
}

package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/restore"
)

// Folder returns the files of a session that works in place, which are the user's own.
func (w *Worktree) Folder() change.Files { return w.timeline.usersFolder() }

func (t *timeline) usersFolder() change.Files {
	options := change.Options{Hash: t.repo.Hash, Ignore: t.repo.IgnoreRules(), IgnoreCase: t.repo.IgnoresCase(), Borrowed: true}
	options.Foreign = pathsBelow(t.options.Dir, t.options.Secret)
	return change.Open(t.options.Dir, options)
}

// arrive makes a checkpoint of the sandbox's files. In place, a sandbox with a
// copy has its changes written to the user's folder first. After a crash in
// between, the next turn finds them there.
func (t *timeline) arrive(ctx context.Context, tree string, reason Reason) error {
	if tree == t.last.Tree {
		return nil
	}
	if t.options.InPlace && !t.lent {
		changes, err := t.objects.Diff(t.last.Tree, tree)
		if err != nil {
			return err
		}
		if err := t.writeThrough(ctx, changes); err != nil {
			return err
		}
	}
	return t.moveTo(ctx, tree, reason)
}

func (t *timeline) writeThrough(ctx context.Context, changes git.Files) error {
	folder, before := t.usersFolder(), t.last
	if err := t.rescueInPlace(ctx, folder, changes); err != nil {
		return err
	}
	if rescued, _ := t.objects.Diff(before.Tree, t.last.Tree); len(rescued) > 0 {
		t.notices.Say(fmt.Sprintf("the session has replaced files of yours that it had not seen, such as %q; "+
			"your version is the checkpoint marked %q in `berth show %s`", rescued.Paths()[0], Edit, t.options.ID))
	}
	gone := changes.Filter(func(_ string, i git.Entry) bool { return !i.Exists() })
	if err := t.write(ctx, folder, gone, nil); err != nil {
		return err
	}
	// The removals come again, so that a folder whose name changes case is renamed.
	return t.write(ctx, folder, changes.Filter(func(path string, i git.Entry) bool {
		blocked := i.Exists() && isFullFolder(filepath.Join(t.options.Dir, path))
		if blocked {
			t.notices.AboutFile(fmt.Sprintf("%q is in the session's checkpoints alone, since your folder of that name holds files that the session has not seen", path))
		}
		return !blocked
	}), nil)
}

func isFullFolder(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return false
	}
	entries, _ := os.ReadDir(path) // writing reports one that cannot be read
	return len(entries) > 0
}

// rescueInPlace makes a checkpoint of the user's own versions of the files that are about to change.
func (t *timeline) rescueInPlace(ctx context.Context, folder change.Files, changes git.Files) error {
	edits := git.Files{}
	if err := folder.Fetch(ctx, t.view.Shown(changes).Paths(), t.reader.StoreInto(edits, t.last.Tree)); err != nil {
		return err
	}
	return t.advance(ctx, edits, Edit)
}

func (t *timeline) undoInPlace(ctx context.Context, target string, changes git.Files) error {
	folder := t.usersFolder()
	if err := t.rescueInPlace(ctx, folder, changes); err != nil {
		return err
	}
	writes := maps.Clone(changes)
	if restore.TouchesRules(changes) {
		if err := t.spareIgnored(ctx, folder, target, writes); err != nil {
			return err
		}
	}
	if err := t.write(ctx, folder, writes, nil); err != nil {
		return err
	}
	return t.advance(ctx, changes, Undo)
}

// spareIgnored puts the ignore rules back, and drops from writes the removal of
// what they leave out. Such a file, an .env for one, may only have come to light.
func (t *timeline) spareIgnored(ctx context.Context, folder change.Files, target string, writes git.Files) error {
	rules := writes.Filter(func(path string, _ git.Entry) bool { return restore.IsRules(path) })
	if err := t.write(ctx, folder, rules, nil); err != nil {
		return err
	}
	want, err := t.objects.ListFiles(target)
	if err != nil {
		return err
	}
	files, err := folder.List(ctx, slices.Collect(maps.Keys(want)))
	visible := map[string]bool{}
	for _, f := range files {
		visible[f.Path] = true
	}
	maps.DeleteFunc(writes, func(path string, i git.Entry) bool { return !i.Exists() && !visible[path] })
	return err
}

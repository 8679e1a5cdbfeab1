package worktree

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/berth/berth/backends/change"
)

// Begin makes checkpoint 0 of a session that has none: the base as a checkout
// would have it or, in place, the workspace as it is.
func (w *Worktree) Begin(ctx context.Context, workspace change.Files) error {
	if w.first.commit != "" {
		return nil
	}
	changes, err := w.startingChanges(ctx, workspace)
	if err != nil {
		return err
	}
	tree, err := w.objects.edit(w.base.tree, changes)
	if err != nil {
		return err
	}
	// With the base as its parent, the checkpoint keeps it from `git gc`.
	w.last = revision{w.base.commit, tree}
	if err := w.commit(tree, Start); err != nil {
		return err
	}
	w.first = w.last
	return nil
}

func (w *Worktree) startingChanges(ctx context.Context, workspace change.Files) (items, error) {
	files, err := w.repo.whole(ctx, w.base.tree)
	switch {
	case err != nil:
		return nil, err
	case w.options.InPlace:
		return w.differences(ctx, workspace, w.base.tree, files.paths())
	}
	return w.prepareBase(ctx, files)
}

// Record makes a checkpoint of what the workspace reports as changed, if anything.
func (w *Worktree) Record(ctx context.Context, workspace change.Files, reason Reason) error {
	changes := items{}
	if err := workspace.Changes(ctx, w.intake(changes, w.last.tree)); err != nil {
		return err
	}
	return w.advance(ctx, changes, reason)
}

// Capture is Record from a look at every file, which depends on no earlier report.
func (w *Worktree) Capture(ctx context.Context, workspace change.Files, reason Reason) error {
	return w.capture(ctx, workspace, reason, w.last.tree, nil)
}

// capture counts the files of the tree tracked, and more, in spite of ignore rules.
func (w *Worktree) capture(ctx context.Context, workspace change.Files, reason Reason, tracked string, more []string) error {
	files, err := w.objects.all(tracked)
	if err != nil {
		return err
	}
	changes, err := w.differences(ctx, workspace, w.last.tree, append(files.paths(), more...))
	if err != nil {
		return err
	}
	return w.advance(ctx, changes, reason)
}

// differences returns how a folder differs from a tree, and stores the new content.
func (w *Worktree) differences(ctx context.Context, folder change.Files, tree string, tracked []string) (items, error) {
	want, err := w.objects.all(tree)
	if err != nil {
		return nil, err
	}
	have, err := w.list(ctx, folder, tracked, want)
	if err != nil {
		return nil, err
	}
	return w.fetch(ctx, folder, tree, compare(want, have))
}

// fetch stores the content of changes to tree, and returns them as they are by then.
func (w *Worktree) fetch(ctx context.Context, folder change.Files, tree string, changes items) (items, error) {
	var wanted []string
	for path, i := range changes {
		if i.exists() {
			wanted = append(wanted, path)
			delete(changes, path)
		}
	}
	if len(wanted) == 0 {
		return changes, nil
	}
	slices.Sort(wanted)
	return changes, folder.Fetch(ctx, wanted, w.intake(changes, tree))
}

// compare returns the changes that make one set of files of another.
func compare(from, to items) items {
	changes := maps.Clone(to)
	for path, i := range from {
		if changes[path] = to[path]; to[path] == i {
			delete(changes, path)
		}
	}
	return changes
}

// list returns a folder's files as a tree would hold them. What the folder
// cannot speak for, such as a submodule or an unreadable file, is as in want.
func (w *Worktree) list(ctx context.Context, folder change.Files, tracked []string, want items) (items, error) {
	files, err := folder.List(ctx, tracked)
	if err != nil {
		return nil, err
	}
	have, kept := make(items, len(files)), map[string]bool{}
	for path, i := range want {
		if i.mode == modeSubmodule {
			kept[path] = true
		}
	}
	for _, f := range files {
		switch {
		case len(kept) > 0 && under(f.Path, kept):
		case w.accept(f):
			have[f.Path] = w.extras.itemOf(f)
		default:
			kept[f.Path] = true
		}
	}
	for path, i := range want {
		if len(kept) > 0 && under(path, kept) {
			have[path] = i
		}
	}
	maps.DeleteFunc(have, func(_ string, i item) bool { return !i.exists() })
	return have, nil
}

// under reports whether path or a folder above it is in the set.
func under(path string, set map[string]bool) bool {
	for ; path != ""; path, _ = change.Split(path) {
		if set[path] {
			return true
		}
	}
	return false
}

// accept reports whether a file may go into a checkpoint.
func (w *Worktree) accept(f change.File) bool {
	problem := f.Problem
	if err := f.Check(); err != nil {
		problem = err.Error()
	} else if f.Mode != change.Unreadable {
		return !w.extras.Included[f.Path]
	}
	if f.Mode != change.Gone {
		w.notify(fmt.Sprintf("%.200q is left out of the session's work: %.200s", f.Path, problem))
	}
	return false
}

// intake stores the files that it is given as changes to tree. The content's
// own hash names it, whatever the sender says.
func (w *Worktree) intake(changes items, tree string) change.Visit {
	return func(f change.File, content io.Reader) error {
		if !w.accept(f) {
			return nil
		}
		old, err := w.objects.lookup(tree, f.Path)
		if err != nil {
			return err
		}
		now := w.extras.itemOf(f)
		switch {
		case old.mode == modeSubmodule:
			w.notify("changes inside a submodule stay in the sandbox: they are not part of the session's work")
			return nil
		case now == old.leaf():
			return nil
		case now.exists() && now.id == f.ID: // and not a stand-in
			now.id, err = w.storeContent(f, content)
		}
		if now.id != "" || !f.Exists() {
			changes[f.Path] = now
		}
		return err
	}
}

// storeContent returns no id for a link that no file system could hold.
func (w *Worktree) storeContent(f change.File, content io.Reader) (string, error) {
	if f.Mode != change.Symlink {
		return w.objects.writeBlob(content)
	}
	const longest = 4000
	target, err := io.ReadAll(io.LimitReader(content, longest+1))
	if err != nil || len(target) == 0 || len(target) > longest || slices.Contains(target, 0) {
		return "", err
	}
	return w.objects.write("blob", target)
}

// advance makes a checkpoint with the changes, and brings the worktree to it.
func (w *Worktree) advance(ctx context.Context, changes items, reason Reason) error {
	if len(changes) == 0 {
		return nil
	}
	tree, err := w.objects.edit(w.last.tree, changes)
	if err != nil {
		return err
	}
	return w.moveTo(ctx, tree, reason)
}

func (w *Worktree) moveTo(ctx context.Context, tree string, reason Reason) error {
	follows := w.mirror.ready()
	if follows {
		if err := w.rescueEdits(ctx, tree); err != nil {
			return err
		}
	}
	if tree != w.last.tree {
		if err := w.commit(tree, reason); err != nil {
			return err
		}
	}
	if follows {
		return w.mirror.update(ctx, tree)
	}
	return nil
}

func (w *Worktree) commit(tree string, reason Reason) error {
	changes, err := w.objects.diff(w.last.tree, tree)
	if err != nil {
		return err
	}
	commit, err := w.objects.writeCommit(tree, berth, berth, "Checkpoint: "+string(reason), w.last.commit)
	if err != nil {
		return err
	}
	if err := w.refs.set(w.ref("checkpoint"), commit); err != nil {
		return err
	}
	if err := w.options.Save(Checkpoint{Commit: commit, Reason: reason, Paths: changes.paths()}); err != nil {
		return err
	}
	w.last = revision{commit, tree}
	return nil
}

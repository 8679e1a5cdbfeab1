package worktree

import (
	"context"
	"io"
	"slices"

	"github.com/berth/berth/backends/change"
)

// A report is what the workspace has said to have changed since the last checkpoint. The content is stored already.
type report struct {
	changes items
	// complete says that Receive has just read all there is, so that Record need not ask again.
	complete bool
	// err is what Receive has failed with.
	err error
}

// Receive reads what a tool call has changed, and notes the work that is left
// out, so that the model can hear of it at once. The checkpoint is left to
// [Worktree.Record], which also returns any failure.
func (w *Worktree) Receive(ctx context.Context, sandbox Sandbox) {
	if w.received.err != nil {
		return
	}
	clear(w.refused)
	err := w.readReport(ctx, sandbox.Workspace)
	if err == nil {
		w.addRefused(sandbox, w.refused)
		for _, item := range w.omitted.inSandbox(ignoredFile) { // of which no report tells
			w.suspects[item.Path] = true
		}
		err = w.examineSuspects(ctx, sandbox)
	}
	if err == nil {
		err = w.omitted.save()
	}
	w.received.complete = true
	w.received.err = err
}

// Record makes a checkpoint of what the workspace reports as changed, if anything.
func (w *Worktree) Record(ctx context.Context, workspace change.Files, reason Reason) error {
	tree, err := w.reported(ctx, workspace, w.last.tree)
	if err != nil {
		return err
	}
	if reason == Setup {
		clear(w.suspects)
		if err := w.noteSetup(tree); err != nil {
			return err
		}
	}
	return w.arrive(ctx, tree, reason)
}

// readReport adds the workspace's changes to those that have been received.
func (w *Worktree) readReport(ctx context.Context, workspace change.Files) error {
	if w.received.changes == nil {
		w.received.changes = items{}
	}
	store := w.intake(w.received.changes, w.last.tree)
	return workspace.Changes(ctx, func(f change.File, content io.Reader) error {
		delete(w.received.changes, f.Path) // it may have changed back
		if f.Exists() {
			w.omitted.noteContent(f.Path, f.ID)
		} else if f.Mode == change.Gone && w.omitted.written(f.Path) && !w.omitted.has(f.Path) {
			w.suspects[f.Path] = true // it may only have moved, or come under an ignore rule
		}
		return store(f, content)
	})
}

// reported returns tree with the changes that the workspace has reported since the last checkpoint.
func (w *Worktree) reported(ctx context.Context, workspace change.Files, tree string) (string, error) {
	if !w.received.complete {
		w.received.err = w.readReport(ctx, workspace)
	}
	changes, err := w.received.changes, w.received.err
	w.received = report{}
	if err != nil {
		return "", err
	}
	switch doubtful, err := w.mayBeMisspelled(tree, changes); {
	case err != nil:
		return "", err
	case !doubtful:
		return w.objects.edit(tree, changes)
	}
	files, err := w.objects.all(tree)
	if err != nil {
		return "", err
	}
	return w.inspect(ctx, workspace, tree, slices.Concat(files.paths(), changes.paths()))
}

// current returns what the next checkpoint will have at a path, or the submodule that the path lies in.
func (w *Worktree) current(path string) item {
	if now, changed := w.received.changes[path]; changed {
		return now
	}
	found, _ := w.objects.lookup(w.last.tree, path) // the next checkpoint reports a failure
	return found
}

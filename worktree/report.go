package worktree

import (
	"context"
	"io"
	"maps"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/leftout"
)

// reports gathers what a sandbox says has changed, until the next checkpoint takes it.
type reports struct {
	*timeline
	received report
	leftOut  *leftout.Tracker
}

// LeftOut returns the session's work that its branch does not have.
func (w *Worktree) LeftOut() []leftout.Item { return w.reports.leftOut.List() }

// LeftOutNews tells a model of the work that has been left out since it last heard, if any.
func (w *Worktree) LeftOutNews() string { return w.reports.leftOut.News() }

// NoteSideWork lists the sandbox's stashes as left out, and its branches with commits whose changes its files lack.
func (w *Worktree) NoteSideWork(ctx context.Context, sandbox inside.Sandbox) error {
	return w.reports.leftOut.NoteSideWork(ctx, sandbox)
}

// NoteWrite follows [Worktree.Receive] when a file tool has written content to
// a path, which is relative to the workspace. [Worktree.Record] returns any failure.
func (w *Worktree) NoteWrite(ctx context.Context, sandbox inside.Sandbox, name string, content []byte) {
	if r := w.reports; r.received.err == nil {
		r.received.err = r.leftOut.NoteWrite(ctx, sandbox, name, content)
	}
}

// A report is what the workspace has said to have changed since the last checkpoint. The content is stored already.
type report struct {
	changes git.Files
	// complete says that Receive has just read all there is, so that Record need not ask again.
	complete bool
	// err is what Receive has failed with.
	err error
}

// readReport adds the workspace's changes to those that have been received.
func (r *reports) readReport(ctx context.Context, workspace change.Files) error {
	if r.received.changes == nil {
		r.received.changes = git.Files{}
	}
	visible, err := r.view.Visible(r.last.Tree)
	if err != nil {
		return err
	}
	found := git.Files{}
	store := r.reader.StoreInto(found, visible)
	err = workspace.Changes(ctx, func(f change.File, content io.Reader) error {
		// It may have changed back.
		delete(r.received.changes, f.Path)
		delete(found, f.Path)
		r.leftOut.NoteChange(f)
		return store(f, content)
	})
	if err != nil {
		return err
	}
	found, err = r.view.Interpret(ctx, r.sandboxKeeper(), r.last.Tree, found)
	maps.Copy(r.received.changes, found)
	return err
}

// reported returns tree with the changes that the workspace has reported since the last checkpoint.
func (r *reports) reported(ctx context.Context, workspace change.Files, tree string) (string, error) {
	if !r.received.complete {
		r.received.err = r.readReport(ctx, workspace)
	}
	changes, err := r.received.changes, r.received.err
	r.received = report{}
	if err != nil {
		return "", err
	}
	switch doubtful, err := r.twins.MayBeMisspelled(tree, changes); {
	case err != nil:
		return "", err
	case !doubtful:
		return r.objects.EditTree(tree, changes)
	}
	return r.revisit(ctx, workspace, r.sandboxKeeper(), tree, changes.Paths()...)
}

// Current returns what the next checkpoint will show at a path, or the submodule that the path lies in.
func (r *reports) Current(path string) git.Entry {
	if now, changed := r.received.changes[path]; changed {
		return now
	}
	visible, _ := r.view.Visible(r.last.Tree) // the next checkpoint reports a failure
	found, _ := r.objects.Lookup(visible, path)
	return found
}

// ReplacesHidden reports whether a file at a path would take the place of one that the sparse checkout hides.
func (r *reports) ReplacesHidden(path string) bool { return r.view.ReplacesHidden(r.last.Tree, path) }

// Received returns the changes that the sandbox has reported since the last checkpoint.
func (r *reports) Received() git.Files { return r.received.changes }

// LastTree returns the last checkpoint's tree.
func (r *reports) LastTree() string { return r.last.Tree }

// InUsersFolder reports whether the sandbox's files are the user's own.
func (r *reports) InUsersFolder() bool { return r.options.InPlace && r.lent }

package worktree

import (
	"context"
	"errors"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/notice"
)

// Fork is a session's files at one time, for other sessions to start from.
type Fork struct {
	// Base has them as git would commit them, and Checkpoint has their exact bytes.
	Base       Base
	Checkpoint git.Revision
}

// Fork returns the last checkpoint's files, on top of the session's commits.
func (w *Worktree) Fork(ctx context.Context) (Fork, error) { return w.fork(ctx, false) }

// ForkForBranch is Fork for a session whose base goes on a branch of its own. In place, where Berth runs no filter,
// a filtered file stays as it was committed. Its content might otherwise be a secret that the filter should encrypt.
func (w *Worktree) ForkForBranch(ctx context.Context) (Fork, error) {
	return w.fork(ctx, w.options.InPlace)
}

// WithoutSynced returns a commit of the last checkpoint's files as a merge would commit them, which is without the user's synced changes.
// It returns the zero revision if the session has no such changes, or if its work cannot be told from them.
func (w *Worktree) WithoutSynced(ctx context.Context) (git.Revision, error) {
	bases := w.line.Bases
	if !bases.Synced {
		return git.Revision{}, nil
	}
	_, result, err := w.timeline.result(ctx)
	if err != nil {
		return git.Revision{}, err
	}
	committed, err := w.objects.EditTree(bases.Committed.Tree, nil) // a branch without commits has the empty tree
	if err != nil {
		return git.Revision{}, err
	}
	tree, err := w.repo.MergeFrom(ctx, bases.Work.Commit, committed, result)
	if errors.Is(err, git.ErrConflict) {
		return git.Revision{}, nil
	} else if err != nil {
		return git.Revision{}, err
	}
	commit, err := w.repo.CommitAsUser(tree, "Keep the work of "+w.options.ID, bases.Committed.Commit)
	return git.Revision{Commit: commit, Tree: tree}, errors.Join(err, w.objects.Sync())
}

// withoutFilteredChanges returns a tree with each filtered file as the session's base has it.
func (t *timeline) withoutFilteredChanges(ctx context.Context, tree string) (string, error) {
	changes, err := t.objects.Diff(t.line.Start.Tree, tree)
	if err != nil {
		return "", err
	}
	attrs, err := t.repo.AttributesIn(ctx, tree, changes)
	if err != nil {
		return "", err
	}
	for _, path := range changes.Paths() {
		if t.repo.IsFiltered(attrs[path]) {
			delete(changes, path)
			t.notices.AboutFile(notice.Path(path) + " has a filter, so the fork has it without any uncommitted change")
		}
	}
	return t.objects.EditTree(t.line.Start.Tree, changes)
}

func (w *Worktree) fork(ctx context.Context, skipFiltered bool) (Fork, error) {
	_, tree, err := w.timeline.result(ctx)
	if err == nil && skipFiltered {
		tree, err = w.timeline.withoutFilteredChanges(ctx, tree)
	}
	if err != nil {
		return Fork{}, err
	}
	fork := Fork{Base: w.options.Base, Checkpoint: w.timeline.last}
	if w.line.Head != w.line.Start {
		fork.Base.Commit = w.line.Head.Commit
		fork.Base.Snapshot = false
	}
	if tree == w.line.Head.Tree {
		return fork, nil
	}
	fork.Base.Snapshot = w.options.InPlace // where the changes are in the user's checkout
	fork.Base.Commit, err = w.repo.CommitAsUser(tree, "Keep the uncommitted changes of "+w.options.ID, w.line.Head.Commit)
	return fork, errors.Join(err, w.objects.Sync())
}

// StartAt has a new session keep to the same cone as the session that it comes from. Unless tree is
// empty, the new session begins with that very tree of a checkpoint of the other, which its base was made of.
func (w *Worktree) StartAt(parent *Worktree, tree string) error {
	w.timeline.exact = tree
	if tree != "" {
		if err := w.objects.Import(parent.objects, tree, w.line.Start.Tree); err != nil {
			return err
		}
	}
	if !parent.view.IsSparse() && w.repo.Cone() == nil {
		return nil
	}
	return w.view.Inherit(parent.view, parent.line.Bases.Work.Tree, w.line.Start.Tree)
}

// Offer gives git in the sandbox a child's branch to look at. It needs no git there.
func (w *Worktree) Offer(ctx context.Context, sandbox inside.Sandbox, child *Worktree) error {
	return w.outbound(w.timeline.last.Tree).Offer(ctx, sandbox, child.line)
}

// Absorb merges what a child has changed since a fork into the workspace, three
// ways, and makes a checkpoint. After a [git.ConflictError], nothing has changed.
func (w *Worktree) Absorb(ctx context.Context, workspace change.Files, fork Fork, child *Worktree) error {
	merged, err := w.timeline.withWorkOf(ctx, fork, child)
	if err != nil {
		return err
	}
	return w.timeline.takeIn(ctx, workspace, merged)
}

// Holds reports whether every file that a child has changed is the same in this session's last checkpoint.
func (w *Worktree) Holds(child *Worktree) bool {
	work, err := child.timeline.ownChanges()
	return err == nil && len(work.Filter(func(path string, i git.Entry) bool {
		own, err := w.objects.Lookup(w.timeline.last.Tree, path)
		return err != nil || own.Leaf() != i
	})) == 0
}

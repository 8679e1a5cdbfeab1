package worktree

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/berth/berth/backends/change"
)

// Fork is a session's files at one time, for other sessions to start from.
type Fork struct {
	// Base has them as git would commit them, and Checkpoint has their exact bytes.
	Base       Base
	Checkpoint string
}

// Fork returns the last checkpoint's files, on top of the session's commits.
func (w *Worktree) Fork(ctx context.Context) (Fork, error) {
	fork := Fork{Base: w.options.Base, Checkpoint: w.last.commit}
	if w.head != w.base {
		fork.Base.Commit = w.head.commit
		fork.Base.Snapshot = false
	}
	_, tree, err := w.result(ctx)
	if err != nil || tree == w.head.tree {
		return fork, err
	}
	fork.Base.Snapshot = w.options.InPlace // where the changes are in the user's checkout
	fork.Base.Commit, err = w.repo.userCommit(tree, "Keep the uncommitted changes of "+w.options.ID, w.head.commit)
	return fork, errors.Join(err, w.objects.sync())
}

// Absorb merges what a child has changed since a fork into the workspace, three
// ways, and makes a checkpoint. After a [ConflictError], nothing has changed.
func (w *Worktree) Absorb(ctx context.Context, workspace change.Files, fork Fork, child *Worktree) error {
	merged, err := w.withWorkOf(ctx, fork, child)
	if err != nil {
		return err
	}
	changes, err := w.objects.diff(w.last.tree, merged)
	if err != nil {
		return err
	}
	if err := w.adoptFiles(ctx, workspace, changes); err != nil {
		return err
	}
	if err := w.write(ctx, workspace, changes, nil); err != nil {
		return err
	}
	return w.arrive(ctx, merged, Child)
}

// adoptFiles notes the files that changes add. One that would replace an ignored file is a conflict.
func (w *Worktree) adoptFiles(ctx context.Context, workspace change.Files, changes items) error {
	added := changes.where(func(path string, i item) bool {
		before, _ := w.objects.lookup(w.last.tree, path)
		return i.exists() && !before.exists()
	})
	if len(added) == 0 {
		return nil
	}
	var inTheWay []string
	// With the removals named too, a file whose name only changes case is not in its own way.
	named := changes.where(func(path string, i item) bool { return !i.exists() || added[path].exists() })
	err := workspace.Fetch(ctx, named.paths(), func(f change.File, _ io.Reader) error {
		if f.Exists() && added[f.Path].exists() && f.ID != added[f.Path].id {
			inTheWay = append(inTheWay, f.Path)
		}
		return nil
	})
	if err != nil {
		return err
	} else if len(inTheWay) > 0 {
		return &ConflictError{Paths: inTheWay}
	}
	if w.extras.Adopted == nil {
		w.extras.Adopted = map[string]bool{}
	}
	for path := range added {
		w.extras.Adopted[path] = true
	}
	return w.extras.save(w.options.StateDir)
}

// Holds reports whether the last checkpoint has each of a child's changed files as that has left it.
func (w *Worktree) Holds(child *Worktree) bool {
	work, err := child.workedChanges()
	return err == nil && len(work.where(func(path string, i item) bool {
		own, err := w.objects.lookup(w.last.tree, path)
		return err != nil || own.leaf() != i
	})) == 0
}

// withWorkOf merges exact bytes, so that line endings and filters play no part.
func (w *Worktree) withWorkOf(ctx context.Context, fork Fork, child *Worktree) (string, error) {
	forked, err := w.objects.treeOf(fork.Checkpoint)
	if err != nil {
		return "", err
	}
	work, err := child.workedChanges()
	if err != nil {
		return "", err
	}
	if child.bases.work != child.base {
		return w.withRebasedWorkOf(ctx, child)
	}
	theirs, err := w.objects.edit(forked, work)
	if err != nil || w.last.tree == forked {
		return theirs, err
	}
	return w.repo.mergeFrom(ctx, fork.Checkpoint, w.last.tree, theirs)
}

// withRebasedWorkOf leaves out the user's commits that a child has been rebased onto.
func (w *Worktree) withRebasedWorkOf(ctx context.Context, child *Worktree) (string, error) {
	from, to, err := child.result(ctx)
	if err != nil {
		return "", err
	}
	changes, err := w.checkedOutDiff(ctx, from, to)
	if err != nil {
		return "", err
	}
	theirs, err := w.objects.edit(from, changes)
	if err != nil {
		return "", err
	}
	return w.repo.mergeFrom(ctx, child.bases.work.commit, w.last.tree, theirs)
}

// Offer gives git in the sandbox a child's branch to look at. It needs no git there.
func (w *Worktree) Offer(ctx context.Context, sandbox Sandbox, child *Worktree) error {
	// The sandbox was filled from the head that was last published, or from the base.
	had := map[string]bool{w.base.commit: true, w.ref("head"): true}
	if sandbox.PackDir != "" {
		have, err := readStock(ctx, sandbox.Packs.Changes, len(w.head.commit))
		if err != nil {
			return err
		}
		had = have.roots()
	}
	sandbox.PackDir = "" // these packs go through the stream, into the git directory
	p, err := w.repo.newPacker(w.options.StateDir, sandbox)
	if err != nil {
		return err
	}
	defer p.remove()
	if err := p.listHistory(ctx, []string{child.head.commit}, had); err != nil {
		return err
	}
	packs, err := p.pack(ctx)
	if err != nil {
		return err
	}
	return sandbox.GitDir.Apply(ctx, func(visit change.Visit) error {
		if err := p.files(packs, "objects/", nil)(visit); err != nil {
			return err
		}
		return visit(change.File{Path: child.branchRef(), Mode: change.Regular}, strings.NewReader(child.head.commit+"\n"))
	})
}

// Import copies a commit, with its history, from another repository.
func (r *Repo) Import(ctx context.Context, from *Repo, commit string) error {
	return from.git.input(commit+"\n").do(ctx, "pack-objects", "--revs", "--quiet", r.objects.dir+"/pack/pack")
}

package worktree

import (
	"context"
	"errors"
)

// These serve a session whose work is that of other sessions, joined as commits.

// Keep holds a commit until the session is removed. It may be called at the same time as Join.
func (w *Worktree) Keep(ctx context.Context, commit string) error {
	return w.keep(ctx, commit, commit)
}

func (w *Worktree) keep(ctx context.Context, name, commit string) error {
	if err := w.objects.sync(); err != nil {
		return err
	}
	w.breakLock(w.ref("kept/" + name))
	return w.repo.git.do(ctx, "update-ref", w.ref("kept/"+name), commit)
}

// Join returns a commit with the work of two: the same one each time, until the
// session is removed. It may be called at the same time as Keep, but not as itself.
func (w *Worktree) Join(ctx context.Context, ours, theirs string) (string, error) {
	name := ours + "+" + theirs
	switch earlier := w.repo.commit(ctx, w.ref("kept/"+name)); {
	case earlier != "":
		return earlier, nil
	case w.repo.descends(ctx, ours, theirs):
		return ours, nil
	case w.repo.descends(ctx, theirs, ours):
		return theirs, nil
	}
	tree, err := w.repo.mergeTrees(ctx, ours, theirs)
	if err != nil {
		return "", err
	}
	merge, err := w.repo.userCommit(tree, "Merge steps of "+w.options.ID, ours, theirs)
	if err != nil {
		return "", err
	}
	return merge, w.keep(ctx, name, merge)
}

// Replace makes the commit next the session's work, in place of the commit
// before. What else has changed since that one stays.
func (w *Worktree) Replace(ctx context.Context, before, next string) (err error) {
	if before == next {
		return nil
	}
	if w.options.InPlace {
		return w.replaceInPlace(ctx, before, next)
	}
	published := w.head.commit
	if published != before {
		if next, err = w.withOwnChanges(ctx, before, next); err != nil {
			return err
		}
	}
	if err := w.adopt(ctx, next, Steps); err != nil {
		return err
	}
	return w.moveBranch(ctx, published)
}

// withOwnChanges returns next with what the head has changed since before.
func (w *Worktree) withOwnChanges(ctx context.Context, before, next string) (string, error) {
	theirs, err := w.objects.treeOf(next)
	if err != nil {
		return "", err
	}
	tree, err := w.repo.mergeFrom(ctx, before, w.head.tree, theirs)
	if err != nil {
		return "", err
	}
	return w.repo.userCommit(tree, "Merge steps of "+w.options.ID, w.head.commit, next)
}

// Includes reports whether a commit is in the history of another.
func (r *Repo) Includes(ctx context.Context, commit, earlier string) bool {
	return r.descends(ctx, commit, earlier)
}

func (w *Worktree) replaceInPlace(ctx context.Context, before, next string) error {
	from, fromErr := w.objects.treeOf(before)
	to, toErr := w.objects.treeOf(next)
	if err := errors.Join(fromErr, toErr, w.Capture(ctx, w.Folder(), Edit)); err != nil {
		return err
	}
	changes, err := w.checkedOutDiff(ctx, from, to)
	if err != nil {
		return err
	}
	theirs, err := w.objects.edit(from, changes)
	if err != nil {
		return err
	}
	merged, err := w.repo.mergeFrom(ctx, before, w.last.tree, theirs)
	if err != nil {
		return err
	}
	return w.arrive(ctx, merged, Steps)
}

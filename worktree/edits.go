package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// CatchUp takes in what the user has done since the last turn: commits on the
// session's branch or in its worktree, and files changed there by hand.
func (w *Worktree) CatchUp(ctx context.Context) error {
	if w.options.InPlace || w.first.commit == "" {
		return nil
	}
	if err := w.followBranch(ctx); err != nil || !w.mirror.ready() {
		return err
	}
	edits, err := w.changesInWorktree(ctx)
	if err != nil {
		return err
	}
	tree, err := w.objects.edit(w.last.tree, edits)
	if err != nil {
		return err
	}
	return w.moveTo(ctx, tree, Edit)
}

// Preview is [Worktree.CatchUp] for a session that is only looked at: the account then has the user's
// changes, but no checkpoint, ref or file does. It reports whether those changes have altered any file.
func (w *Worktree) Preview(ctx context.Context) (altered bool, err error) {
	if w.options.InPlace || w.first.commit == "" {
		return false, nil
	}
	changes := items{}
	if tip := w.repo.commit(ctx, w.branchRef()); tip != "" && tip != w.head.commit && (w.ahead(ctx, tip) || w.rewritten(ctx, tip)) {
		before := w.head
		if err := w.followCommit(ctx, tip); err != nil {
			return false, err
		}
		if changes, err = w.checkedOutDiff(ctx, before.tree, w.head.tree); err != nil {
			return false, err
		}
	}
	if w.mirror.ready() {
		edits, err := w.changesInWorktree(ctx)
		if err != nil {
			return false, err
		}
		maps.Copy(changes, edits)
	}
	tree, err := w.objects.edit(w.last.tree, changes)
	if err != nil {
		return false, err
	}
	altered = tree != w.last.tree
	w.last.tree = tree
	return altered, nil
}

// changesInWorktree follows the user's commits in the worktree, and returns the files that the user has changed there.
func (w *Worktree) changesInWorktree(ctx context.Context) (items, error) {
	if tip := w.mirror.head(ctx); w.ahead(ctx, tip) {
		if err := w.followCommit(ctx, tip); err != nil {
			return nil, err
		}
	}
	return w.edits(ctx)
}

// followCommit makes a commit the session's head in memory, and has the bases follow.
func (w *Worktree) followCommit(ctx context.Context, commit string, forwards ...fastForward) error {
	tip, err := w.objects.revision(commit)
	if err != nil {
		return err
	}
	moved, err := w.basesOf(ctx, commit, forwards...)
	if err != nil {
		return err
	}
	w.moveHead(tip, moved)
	return nil
}

func (w *Worktree) ahead(ctx context.Context, tip string) bool {
	return tip != "" && tip != w.head.commit && w.repo.descends(ctx, tip, w.head.commit)
}

// followBranch has the session and its branch agree, whichever has moved.
func (w *Worktree) followBranch(ctx context.Context) error {
	switch tip := w.repo.commit(ctx, w.branchRef()); {
	case tip == "" || tip == w.head.commit:
	case w.ahead(ctx, tip) || w.rewritten(ctx, tip):
		return w.adopt(ctx, tip, Edit)
	default:
		return w.moveBranch(ctx, w.repo.commit(ctx, w.ref("head")))
	}
	return nil
}

// rewritten reports whether the branch had all of the session's work before the user took it to tip.
func (w *Worktree) rewritten(ctx context.Context, tip string) bool {
	history, _ := w.repo.git.run(ctx, "rev-list", "--walk-reflogs", w.branchRef())
	if !strings.Contains(history, w.head.commit) {
		return false
	}
	_, err := w.basesOf(ctx, tip)
	return err == nil
}

// adopt makes a commit from elsewhere the session's head.
func (w *Worktree) adopt(ctx context.Context, commit string, reason Reason) error {
	tip, err := w.objects.revision(commit)
	if err != nil {
		return err
	}
	moved, err := w.basesOf(ctx, commit)
	if err != nil && !errors.Is(err, errUnrelated) {
		return err
	}
	changes, err := w.checkedOutDiff(ctx, w.head.tree, tip.tree)
	if err != nil {
		return err
	}
	if err := w.advance(ctx, changes, reason); err != nil {
		return err
	}
	w.moveHead(tip, moved)
	if err := w.setHead(ctx, tip); err != nil {
		return err
	}
	if w.mirror.ready() {
		w.showHead(ctx)
	}
	return nil
}

// checkedOutDiff returns the changes between the trees of two commits, as a checkout would write them.
func (w *Worktree) checkedOutDiff(ctx context.Context, from, to string) (items, error) {
	changes, err := w.objects.diff(from, to)
	if err != nil {
		return nil, err
	}
	converted, err := w.asCheckedOut(ctx, to, changes, nil)
	maps.Copy(changes, converted)
	return changes, err
}

// edits returns what the user has changed in the worktree, with the content stored.
func (w *Worktree) edits(ctx context.Context) (items, error) {
	written, err := w.objects.all(w.mirror.trees[0])
	if err != nil {
		return nil, err
	}
	pending, err := w.mirror.pending(w.last.tree)
	if err != nil {
		return nil, err
	}
	have, err := w.list(ctx, w.mirror.files(), slices.Concat(written.paths(), pending.paths()), written)
	if err != nil {
		return nil, err
	}
	edits := compare(written, have)
	maps.DeleteFunc(edits, func(path string, now item) bool { return w.knows(path, now, w.last.tree) })
	return w.fetch(ctx, w.mirror.files(), w.last.tree, edits)
}

// knows reports whether Berth put an item into the worktree, or has it in the tree also.
func (w *Worktree) knows(path string, now item, also string) bool {
	return slices.ContainsFunc(append([]string{also}, w.mirror.trees...), func(tree string) bool {
		i, err := w.objects.lookup(tree, path)
		return err == nil && (i.leaf() == now || i.mode == modeSubmodule)
	})
}

var errEdited = errors.New("a file was changed by hand")

// rescueEdits makes a checkpoint of the user's edits, if an update of the
// worktree to tree would overwrite one of them.
func (w *Worktree) rescueEdits(ctx context.Context, tree string) error {
	pending, err := w.mirror.pending(tree)
	if err != nil {
		return err
	}
	err = w.mirror.files().Fetch(ctx, pending.paths(), func(f change.File, _ io.Reader) error {
		if !w.knows(f.Path, w.extras.itemOf(f), tree) || inTheWay(w.mirror.dir, f.Path, pending) != "" {
			return errEdited
		}
		return nil
	})
	if !errors.Is(err, errEdited) {
		return err
	}
	edits, err := w.edits(ctx)
	if err != nil {
		return err
	}
	edited, err := w.objects.edit(w.last.tree, edits)
	if err != nil || edited == w.last.tree || edited == tree {
		return err
	}
	w.notify(fmt.Sprintf("files that you changed in the worktree were changed by the session too; "+
		"your version is the checkpoint marked %q in `berth show %s`", Edit, w.options.ID))
	return w.commit(edited, Edit)
}

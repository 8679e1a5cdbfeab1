package worktree

import (
	"context"
	"errors"
	"maps"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/land"
)

// Branch returns the session's branch, or nothing if there is none.
func (w *Worktree) Branch() string {
	if w.repo.Resolve(w.line.BranchRef()) == "" {
		return ""
	}
	return w.line.Branch()
}

// Publish commits what the last checkpoint has beyond the session's head, moves
// the branch there, and puts it all on the disk. A session that has changed
// nothing is left with no branch and no worktree. Word makes the message from the changed paths.
func (w *Worktree) Publish(ctx context.Context, word func(paths []string) string) error {
	if w.options.InPlace || w.timeline.first.Commit == "" {
		return w.objects.Sync()
	}
	before := w.line.Saved()
	head, err := w.timeline.commitResult(ctx, w.line.Head, word)
	if err != nil {
		return err
	}
	if err := w.objects.Sync(); err != nil {
		return err
	}
	if before != w.line.Start || head != w.line.Start || w.line.BasesUnsaved() {
		if err := w.line.Save(ctx, head); err != nil {
			return err
		}
		if err := w.branch.moveBranch(ctx, before.Commit); err != nil {
			return err
		}
	}
	if err := w.mirror.NoteCommandsOutput(); err != nil {
		return err
	}
	if w.line.Head == w.line.Start && !w.mirror.HoldsStrays() {
		return w.branch.dropMirror(ctx)
	}
	if w.options.Hidden {
		return nil
	}
	return w.branch.completeMirror(ctx)
}

// CommitAsItIs returns a commit of the last checkpoint's exact bytes, on no branch. It is for work that [Worktree.Publish] cannot commit.
func (w *Worktree) CommitAsItIs(message string) (string, error) {
	commit, err := w.repo.CommitAsUser(w.timeline.last.Tree, message, w.line.Head.Commit)
	return commit, errors.Join(err, w.objects.Sync())
}

// Landing returns the session's published work, to be brought into a checkout.
func (w *Worktree) Landing() *land.Work { return &land.Work{Line: w.line, Notify: w.notices.Say} }

// Committed reports whether a [Worktree.Publish] that failed has got as far as the session's head.
func (w *Worktree) Committed() bool {
	return w.timeline.isCleaned() && w.timeline.cleaned.to == w.line.Head.Tree
}

// Reveal writes the worktree that [Options.Hidden] has put off, once there is published work.
func (w *Worktree) Reveal(ctx context.Context) error {
	w.options.Hidden = false
	if w.line.Head == w.line.Start {
		return nil
	}
	return w.branch.completeMirror(ctx)
}

// CatchUp takes in what the user has done since the last turn: commits on the
// session's branch or in its worktree, and files changed there by hand.
func (w *Worktree) CatchUp(ctx context.Context) error {
	if w.options.InPlace || w.timeline.first.Commit == "" {
		return nil
	}
	if err := w.branch.followBranch(ctx); err != nil || !w.mirror.Ready() {
		return err
	}
	edits, err := w.branch.changesInWorktree(ctx)
	if err != nil {
		return err
	}
	tree, err := w.objects.EditTree(w.timeline.last.Tree, edits)
	if err != nil {
		return err
	}
	return w.timeline.moveTo(ctx, tree, Edit)
}

// Preview is [Worktree.CatchUp] for a session that is only looked at: the account then has the user's
// changes, but no checkpoint, ref or file does. It reports whether those changes have altered any file.
func (w *Worktree) Preview(ctx context.Context) (altered bool, err error) {
	if w.options.InPlace || w.timeline.first.Commit == "" {
		return false, nil
	}
	changes := git.Files{}
	if tip := w.repo.Resolve(w.line.BranchRef()); tip != "" && tip != w.line.Head.Commit && (w.line.IsAhead(ctx, tip) || w.branch.rewritten(ctx, tip)) {
		before := w.line.Head
		if err := w.line.Follow(ctx, tip); err != nil {
			return false, err
		}
		if changes, err = w.converter.CheckedOutDiff(ctx, before.Tree, w.line.Head.Tree); err != nil {
			return false, err
		}
	}
	if w.mirror.Ready() {
		edits, err := w.branch.changesInWorktree(ctx)
		if err != nil {
			return false, err
		}
		maps.Copy(changes, edits)
	}
	tree, err := w.objects.EditTree(w.timeline.last.Tree, changes)
	if err != nil {
		return false, err
	}
	altered = tree != w.timeline.last.Tree
	w.timeline.last.Tree = tree
	return altered, nil
}

package worktree

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/land"
)

// The errors of [Worktree.Rebase] for a base that would take something from the session.
var (
	ErrOtherHistory = errors.New("lacks the commit that the session's work sits on")
	ErrOwnWork      = errors.New("is on the session's own work")
	ErrInherited    = errors.New("conflicts with the unmerged work that the session was forked from")
)

// Rebased is what a rebase has brought into a session.
type Rebased struct {
	// Moved is false if the session was on that base already.
	Moved bool
	// Commits counts the user's new commits, and Files are the session's files that have changed.
	Commits int
	Files   []git.Changed
	// Ceded is the work that counts as the user's from now on, since the base has it.
	Ceded []git.Changed
	// Resolved are the paths whose conflicts have been resolved.
	Resolved []string
}

// Rebase puts the session's published work on top of a base from [FindBase], and makes a checkpoint. [Worktree.Publish] must follow.
// A fork stays on top of the unmerged work that it began with, which is rebased first.
// The work that the base has had already, as by the last merge, becomes the user's. The message is for work whose commits must become one.
// A conflict goes to resolve or, if that is nil, is a [git.ConflictError]. After that error, or one of resolve, nothing has changed.
// An undo to an earlier checkpoint goes back to the earlier base.
func (w *Worktree) Rebase(ctx context.Context, base Base, last land.Landing, message string, resolve git.Resolver) (Rebased, error) {
	line := w.line
	bases, err := w.syncedBases(base)
	if err != nil {
		return Rebased{}, err
	}
	committed, old := bases.Committed, line.Bases.Committed.Commit
	if !line.Succeeds(ctx, bases.Work, base.Branch, old) {
		if bases, err = w.withInherited(ctx, bases, base.Branch); err != nil {
			return Rebased{}, err
		}
	}
	onto := bases.Work
	if onto.Tree == line.Bases.Work.Tree && bases.Committed.Commit == old && bases.Synced == line.Bases.Synced {
		return Rebased{}, nil
	}
	if last.Head != "" && !w.repo.Descends(ctx, onto.Commit, last.Into) { // the merge was taken back, or went to another branch
		last.Head = ""
	}
	since := line.NewestIn(ctx, onto, last.Head)
	// Work that is only being looked at would count as merged, and so could be pruned.
	if since != line.Bases.Work.Commit && last.Head == "" && w.repo.Descends(ctx, onto.Commit, since) && IsSessionsWork(ctx, w.repo, since) {
		return Rebased{}, ErrOwnWork
	}
	rebased := Rebased{Moved: true}
	position, err := line.Replay(ctx, since, bases, message)
	resolves := errors.Is(err, git.ErrConflict) && resolve != nil
	if resolves {
		var tree string
		if tree, rebased.Resolved, err = w.resolveMerge(ctx, since, onto, line.Head, resolve); err == nil {
			position, err = line.ReplayResolved(ctx, since, bases, tree, message)
		}
	}
	if err != nil {
		return Rebased{}, err
	}
	if committed.Commit != "" {
		commits, err := w.repo.CommitsBetween(ctx, committed.Commit, []string{old, line.Head.Commit})
		if err != nil {
			return Rebased{}, err
		}
		rebased.Commits = len(commits)
	}
	if rebased.Files, err = w.repo.ChangedFiles(ctx, line.Head.Tree, position.Head.Tree); err != nil {
		return Rebased{}, err
	}
	var ceded lineage.Ceded
	if resolves && position.Head != onto { // if a resolution drops all of the work, the session must not pass for empty
		ceded, err = line.CedeUpTo(ctx, since)
	} else {
		ceded, err = line.Cede(ctx, since, position)
	}
	if err == nil && ceded.Base != "" {
		rebased.Ceded, err = w.repo.ChangedFiles(ctx, line.Bases.Work.Tree, ceded.Head.Tree)
	}
	if err != nil {
		return Rebased{}, err
	}
	changes, err := w.converter.CheckedOutDiff(ctx, line.Head.Tree, position.Head.Tree)
	if err != nil {
		return Rebased{}, err
	}
	tree, err := w.objects.EditTree(w.timeline.last.Tree, changes)
	if err = errors.Join(err, w.objects.Sync()); err != nil {
		return Rebased{}, err
	}
	return rebased, w.timeline.moveWithBases(ctx, tree, Sync, position)
}

// DropsUncommitted reports whether the session sits on uncommitted changes of the user's that a base lacks.
func (w *Worktree) DropsUncommitted(ctx context.Context, base Base) bool {
	bases := w.line.Bases
	tree, _ := w.objects.TreeOf(base.Commit) // a tree that cannot be read has none of them
	if bases.Work != bases.Committed {
		return !w.line.HoldsSince(ctx, tree, bases.Committed.Commit, bases.Work.Tree)
	}
	inherited, found := w.inheritance(ctx, base.Commit)
	return found && inherited.after != inherited.users && !w.line.HoldsSince(ctx, tree, inherited.users.Commit, inherited.after.Tree)
}

// syncedBases returns the bases of a session that has been synced onto a base.
func (w *Worktree) syncedBases(base Base) (bases lineage.Bases, err error) {
	if bases.Work, err = w.objects.Revision(base.Commit); err != nil {
		return bases, err
	}
	bases.Committed = bases.Work
	if base.Snapshot {
		bases.Synced = true
		bases.Committed, err = w.objects.FirstParent(base.Commit)
	}
	return bases, err
}

package worktree

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/land"
)

// The errors of [Worktree.Rebase] for a base that would take something from the session.
var (
	ErrOtherHistory = errors.New("lacks the commit that the session's work sits on")
	ErrOwnWork      = errors.New("is on the session's own work")
)

// Rebased is what a rebase has brought into a session.
type Rebased struct {
	// Moved is false if the session was on that base already.
	Moved bool
	// Commits counts the user's new commits, and Files are the session's files that have changed.
	Commits int
	Files   []git.Changed
}

// Rebase puts the session's published work on top of a base from [FindBase], and makes a checkpoint. [Worktree.Publish] must follow.
// The work that the base has had already, as by the last merge, becomes the user's. The message is for work whose commits must become one.
// After a [git.ConflictError], nothing has changed. An undo to an earlier checkpoint goes back to the earlier base.
func (w *Worktree) Rebase(ctx context.Context, base Base, last land.Landing, message string) (Rebased, error) {
	line := w.line
	onto, err := w.objects.Revision(base.Commit)
	if err != nil {
		return Rebased{}, err
	}
	committed := onto
	if base.Snapshot {
		committed, err = w.objects.FirstParent(onto.Commit)
	}
	old, oldErr := line.UsersCommit()
	if err := errors.Join(err, oldErr); err != nil {
		return Rebased{}, err
	}
	if onto == line.Bases.Work || onto.Tree == line.Bases.Work.Tree && committed.Commit == old {
		return Rebased{}, nil
	}
	if !line.Succeeds(ctx, onto, base.Branch, old) {
		return Rebased{}, fmt.Errorf("%w, %.12s", ErrOtherHistory, old)
	}
	if last.Head != "" && !w.repo.Descends(ctx, onto.Commit, last.Into) { // the merge was taken back, or went to another branch
		last.Head = ""
	}
	since := line.NewestIn(ctx, onto, last.Head)
	// Work that is only being looked at would count as merged, and so could be pruned.
	if since != line.Bases.Work.Commit && last.Head == "" && w.repo.Descends(ctx, onto.Commit, since) && IsSessionsWork(ctx, w.repo, since) {
		return Rebased{}, ErrOwnWork
	}
	position, err := line.Replay(ctx, since, onto, message)
	if err != nil {
		return Rebased{}, err
	}
	rebased := Rebased{Moved: true}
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

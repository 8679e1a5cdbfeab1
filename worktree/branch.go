package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
)

// A branch keeps a session's git branch and worktree in step with its head, and takes in what the user does to either.
type branch struct{ *timeline }

// moveBranch leaves the branch alone where moving it would disturb the user.
// The work is safe under the session's own ref, which diff and merge use.
func (b *branch) moveBranch(ctx context.Context, before string) error {
	if b.options.Branchless {
		return nil
	}
	name := b.line.Branch()
	obstacle, err := b.tryBranch(ctx, before)
	if err != nil {
		return fmt.Errorf("cannot move the branch %s: %w", name, err)
	}
	if obstacle != "" {
		b.notices.Say(fmt.Sprintf("the branch %s was not moved: %s. The newest work is commit %.12s, which `berth merge %s` brings in",
			name, obstacle, b.line.Head.Commit, b.options.ID))
	}
	return nil
}

// tryBranch moves the branch, or returns what the user has done that stands in the way.
func (b *branch) tryBranch(ctx context.Context, before string) (obstacle string, err error) {
	tip := b.repo.Resolve(b.line.BranchRef())
	if tip == b.line.Head.Commit || tip == "" && b.line.Head == b.line.Start {
		return "", nil
	}
	if tip != "" {
		if refs, err := b.repo.CheckedOutBranches(ctx); err != nil || slices.Contains(refs, b.line.BranchRef()) {
			return "it is checked out", err
		}
		if tip != before && !b.repo.Descends(ctx, b.line.Head.Commit, tip) && !b.isEarlierHead(ctx, tip) {
			return "it has commits that the session does not", nil
		}
	}
	b.repo.BreakLock(b.line.BranchRef())
	err = b.repo.Git.Run(ctx, "update-ref", "-m", "berth: session "+b.options.ID, b.line.BranchRef(), b.line.Head.Commit, tip)
	if err != nil && strings.Contains(err.Error(), "exists; cannot create") { // such as a branch named berth
		return err.Error(), nil
	}
	return "", err
}

// isEarlierHead reports whether a commit was the session's head before a rebase. A crash just after the rebase leaves the branch there.
func (b *branch) isEarlierHead(ctx context.Context, commit string) bool {
	earlier, _ := b.line.Earlier(ctx) // without them, the branch stays where it is
	return slices.ContainsFunc(earlier, func(p lineage.Position) bool { return p.Head.Commit == commit })
}

// followBranch has the session and its branch agree, whichever has moved.
func (b *branch) followBranch(ctx context.Context) error {
	switch tip := b.repo.Resolve(b.line.BranchRef()); {
	case tip == "" || tip == b.line.Head.Commit:
	case b.line.IsAhead(ctx, tip) || b.rewritten(ctx, tip):
		return b.adopt(ctx, tip, Edit)
	default:
		return b.moveBranch(ctx, b.line.Saved().Commit)
	}
	return nil
}

// rewritten reports whether the branch had all of the session's work before the user took it to tip.
func (b *branch) rewritten(ctx context.Context, tip string) bool {
	history, _ := b.repo.Git.Output(ctx, "rev-list", "--walk-reflogs", b.line.BranchRef())
	if !strings.Contains(history, b.line.Head.Commit) {
		return false
	}
	_, err := b.line.BasesOf(ctx, tip)
	return err == nil
}

// adopt makes a commit from elsewhere the session's head.
func (b *branch) adopt(ctx context.Context, commit string, reason Reason) error {
	tip, err := b.objects.Revision(commit)
	if err != nil {
		return err
	}
	moved, err := b.line.BasesOf(ctx, commit)
	if err != nil && !errors.Is(err, lineage.ErrUnrelated) {
		return err
	}
	changes, err := b.converter.CheckedOutDiff(ctx, b.line.Head.Tree, tip.Tree)
	if err != nil {
		return err
	}
	if err := b.advance(ctx, changes, reason); err != nil {
		return err
	}
	b.line.Bases = moved
	if err := b.line.Save(ctx, tip); err != nil {
		return err
	}
	if b.mirror.Ready() {
		b.showHead(ctx)
	}
	return nil
}

// changesInWorktree follows the user's commits in the worktree, and returns the files that the user has changed there.
func (b *branch) changesInWorktree(ctx context.Context) (git.Files, error) {
	before := b.line.Head
	if tip := b.mirror.Head(); b.line.IsAhead(ctx, tip) {
		if err := b.line.Follow(ctx, tip); err != nil {
			return nil, err
		}
	}
	edits, err := b.mirror.Edits(ctx, b.last.Tree)
	if err != nil {
		return nil, err
	}
	committed, err := b.view.HiddenChanges(before.Tree, b.line.Head.Tree)
	if err != nil {
		return nil, err
	}
	maps.Copy(committed, edits)
	return committed, nil
}

// completeMirror returns once the worktree has the last checkpoint and the session's head.
func (b *branch) completeMirror(ctx context.Context) error {
	visible, err := b.showOwnWork()
	if err != nil {
		return err
	}
	b.mirror.FillLater(visible, 0)
	if err := b.mirror.Wait(); err != nil {
		return err
	}
	if err := b.moveTo(ctx, b.last.Tree, Work); err != nil {
		return err
	}
	b.showHead(ctx)
	return nil
}

// showHead has git in the worktree show the user's own edits, and nothing else.
func (b *branch) showHead(ctx context.Context) {
	if err := b.mirror.SetHead(ctx, b.line.Head.Commit); err != nil {
		b.notices.Say("git in the session's worktree may show stale changes: " + err.Error())
	}
}

// dropMirror removes the worktree, unless the user has changed something there.
func (b *branch) dropMirror(ctx context.Context) error {
	b.mirror.Stop()
	if b.mirror.Ready() {
		if edits, err := b.mirror.Edits(ctx, b.last.Tree); err != nil || len(edits) > 0 {
			return err
		}
	}
	return b.mirror.Erase()
}

// takeBack makes a checkpoint of the changes that undo all since a checkpoint. It goes back to the bases that the files were made on,
// and to the last head on those. Otherwise an undo to before a rebase would revert the user's newer commits.
// Where no checkpoint has recorded the bases, the files tell which they are.
func (b *branch) takeBack(ctx context.Context, checkpoint string, changes git.Files) error {
	positions, err := b.line.PositionsAt(ctx, checkpoint, b.first.Commit, b.last.Commit)
	if err != nil {
		return err
	}
	tree, err := b.objects.EditTree(b.last.Tree, changes)
	if err != nil {
		return err
	}
	position := positions[0]
	switch {
	case len(positions) == 1:
	case b.view.IsSparse():
		tree, position, err = b.undoAcrossBases(ctx, tree, positions)
	default:
		position, err = b.nearestToFiles(ctx, positions, tree)
	}
	if err != nil {
		return err
	}
	return b.moveWithBases(ctx, tree, Undo, position)
}

// nearestToFiles is nearestOf for a tree of exact bytes.
func (b *branch) nearestToFiles(ctx context.Context, positions []lineage.Position, tree string) (lineage.Position, error) {
	trial := *b.timeline
	trial.last.Tree = tree
	cleaned, err := trial.cleanTree(ctx)
	if err != nil {
		return lineage.Position{}, err
	}
	return b.nearestOf(ctx, positions, cleaned)
}

// nearestOf returns the first of the positions whose base is most like a tree.
func (b *branch) nearestOf(ctx context.Context, positions []lineage.Position, tree string) (nearest lineage.Position, err error) {
	var least []int
	for _, position := range positions {
		distance, err := b.distance(ctx, position.Bases.Work.Tree, tree)
		if err != nil {
			return nearest, err
		}
		if least == nil || slices.Compare(distance, least) < 0 {
			least = distance
			nearest = position
		}
	}
	return nearest, nil
}

// distance counts the visible files and their lines that differ between two trees, and then the hidden files that do.
func (b *branch) distance(ctx context.Context, from, to string) ([]int, error) {
	hidden, err := b.view.HiddenChanges(from, to)
	if err != nil {
		return nil, err
	}
	if from, err = b.objects.EditTree(from, hidden); err != nil {
		return nil, err
	}
	changed, err := b.repo.ChangedFiles(ctx, from, to)
	visible := len(changed)
	for _, file := range changed {
		visible += file.Insertions + file.Deletions
	}
	return []int{visible, len(hidden)}, err
}

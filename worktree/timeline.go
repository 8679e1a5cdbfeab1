package worktree

import (
	"context"
	"fmt"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/notice"
	"github.com/berth/berth/worktree/internal/sparse"
	"github.com/berth/berth/worktree/internal/twins"
)

// A timeline is a session's checkpoints. It brings the worktree along as it adds one.
type timeline struct {
	*kit
	first, last git.Revision
	// exact is the tree that a child starts with, in place of its base's.
	exact string
	// lent says that the sandbox works in the session's folder, and not on a copy.
	lent bool
	// sandboxIndex is that of git in the sandbox, once there is a sandbox.
	sandboxIndex sparse.SandboxIndex
	// cleaned is the last tree of exact bytes that was made into a tree for a commit.
	cleaned  cleaning
	restorer *restorer
}

// A cleaning says that the tree from is stored as the tree to, while the session has these bases.
type cleaning struct {
	from, to string
	bases    lineage.Bases
}

// Begin makes checkpoint 0 of a session that has none: the base as a checkout
// would have it or, in place, the workspace as it is.
func (w *Worktree) Begin(ctx context.Context, workspace change.Files) error {
	t := w.timeline
	if t.first.Commit != "" {
		return nil
	}
	// The checkpoints lean on the base's files, which the ref keeps from `git gc`.
	if err := t.line.Save(ctx, t.line.Head); err != nil {
		return err
	}
	tree, err := t.startingTree(ctx, workspace)
	if err != nil {
		return err
	}
	t.last = t.line.Start
	if err := t.add(tree, Start, ""); err != nil {
		return err
	}
	t.first = t.last
	return nil
}

// Capture makes a checkpoint of the session's own folder, from a look at every file.
func (w *Worktree) Capture(ctx context.Context, folder change.Files, reason Reason) error {
	return w.timeline.capture(ctx, folder, reason)
}

func (t *timeline) capture(ctx context.Context, folder change.Files, reason Reason) error {
	keeper := t.sandboxKeeper()
	if reason == Edit {
		keeper = t.usersKeeper()
	}
	tree, err := t.revisit(ctx, folder, keeper, t.last.Tree)
	if err == nil && reason == Work {
		tree, err = t.restorer.restoreWork(ctx, folder, tree)
	}
	if err != nil || tree == t.last.Tree {
		return err
	}
	return t.moveTo(ctx, tree, reason)
}

func (t *timeline) startingTree(ctx context.Context, workspace change.Files) (string, error) {
	if err := t.chooseCone(); err != nil {
		return "", err
	}
	visible, err := t.view.Visible(t.line.Start.Tree)
	if err != nil {
		return "", err
	}
	files, err := t.repo.FetchFiles(ctx, visible)
	if err != nil {
		return "", err
	}
	if t.options.InPlace {
		// A submodule's files are the user's too, and must come back with an undo.
		removals := git.Files{}
		for path := range files.Filter(git.IsSubmodule) {
			removals[path] = git.Entry{}
		}
		plain, err := t.objects.EditTree(t.line.Start.Tree, removals)
		if err != nil {
			return "", err
		}
		return t.inspect(ctx, workspace, t.usersKeeper(), plain, files.Paths())
	}
	changes, err := t.prepareBase(ctx, files)
	if err != nil {
		return "", err
	}
	if t.exact != "" {
		return t.exact, nil
	}
	return t.objects.EditTree(t.line.Start.Tree, changes)
}

// advance makes a checkpoint with the changes, and brings the worktree to it.
func (t *timeline) advance(ctx context.Context, changes git.Files, reason Reason) error {
	if len(changes) == 0 {
		return nil
	}
	tree, err := t.objects.EditTree(t.last.Tree, changes)
	if err != nil {
		return err
	}
	return t.moveTo(ctx, tree, reason)
}

// moveTo makes a checkpoint of a tree, unless the last one has it, and brings the worktree to it.
func (t *timeline) moveTo(ctx context.Context, tree string, reason Reason) error {
	return t.moveWithBases(ctx, tree, reason, t.line.Position)
}

// moveWithBases is moveTo for a tree that belongs to another position of the session's. A move to other bases always gets a checkpoint.
func (t *timeline) moveWithBases(ctx context.Context, tree string, reason Reason, position lineage.Position) error {
	visible, err := t.view.Visible(tree)
	if err != nil {
		return err
	}
	follows := t.mirror.ReadySoon()
	if follows && !t.lent {
		if err := t.rescueEdits(ctx, tree, visible); err != nil {
			return err
		}
	}
	if note := t.line.MoveNote(position); tree != t.last.Tree || note != "" {
		if err := t.add(tree, reason, note); err != nil {
			return err
		}
	}
	t.line.Position = position
	switch {
	case !follows:
		return nil
	case t.lent: // the files are there already
		return t.mirror.Mark(visible)
	}
	return t.mirror.Update(ctx, visible)
}

// add stores a tree as the next checkpoint, whose message ends with the note.
func (t *timeline) add(tree string, reason Reason, note string) error {
	checkpoint := Checkpoint{Reason: reason}
	if reason != Start {
		changes, err := t.objects.Diff(t.last.Tree, tree)
		if err != nil {
			return err
		}
		checkpoint.Paths = changes.Paths()
	}
	// Files may have come with a commit that the user later drops, and that git then prunes.
	err := t.objects.Import(t.objects, tree, t.last.Tree)
	if err != nil {
		return err
	}
	if checkpoint.Commit, err = t.objects.CommitAsBerth(tree, "Checkpoint: "+string(reason)+note, t.last.Commit); err != nil {
		return err
	}
	if err := t.view.Save(); err != nil {
		return err
	}
	if err := t.options.Save(checkpoint); err != nil {
		return err
	}
	t.last = git.Revision{Commit: checkpoint.Commit, Tree: tree}
	if reason == Start {
		return nil // Fill reports on its twins
	}
	return t.reportTwins(false)
}

// rescueEdits makes a checkpoint of the user's edits, if an update of the
// worktree to the visible files of tree would overwrite one of them.
func (t *timeline) rescueEdits(ctx context.Context, tree, visible string) error {
	if overwrites, err := t.mirror.WouldOverwrite(ctx, visible); err != nil || !overwrites {
		return err
	}
	edits, err := t.mirror.Edits(ctx, t.last.Tree)
	if err != nil {
		return err
	}
	edited, err := t.objects.EditTree(t.last.Tree, edits)
	if err != nil || edited == t.last.Tree || edited == tree {
		return err
	}
	t.notices.Say(fmt.Sprintf("files that you changed in the worktree were changed by the session too; "+
		"your version is the checkpoint marked %q in `berth show %s`", Edit, t.options.ID))
	return t.add(edited, Edit, "")
}

// reportTwins tells the user of the clashes in the last checkpoint, if a disk has no room for them.
// sandboxFolds says that the sandbox's disk is known to have none.
func (t *timeline) reportTwins(sandboxFolds bool) error {
	visible, err := t.view.Visible(t.last.Tree)
	if err != nil {
		return err
	}
	found, err := t.twins.In(visible)
	if err != nil || len(found.Clashes) == 0 {
		return err
	}
	first := found.Clashes[0]
	if !sandboxFolds && !t.repo.IgnoresCase() && !twins.TakesForOne(t.options.StateDir, first[0], first[1]) {
		return nil
	}
	more := ""
	if len(found.Clashes) > 1 {
		more = fmt.Sprintf(" (%d such clashes in all)", len(found.Clashes))
	}
	t.notices.Say(fmt.Sprintf("%s and %s are one name on a disk that ignores case or Unicode form%s; "+
		"a folder there shows only one of them, and the other is kept as it is", notice.Path(first[0]), notice.Path(first[1]), more))
	return nil
}

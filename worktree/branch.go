package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// BranchName returns the name of a session's branch.
func BranchName(id string) string { return "berth/" + id }

func (w *Worktree) branchRef() string { return "refs/heads/" + BranchName(w.options.ID) }

// Branch returns the session's branch, or nothing if there is none.
func (w *Worktree) Branch(ctx context.Context) string {
	if w.repo.commit(ctx, w.branchRef()) == "" {
		return ""
	}
	return BranchName(w.options.ID)
}

// Publish commits what the last checkpoint has beyond the session's head, moves
// the branch there, and puts it all on the disk. A session that has changed
// nothing is left with no branch and no worktree.
func (w *Worktree) Publish(ctx context.Context, message string) error {
	if w.options.InPlace || w.first.commit == "" {
		return w.objects.sync()
	}
	_, tree, err := w.result(ctx)
	if err != nil {
		return err
	}
	head, before := w.head, w.repo.commit(ctx, w.ref("head"))
	if tree != head.tree {
		head.tree = tree
		if head.commit, err = w.repo.userCommit(tree, message, head.commit); err != nil {
			return err
		}
	}
	if err := w.objects.sync(); err != nil {
		return err
	}
	if before != "" || head != w.base {
		if err := w.setHead(ctx, head); err != nil {
			return err
		}
		if err := w.moveBranch(ctx, before); err != nil {
			return err
		}
	}
	if err := w.noteCommandsOutput(); err != nil {
		return err
	}
	if w.head == w.base && !w.holdsStrays() {
		return w.dropMirror(ctx)
	}
	if w.options.Hidden {
		return nil
	}
	return w.completeMirror(ctx)
}

// Committed reports whether a [Worktree.Publish] that failed has got as far as the session's head.
func (w *Worktree) Committed() bool {
	return w.cleaned.from == w.last.tree && w.cleaned.to == w.head.tree
}

// Reveal writes the worktree that [Options.Hidden] has put off, once there is published work.
func (w *Worktree) Reveal(ctx context.Context) error {
	if w.options.Hidden = false; w.head == w.base {
		return nil
	}
	return w.completeMirror(ctx)
}

// setHead stores the session's head, and its bases if they have moved.
func (w *Worktree) setHead(ctx context.Context, head revision) (err error) {
	if w.bases == w.saved.bases {
		err = w.setRef("head", head.commit)
	} else {
		err = w.saveRebase(ctx, head)
	}
	if err != nil {
		return err
	}
	w.head = head
	w.saved.head = head
	w.saved.bases = w.bases
	return nil
}

// moveBranch leaves the branch alone where moving it would disturb the user.
// The work is safe under the session's own ref, which diff and merge use.
func (w *Worktree) moveBranch(ctx context.Context, before string) error {
	name := BranchName(w.options.ID)
	obstacle, err := w.tryBranch(ctx, before)
	if err != nil {
		return fmt.Errorf("cannot move the branch %s: %w", name, err)
	}
	if obstacle != "" {
		w.notify(fmt.Sprintf("the branch %s was not moved: %s. The newest work is commit %.12s, which `berth merge %s` brings in",
			name, obstacle, w.head.commit, w.options.ID))
	}
	return nil
}

// tryBranch moves the branch, or returns what the user has done that stands in the way.
func (w *Worktree) tryBranch(ctx context.Context, before string) (obstacle string, err error) {
	tip := w.repo.commit(ctx, w.branchRef())
	if tip == w.head.commit || tip == "" && w.head == w.base {
		return "", nil
	}
	if tip != "" {
		if refs, err := w.repo.checkedOutBranches(ctx); err != nil || slices.Contains(refs, w.branchRef()) {
			return "it is checked out", err
		}
		if tip != before && !w.repo.descends(ctx, w.head.commit, tip) {
			return "it has commits that the session does not", nil
		}
	}
	w.breakLock(w.branchRef())
	err = w.repo.git.do(ctx, "update-ref", "-m", "berth: session "+w.options.ID, w.branchRef(), w.head.commit, tip)
	if err != nil && strings.Contains(err.Error(), "exists; cannot create") { // such as a branch named berth
		return err.Error(), nil
	}
	return "", err
}

// checkedOutBranches returns the refs that the repository's worktrees are on.
func (r *Repo) checkedOutBranches(ctx context.Context) (refs []string, err error) {
	unlock, err := r.lockWorktrees()
	if err != nil {
		return nil, err
	}
	defer unlock()
	lines, err := r.git.list(ctx, "worktree", "list", "--porcelain", "-z")
	for _, line := range lines {
		if ref, ok := strings.CutPrefix(line, "branch "); ok {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

// completeMirror returns once the worktree has the last checkpoint and the session's head.
func (w *Worktree) completeMirror(ctx context.Context) error {
	w.mirror.fillLater(w.last.tree)
	if err := w.mirror.wait(); err != nil {
		return err
	}
	if err := w.moveTo(ctx, w.last.tree, Work); err != nil {
		return err
	}
	w.showHead(ctx)
	return nil
}

// showHead has git in the worktree show the user's own edits, and nothing else.
func (w *Worktree) showHead(ctx context.Context) {
	if err := w.mirror.setHead(ctx, w.head.commit); err != nil {
		w.notify("git in the session's worktree may show stale changes: " + err.Error())
	}
}

// dropMirror removes the worktree, unless the user has changed something there.
func (w *Worktree) dropMirror(ctx context.Context) error {
	w.mirror.stop()
	if w.mirror.ready() {
		if edits, err := w.edits(ctx); err != nil || len(edits) > 0 {
			return err
		}
	}
	return w.mirror.erase()
}

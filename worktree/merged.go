package worktree

import (
	"context"
	"strings"
)

// Merged reports whether the session's work is on one of the user's branches,
// as its own commits or squashed, or amounts to nothing.
func (w *Worktree) Merged(ctx context.Context, census *Census, last Landing) bool {
	if w.head.tree == w.bases.work.tree {
		return true
	}
	if last.Head != w.head.commit {
		return census.isOnBranch(ctx, w.head.commit) || w.squashed(ctx, census)
	}
	if census.isOnBranch(ctx, last.Into) {
		return true
	}
	// A detached HEAD counts only after a merge: otherwise the user may just be having a look.
	if w.repo.descends(ctx, "HEAD", last.Into) && !census.mayBeCheckedOut(ctx, w.branchRef()) {
		return true
	}
	return w.squashed(ctx, census)
}

// squashed reports whether a merge would add nothing to some commit on the
// user's branches. Their tips are not enough: they may have changed the same lines since.
func (w *Worktree) squashed(ctx context.Context, census *Census) bool {
	const most = 50
	changes, err := w.objects.diff(w.bases.work.tree, w.head.tree)
	if err != nil {
		return false
	}
	args := []string{"rev-list", "--reverse", "--stdin", "^" + w.bases.work.commit, "--"}
	paths := changes.paths()
	output, _ := w.repo.git.input(strings.Join(census.tips, "\n")).with("GIT_LITERAL_PATHSPECS=1").run(ctx, append(args, paths[:min(len(paths), most)]...)...)
	commits := strings.Fields(output)
	for _, commit := range commits[:min(len(commits), most)] {
		if tree, err := w.objects.treeOf(commit); err == nil && w.holds(ctx, tree, w.head) {
			return true
		}
	}
	return false
}

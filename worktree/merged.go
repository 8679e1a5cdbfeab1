package worktree

import (
	"context"
	"strings"
)

// Merged reports whether the session's work is on one of the user's branches,
// as its own commits or squashed, or amounts to nothing.
func (w *Worktree) Merged(ctx context.Context, last Landing) bool {
	if w.head.tree == w.bases.work.tree {
		return true
	}
	work := w.head.commit
	if last.Head == work {
		work = last.Into
		// A detached HEAD counts only here: otherwise the user may just be having a look.
		if w.repo.descends(ctx, "HEAD", work) && !w.mayBeCheckedOut(ctx) {
			return true
		}
	}
	holders, _ := w.repo.git.run(ctx, "for-each-ref", "--contains", work, "--format=%(refname)", "refs/heads")
	for ref := range strings.FieldsSeq(holders) {
		if !strings.HasPrefix(ref, "refs/heads/berth/") {
			return true
		}
	}
	return w.squashed(ctx)
}

// squashed reports whether a merge would add nothing to some commit on the
// user's branches. Their tips are not enough: they may have changed the same lines since.
func (w *Worktree) squashed(ctx context.Context) bool {
	const most = 50
	changes, err := w.objects.diff(w.bases.work.tree, w.head.tree)
	if err != nil {
		return false
	}
	args := []string{"rev-list", "--reverse", "--exclude=berth/*", "--branches", "^" + w.bases.work.commit, "--"}
	paths := changes.paths()
	output, _ := w.repo.git.with("GIT_LITERAL_PATHSPECS=1").run(ctx, append(args, paths[:min(len(paths), most)]...)...)
	commits := strings.Fields(output)
	for _, commit := range commits[:min(len(commits), most)] {
		if tree, err := w.objects.treeOf(commit); err == nil && w.holds(ctx, tree, w.head) {
			return true
		}
	}
	return false
}

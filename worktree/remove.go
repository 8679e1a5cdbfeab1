package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Remove deletes the session's worktree, branch and checkpoints. A branch that
// is checked out, or has commits that the session does not, stays. The census may be nil.
// It first puts right a killed merge, which without the session nobody might run again.
func (w *Worktree) Remove(ctx context.Context, census *Census) (err error) {
	if !w.options.Hidden {
		w.repo.recoverCheckouts(ctx, w.notify)
	}
	if w.mirror != nil {
		w.mirror.stop()
		if err := w.mirror.erase(); err != nil {
			return err
		}
	}
	w.breakLocks()
	if census == nil || w.bases.work != w.base { // a rebase may have added refs since
		if census, err = w.repo.censusOf(ctx, w.ref("")); err != nil {
			return err
		}
	}
	refs := slices.Concat(census.refs[w.options.ID], []string{w.ref("checkpoint"), w.ref("head"), w.ref("landed")})
	slices.Sort(refs)
	var orders strings.Builder
	for _, ref := range slices.Compact(refs) {
		fmt.Fprintf(&orders, "delete %s\n", ref)
	}
	switch tip := w.repo.commit(ctx, w.branchRef()); {
	case tip == "":
	case census.mayBeCheckedOut(ctx, w.branchRef()), !w.repo.descends(ctx, w.head.commit, tip):
		w.notify(fmt.Sprintf("the branch %s stays, since you have checked it out or changed it", BranchName(w.options.ID)))
	default:
		fmt.Fprintf(&orders, "delete %s %s\n", w.branchRef(), tip)
	}
	// Every deletion locks packed-refs, which another session may be doing too.
	return w.repo.git.input(orders.String()).set("core.packedRefsTimeout=10000").do(ctx, "update-ref", "--stdin")
}

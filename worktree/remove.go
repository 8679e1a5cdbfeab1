package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/land"
)

// Remove deletes the session's worktree, branch and refs. A branch that
// is checked out, or has commits that the session does not, stays. The census may be nil.
// It first puts right a killed merge, which without the session nobody might run again.
func (w *Worktree) Remove(ctx context.Context, census *Census) (err error) {
	if !w.options.Hidden && (census == nil || !census.recovered) {
		land.Recover(ctx, w.repo, w.notices.Say)
		if census != nil {
			census.recovered = true
		}
	}
	if w.mirror != nil {
		w.mirror.Stop()
		if err := w.mirror.Erase(); err != nil {
			return err
		}
	}
	w.line.BreakLocks()
	if census == nil || w.line.Bases.Work != w.line.Start || w.line.Bases.Synced { // a rebase may have added refs since
		if census, err = censusOf(ctx, w.repo, w.line.Ref("")); err != nil {
			return err
		}
	}
	refs := slices.Concat(census.refs[w.options.ID], w.line.UsualRefs())
	slices.Sort(refs)
	var orders strings.Builder
	for _, ref := range slices.Compact(refs) {
		fmt.Fprintf(&orders, "delete %s\n", ref)
	}
	switch tip := w.repo.Resolve(w.line.BranchRef()); {
	case tip == "":
	case census.mayBeCheckedOut(ctx, w.repo, w.line.BranchRef()), !w.repo.Descends(ctx, w.line.Head.Commit, tip):
		w.notices.Say(fmt.Sprintf("the branch %s stays, since you have checked it out or changed it", w.line.Branch()))
	default:
		fmt.Fprintf(&orders, "delete %s %s\n", w.line.BranchRef(), tip)
	}
	// Every deletion locks packed-refs, which another session may be doing too.
	return w.repo.Git.WithInput(orders.String()).WithConfig("core.packedRefsTimeout=10000").Run(ctx, "update-ref", "--stdin")
}

// UsersFiles returns the files and folders in the worktree that the user has put there, and that no checkpoint has.
func (w *Worktree) UsersFiles() []string { return w.mirror.UsersFiles() }

// Merged reports whether the session's work is on one of the user's branches,
// as its own commits or squashed, or amounts to nothing.
func (w *Worktree) Merged(ctx context.Context, census *Census, last land.Landing) bool {
	base := w.line.Bases.Work
	if w.line.Head.Tree == base.Tree {
		return true
	}
	if last.Head != w.line.Head.Commit {
		return census.isOnBranch(ctx, w.repo, w.line.Head.Commit) || w.squashed(ctx, census, base, w.line.Head)
	}
	if census.isOnBranch(ctx, w.repo, last.Into) {
		return true
	}
	// A detached HEAD counts only after a merge: otherwise the user may just be having a look.
	if w.repo.Descends(ctx, "HEAD", last.Into) && !census.mayBeCheckedOut(ctx, w.repo, w.line.BranchRef()) {
		return true
	}
	return w.squashed(ctx, census, base, w.line.Head)
}

// Dropped returns work that has come to count as the user's, as by a sync, and that none of the user's branches has.
// Each is a range of commits for `git diff`. The census may be nil.
func (w *Worktree) Dropped(ctx context.Context, census *Census) (ranges []string, err error) {
	all, err := w.line.AllCeded(ctx)
	if err == nil && len(all) > 0 && census == nil {
		census, err = TakeCensus(ctx, w.repo)
	}
	if err != nil {
		return nil, err
	}
	for _, ceded := range all {
		base, err := w.objects.Revision(ceded.Base)
		if err != nil {
			return nil, err
		}
		if !census.isOnBranch(ctx, w.repo, ceded.Head.Commit) && !w.squashed(ctx, census, base, ceded.Head) {
			ranges = append(ranges, fmt.Sprintf("%.12s..%.12s", base.Commit, ceded.Head.Commit))
		}
	}
	slices.Sort(ranges)
	return slices.Compact(ranges), nil
}

// squashed reports whether the work from base to head would add nothing to some commit on the
// user's branches. Their tips are not enough: they may have changed the same lines since.
func (w *Worktree) squashed(ctx context.Context, census *Census, base, head git.Revision) bool {
	const most = 50
	changes, err := w.objects.Diff(base.Tree, head.Tree)
	if err != nil {
		return false
	}
	args := []string{"rev-list", "--reverse", "--stdin", "^" + base.Commit, "--"}
	paths := changes.Paths()
	output, _ := w.repo.Git.WithInput(strings.Join(census.tips, "\n")).WithEnv("GIT_LITERAL_PATHSPECS=1").Output(ctx, append(args, paths[:min(len(paths), most)]...)...)
	commits := strings.Fields(output)
	for _, commit := range commits[:min(len(commits), most)] {
		if tree, err := w.objects.TreeOf(commit); err == nil && w.line.HoldsSince(ctx, tree, base.Commit, head.Tree) {
			return true
		}
	}
	return false
}

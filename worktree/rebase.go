package worktree

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// bases are the commits that a session's work counts from. They begin at the
// session's base, and follow when the session is rebased onto other commits of the user's.
type bases struct {
	// work is the commit that the session's own commits sit on.
	work revision
	// committed is the commit below work, where work holds the user's uncommitted changes. Otherwise it is work.
	committed revision
}

// The refs that hold bases which have moved. Each ref below refEarlier is named
// after bases that the session has left, and points at the head that it had on them.
const (
	refWorkBase      = "base"
	refCommittedBase = "committed-base"
	refEarlier       = "earlier/"
)

// notUsers ends a rev-list that leaves out all history of the user's. The branches of sessions are not that.
var notUsers = []string{"--not", "--exclude=berth/*", "--branches", "--exclude=*/berth/*", "--remotes", "--tags"}

// errUnrelated is for commits that rewrite or drop the history that the session began with.
var errUnrelated = errors.New("they do not descend from the session's base")

func (w *Worktree) loadBases(ctx context.Context) (b bases, err error) {
	if w.options.First != "" && w.objects.exists(w.ref(refWorkBase)) {
		return w.basesAt(w.repo.commit(ctx, w.ref(refWorkBase)), w.repo.commit(ctx, w.ref(refCommittedBase)))
	}
	return w.firstBases()
}

// firstBases returns the bases that the session began on.
func (w *Worktree) firstBases() (b bases, err error) {
	b = bases{work: w.base, committed: w.base}
	if w.options.Base.Snapshot {
		b.committed, err = w.objects.firstParent(w.base.commit)
	}
	return b, err
}

func (w *Worktree) basesAt(work, committed string) (b bases, err error) {
	if b.work, err = w.objects.revision(work); err != nil {
		return b, err
	}
	b.committed, err = w.objects.revision(committed)
	return b, err
}

// saveRebase stores a head together with the bases that it has moved to, and keeps the earlier ones for an undo.
func (w *Worktree) saveRebase(ctx context.Context, head revision) error {
	earlier := refEarlier + w.saved.bases.work.commit + "-" + w.saved.bases.committed.commit
	var orders strings.Builder
	for name, commit := range map[string]string{
		"head": head.commit, refWorkBase: w.bases.work.commit, refCommittedBase: w.bases.committed.commit, earlier: w.saved.head.commit,
	} {
		w.breakLock(w.ref(name))
		if commit == "" {
			fmt.Fprintf(&orders, "delete %s\n", w.ref(name))
		} else {
			fmt.Fprintf(&orders, "update %s %s\n", w.ref(name), commit)
		}
	}
	if err := w.objects.sync(); err != nil {
		return err
	}
	return w.repo.git.input(orders.String()).do(ctx, "update-ref", "--stdin")
}

// moveHead makes tip the session's head in memory, on the given bases.
func (w *Worktree) moveHead(tip revision, b bases) {
	if b != w.bases {
		w.cleaned.to = ""
	}
	w.head = tip
	w.bases = b
}

// cameWithRebase reports whether a file is the very blob of a base that has moved, and so needs no filter.
func (w *Worktree) cameWithRebase(path string, file item) bool {
	if w.bases.work == w.base {
		return false
	}
	theirs, err := w.objects.lookup(w.bases.work.tree, path)
	return err == nil && theirs == file
}

// basesOf returns the bases that the session would have with tip as its head.
//
// The user's commits that tip has been put on top of are no part of the work.
// Nor are those that it has merged from the branch that the session began on.
// Any other branch that it has merged is work, since that may have been the task.
// A merge that was a fast-forward looks like a rebase, unless it is among forwards.
func (w *Worktree) basesOf(ctx context.Context, tip string, forwards ...fastForward) (bases, error) {
	b := w.bases
	below, err := w.usersCommitBelow(ctx, tip, forwards)
	if err != nil {
		return b, err
	}
	switch {
	case below != "" && !w.repo.descends(ctx, w.head.commit, below):
		if b, err = w.moveBases(ctx, b, tip, below); err != nil {
			return b, err
		}
	case !w.contains(ctx, tip, b.work):
		return w.basesFurtherDown(ctx, tip)
	}
	merges, err := w.repo.git.run(ctx, "rev-list", "--merges", "--max-count=1", tip, "^"+w.head.commit, "^"+b.work.commit)
	if err != nil || merges == "" {
		return b, err
	}
	for _, branch := range w.startBranches(ctx) {
		shared, _ := w.repo.git.query(ctx, "merge-base", tip, branch) // they may share nothing
		if shared != "" && !w.repo.descends(ctx, w.head.commit, shared) && !w.repo.descends(ctx, b.work.commit, shared) {
			if b, err = w.moveBases(ctx, b, tip, shared); err != nil {
				return b, err
			}
		}
	}
	return b, nil
}

// contains reports whether tip has a base in its history. A base that Berth has merged together counts by its parts.
func (w *Worktree) contains(ctx context.Context, tip string, base revision) bool {
	if base == w.base {
		return w.repo.descends(ctx, tip, base.commit)
	}
	lacking, err := w.repo.git.query(ctx, "rev-list", "--no-merges", "--max-count=1", base.commit, "^"+tip)
	return err == nil && lacking == ""
}

// startBranches returns the tips of the branch that the session began on, and of its upstream.
func (w *Worktree) startBranches(ctx context.Context) (tips []string) {
	branch := w.options.Base.Branch
	if branch == "" { // it began on none
		branch, _ = w.repo.git.query(ctx, "symbolic-ref", "--quiet", "HEAD")
	}
	if branch == "" || branch == w.branchRef() {
		return nil
	}
	for _, name := range []string{branch, strings.TrimPrefix(branch, "refs/heads/") + "@{upstream}"} {
		if tip := w.repo.commit(ctx, name); tip != "" {
			tips = append(tips, tip)
		}
	}
	return tips
}

// usersCommitBelow follows tip's first parents to the newest commit that is the
// user's, and returns nothing if it reaches the history of the session's base first.
func (w *Worktree) usersCommitBelow(ctx context.Context, tip string, forwards []fastForward) (string, error) {
	output, err := w.repo.git.run(ctx, "rev-list", "--first-parent", "--reverse", tip, "^"+w.bases.work.commit)
	if err != nil {
		return "", err
	}
	line := strings.Fields(output)
	output, err = w.repo.git.run(ctx, slices.Concat([]string{"rev-list", tip, "^" + w.bases.work.commit}, notUsers)...)
	if err != nil || len(line) == 0 || strings.Contains(output, line[0]) {
		return "", err
	}
	own, err := w.copiesOfOwnCommits(ctx, tip)
	if err != nil {
		return "", err
	}
	merged, err := w.mergedCommits(ctx, forwards)
	if err != nil {
		return "", err
	}
	for _, id := range append(strings.Fields(output), merged...) {
		own[id] = true
	}
	if oldest := slices.IndexFunc(line, func(id string) bool { return own[id] }); oldest >= 0 {
		line = line[:oldest]
	}
	if len(line) == 0 {
		return "", nil
	}
	return line[len(line)-1], nil
}

// A fastForward is a merge that has only moved HEAD, from one commit to another.
type fastForward struct{ from, to string }

// fastForwardEntry is a line of a reflog's file that tells of a fastForward.
var fastForwardEntry = regexp.MustCompile(`(?m)^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) .*\t(?:merge|pull).*: Fast-forward`)

// fastForwardsIn returns the newest merges in a sandbox that were fast-forwards.
func fastForwardsIn(ctx context.Context, sandbox Sandbox) (forwards []fastForward) {
	const most = 100
	entries := fastForwardEntry.FindAllStringSubmatch(ask(ctx, sandbox, "cat .git/logs/HEAD"), -1)
	for _, entry := range entries[max(0, len(entries)-most):] {
		forwards = append(forwards, fastForward{from: entry[1], to: entry[2]})
	}
	return forwards
}

// mergedCommits returns the commits that fast-forwards have brought in, less those of the branch that the session began on.
func (w *Worktree) mergedCommits(ctx context.Context, forwards []fastForward) (merged []string, err error) {
	for _, forward := range forwards {
		ids, err := w.repo.commitsBetween(ctx, forward.to, append(w.startBranches(ctx), forward.from), "--ignore-missing")
		if err != nil {
			return nil, err
		}
		merged = append(merged, ids...)
	}
	return merged, nil
}

// copiesOfOwnCommits finds the session's commits in tip's history, also after a
// rebase, unless they have landed. A backup branch or a tag does not make them the user's.
func (w *Worktree) copiesOfOwnCommits(ctx context.Context, tip string) (map[string]bool, error) {
	// A rebase keeps the author, the author's date and the subject.
	log := []string{"rev-list", "--no-commit-header", "--format=%H %ae %at %s", "^" + w.bases.work.commit}
	own, err := w.repo.git.run(ctx, append(log, w.head.commit)...)
	if err != nil {
		return nil, err
	}
	signatures := map[string]bool{}
	for line := range strings.SplitSeq(own, "\n") {
		_, signature, _ := strings.Cut(line, " ")
		signatures[signature] = true
	}
	unlanded, err := w.repo.git.run(ctx, slices.Concat(log, []string{tip, "--not"}, w.startBranches(ctx))...)
	copies := map[string]bool{}
	for line := range strings.SplitSeq(unlanded, "\n") {
		if id, signature, _ := strings.Cut(line, " "); signatures[signature] {
			copies[id] = true
		}
	}
	return copies, err
}

// moveBases returns the bases after tip has taken in the user's commit onto.
func (w *Worktree) moveBases(ctx context.Context, old bases, tip, onto string) (moved bases, err error) {
	target, err := w.objects.revision(onto)
	if err != nil {
		return old, err
	}
	if moved.work, err = w.moveBase(ctx, old.work, tip, target); err != nil {
		return old, err
	}
	moved.committed = moved.work
	if old.committed != old.work && moved.work != target {
		moved.committed, err = w.moveBase(ctx, old.committed, tip, target)
	}
	return moved, err
}

// moveBase returns the commit that has both an old base's changes and the user's commit onto.
// If tip has dropped or altered those changes, it returns onto: what is left of them is then work, and shown as that.
func (w *Worktree) moveBase(ctx context.Context, old revision, tip string, onto revision) (revision, error) {
	if old.commit == "" || w.repo.descends(ctx, onto.commit, old.commit) {
		return onto, nil
	}
	tree, err := w.repo.mergeTrees(ctx, onto.commit, old.commit)
	if errors.Is(err, ErrConflict) || tree == onto.tree {
		return onto, nil
	}
	if err != nil {
		return old, err
	}
	if w.contains(ctx, tip, old) { // it has merged
		both, err := w.repo.userCommit(tree, "Merge the bases of "+w.options.ID, old.commit, onto.commit)
		return revision{both, tree}, err
	}
	commits, err := w.repo.git.run(ctx, "rev-list", "--first-parent", "--reverse", "--no-commit-header", "--format=%H %T", tip, "^"+onto.commit)
	for line := range strings.SplitSeq(commits, "\n") {
		if id, rebased := strings.CutSuffix(line, " "+tree); rebased {
			return revision{id, tree}, nil
		}
	}
	return onto, err
}

// basesFurtherDown is for a tip that lacks the session's base, as after a rebase that was taken back.
func (w *Worktree) basesFurtherDown(ctx context.Context, tip string) (bases, error) {
	shared, _ := w.repo.git.query(ctx, "merge-base", tip, w.bases.work.commit) // they may share nothing
	if !w.repo.descends(ctx, tip, w.base.commit) {
		return w.basesOnOtherBranch(ctx, tip, shared)
	}
	first, err := w.firstBases()
	if err != nil || shared == "" || w.repo.descends(ctx, w.base.commit, shared) {
		return first, err
	}
	return w.moveBases(ctx, first, tip, shared)
}

// basesOnOtherBranch accepts only what `git rebase --onto` another branch of the user's gives, where
// shared is that branch's tip. An agent that amends or resets the user's commits has not moved the base.
func (w *Worktree) basesOnOtherBranch(ctx context.Context, tip, shared string) (bases, error) {
	if shared == "" || slices.Contains(w.startBranches(ctx), shared) {
		return w.bases, errUnrelated
	}
	branches, err := w.repo.git.run(ctx, "for-each-ref", "--points-at", shared, "--format=%(refname)", "refs/heads")
	if err != nil {
		return w.bases, err
	}
	if !slices.ContainsFunc(strings.Fields(branches), isUsersBranch) {
		return w.bases, errUnrelated
	}
	b, err := w.basesAt(shared, shared)
	if err != nil {
		return w.bases, err
	}
	dropped, err := w.objects.diff(b.work.tree, w.bases.work.tree)
	if err != nil {
		return w.bases, err
	}
	tree, err := w.objects.treeOf(tip)
	if err != nil {
		return w.bases, err
	}
	kept, err := w.objects.diff(b.work.tree, tree)
	if err != nil {
		return w.bases, err
	}
	for path, i := range dropped {
		if now, changed := kept[path]; changed && now == i {
			return w.bases, errUnrelated
		}
	}
	return b, nil
}

func isUsersBranch(ref string) bool { return !strings.HasPrefix(ref, "refs/heads/berth/") }

// returnToBases goes back to the bases that the last checkpoint's files were made on, and to the
// head of that time. Otherwise an undo to before a rebase would revert the user's newer commits.
// Only the files can tell which bases those are, since a rebase is seen when its turn ends.
func (w *Worktree) returnToBases(ctx context.Context) error {
	lines, err := w.repo.git.run(ctx, "for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", w.ref(refEarlier))
	if err != nil || lines == "" {
		return err
	}
	_, files, err := w.result(ctx)
	if err != nil {
		return err
	}
	nearest, err := w.repo.distance(ctx, w.bases.work.tree, files)
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(lines, "\n") {
		name, commit, _ := strings.Cut(line, " ")
		work, committed, _ := strings.Cut(name, "-")
		b, err := w.basesAt(work, committed)
		if errors.Is(err, ErrMissing) { // a base that Berth had merged together, which git has pruned
			continue
		} else if err != nil {
			return err
		}
		head, err := w.objects.revision(commit)
		if err != nil {
			return err
		}
		distance, err := w.repo.distance(ctx, b.work.tree, files)
		if err != nil {
			return err
		}
		if distance < nearest {
			nearest = distance
			w.moveHead(head, b)
		}
	}
	return nil
}

// distance counts the files and the lines that differ between two trees.
func (r *Repo) distance(ctx context.Context, from, to string) (int, error) {
	changed, err := r.changed(ctx, from, to)
	distance := len(changed)
	for _, file := range changed {
		distance += file.Insertions + file.Deletions
	}
	return distance, err
}

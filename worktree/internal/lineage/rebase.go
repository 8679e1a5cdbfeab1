package lineage

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
)

// BasesOf returns the bases that the session would have with tip as its head.
//
// The user's commits that tip has been put on top of are no part of the work.
// Nor are those that it has merged from the branch that the session began on.
// Any other branch that it has merged is work, since that may have been the task.
// A merge that was a fast-forward looks like a rebase, unless it is among forwards.
func (l *Line) BasesOf(ctx context.Context, tip string, forwards ...FastForward) (Bases, error) {
	b := l.Bases
	below, err := l.usersCommitBelow(ctx, tip, forwards)
	if err != nil {
		return b, err
	}
	switch {
	case below != "" && !l.Repo.Descends(ctx, l.Head.Commit, below):
		if b, err = l.moveBases(ctx, b, tip, below); err != nil {
			return b, err
		}
	case !l.contains(ctx, tip, b.Work):
		return l.basesFurtherDown(ctx, tip)
	}
	merges, err := l.Repo.Git.Output(ctx, "rev-list", "--merges", "--max-count=1", tip, "^"+l.Head.Commit, "^"+b.Work.Commit)
	if err != nil || merges == "" {
		return b, err
	}
	for _, branch := range l.startBranches(ctx) {
		shared, _ := l.Repo.Git.Query(ctx, "merge-base", tip, branch) // they may share nothing
		if shared != "" && !l.Repo.Descends(ctx, l.Head.Commit, shared) && !l.Repo.Descends(ctx, b.Work.Commit, shared) {
			if b, err = l.moveBases(ctx, b, tip, shared); err != nil {
				return b, err
			}
		}
	}
	return b, nil
}

// startBranches returns the tips of the branch that the session began on, and of its upstream.
func (l *Line) startBranches(ctx context.Context) (tips []string) {
	branch := l.StartBranch
	if branch == "" { // it began on none
		branch, _ = l.Repo.Git.Query(ctx, "symbolic-ref", "--quiet", "HEAD")
	}
	if branch == "" || branch == l.BranchRef() {
		return nil
	}
	for _, name := range []string{branch, strings.TrimPrefix(branch, "refs/heads/") + "@{upstream}"} {
		if tip := l.Repo.Resolve(name); tip != "" {
			tips = append(tips, tip)
		}
	}
	return tips
}

// usersCommitBelow follows tip's first parents to the newest commit that is the
// user's, and returns nothing if it reaches the history of the session's base first.
func (l *Line) usersCommitBelow(ctx context.Context, tip string, forwards []FastForward) (string, error) {
	output, err := l.Repo.Git.Output(ctx, "rev-list", "--first-parent", "--reverse", tip, "^"+l.Bases.Work.Commit)
	if err != nil {
		return "", err
	}
	line := strings.Fields(output)
	output, err = l.Repo.Git.Output(ctx, slices.Concat([]string{"rev-list", tip, "^" + l.Bases.Work.Commit}, NotUsers)...)
	if err != nil || len(line) == 0 || strings.Contains(output, line[0]) {
		return "", err
	}
	own, err := l.copiesOfOwnCommits(ctx, tip)
	if err != nil {
		return "", err
	}
	merged, err := l.mergedCommits(ctx, forwards)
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

// A FastForward is a merge that has only moved HEAD, from one commit to another.
type FastForward struct{ From, To string }

// mergedCommits returns the commits that fast-forwards have brought in, less those of the branch that the session began on.
func (l *Line) mergedCommits(ctx context.Context, forwards []FastForward) (merged []string, err error) {
	for _, forward := range forwards {
		ids, err := l.Repo.CommitsBetween(ctx, forward.To, append(l.startBranches(ctx), forward.From), "--ignore-missing")
		if err != nil {
			return nil, err
		}
		merged = append(merged, ids...)
	}
	return merged, nil
}

// copiesOfOwnCommits finds the session's commits in tip's history, also after a
// rebase, unless they have landed. A backup branch or a tag does not make them the user's.
func (l *Line) copiesOfOwnCommits(ctx context.Context, tip string) (map[string]bool, error) {
	// A rebase keeps the author, the author's date and the subject.
	log := []string{"rev-list", "--no-commit-header", "--format=%H %ae %at %s", "^" + l.Bases.Work.Commit}
	own, err := l.Repo.Git.Output(ctx, append(log, l.Head.Commit)...)
	if err != nil {
		return nil, err
	}
	signatures := map[string]bool{}
	for line := range strings.SplitSeq(own, "\n") {
		_, signature, _ := strings.Cut(line, " ")
		signatures[signature] = true
	}
	unlanded, err := l.Repo.Git.Output(ctx, slices.Concat(log, []string{tip, "--not"}, l.startBranches(ctx))...)
	copies := map[string]bool{}
	for line := range strings.SplitSeq(unlanded, "\n") {
		if id, signature, _ := strings.Cut(line, " "); signatures[signature] {
			copies[id] = true
		}
	}
	return copies, err
}

// moveBases returns the bases after tip has taken in the user's commit onto.
func (l *Line) moveBases(ctx context.Context, old Bases, tip, onto string) (moved Bases, err error) {
	target, err := l.Repo.Objects.Revision(onto)
	if err != nil {
		return old, err
	}
	if moved.Work, err = l.moveBase(ctx, old.Work, tip, target); err != nil {
		return old, err
	}
	moved.Committed = moved.Work
	if old.Committed != old.Work && moved.Work != target {
		moved.Synced = old.Synced
		moved.Committed, err = l.moveBase(ctx, old.Committed, tip, target)
	}
	return moved, err
}

// moveBase returns the commit that has both an old base's changes and the user's commit onto.
// If tip has dropped or altered those changes, it returns onto: what is left of them is then work, and shown as that.
func (l *Line) moveBase(ctx context.Context, old git.Revision, tip string, onto git.Revision) (git.Revision, error) {
	if old.Commit == "" || l.Repo.Descends(ctx, onto.Commit, old.Commit) {
		return onto, nil
	}
	tree, err := l.Repo.MergeTrees(ctx, onto.Commit, old.Commit)
	if errors.Is(err, git.ErrConflict) || tree == onto.Tree {
		return onto, nil
	}
	if err != nil {
		return old, err
	}
	if l.contains(ctx, tip, old) { // it has merged
		both, err := l.Repo.CommitAsUser(tree, "Merge the bases of "+l.ID, old.Commit, onto.Commit)
		return git.Revision{Commit: both, Tree: tree}, err
	}
	commits, err := l.Repo.Git.Output(ctx, "rev-list", "--first-parent", "--reverse", "--no-commit-header", "--format=%H %T", tip, "^"+onto.Commit)
	for line := range strings.SplitSeq(commits, "\n") {
		if id, rebased := strings.CutSuffix(line, " "+tree); rebased {
			return git.Revision{Commit: id, Tree: tree}, nil
		}
	}
	return onto, err
}

// basesFurtherDown is for a tip that lacks the session's base, as after a rebase that was taken back.
func (l *Line) basesFurtherDown(ctx context.Context, tip string) (Bases, error) {
	shared, _ := l.Repo.Git.Query(ctx, "merge-base", tip, l.Bases.Work.Commit) // they may share nothing
	if !l.Repo.Descends(ctx, tip, l.Start.Commit) {
		return l.basesOnOtherBranch(ctx, tip, shared)
	}
	first, err := l.firstBases()
	if err != nil || shared == "" || l.Repo.Descends(ctx, l.Start.Commit, shared) {
		return first, err
	}
	return l.moveBases(ctx, first, tip, shared)
}

// basesOnOtherBranch accepts only what `git rebase --onto` another branch of the user's gives, where
// shared is that branch's tip. An agent that amends or resets the user's commits has not moved the base.
func (l *Line) basesOnOtherBranch(ctx context.Context, tip, shared string) (Bases, error) {
	if shared == "" || slices.Contains(l.startBranches(ctx), shared) {
		return l.Bases, ErrUnrelated
	}
	branches, err := l.Repo.Git.Output(ctx, "for-each-ref", "--points-at", shared, "--format=%(refname)", "refs/heads")
	if err != nil {
		return l.Bases, err
	}
	if !slices.ContainsFunc(strings.Fields(branches), IsUsersBranch) {
		return l.Bases, ErrUnrelated
	}
	b, err := l.basesAt(shared, shared)
	if err != nil {
		return l.Bases, err
	}
	dropped, err := l.Repo.Objects.Diff(b.Work.Tree, l.Bases.Work.Tree)
	if err != nil {
		return l.Bases, err
	}
	tree, err := l.Repo.Objects.TreeOf(tip)
	if err != nil {
		return l.Bases, err
	}
	kept, err := l.Repo.Objects.Diff(b.Work.Tree, tree)
	if err != nil {
		return l.Bases, err
	}
	for path, i := range dropped {
		if now, changed := kept[path]; changed && now == i {
			return l.Bases, ErrUnrelated
		}
	}
	return b, nil
}

package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree/internal/lineage"
)

// A Plan is what a push would do.
type Plan struct {
	// Before is the commit that the remote's branch has, if it exists. Tip takes its place.
	Before, Tip string
	Tree        string
	// Rewrites says that Tip lacks commits of an earlier push, as after a rebase.
	Rewrites bool
	// Outgoing are the commits that the remote lacks, oldest first.
	Outgoing []Commit
	// Versions are the files that those commits add or change. Removed are those that they delete.
	Versions, Removed []Version

	// base is the user's commit below the work. own has the ids of the session's commits.
	base string
	own  map[string]bool
}

// A Commit is one in the history that is pushed.
type Commit struct {
	ID, Subject string
	// Own says that the commit is the session's. Inherited, which only [Plan.Outgoing] sets, says that it is
	// neither the session's nor on the user's own branch, as below a fork.
	Own, Inherited bool
}

// Plan works out what would leave the machine. It returns nil if the session has nothing to push.
// The error wraps [git.ErrConflict] if the push would take somebody else's commits off the branch.
func (w *Work) Plan(ctx context.Context) (*Plan, error) {
	position, err := w.withoutSynced(ctx)
	if err != nil {
		return nil, err
	}
	head, base := position.Head, position.Bases.Work
	plan := &Plan{Before: w.Remote.branches[w.Branch], Tip: head.Commit, Tree: head.Tree, base: base.Commit}
	if head.Tree == base.Tree && !w.notes.Sent[plan.Before] { // otherwise the branch has work that has been undone since
		return nil, nil
	}
	if err := w.fetch(ctx, w.Remote, w.Remote.Default, w.Branch); err != nil {
		return nil, err
	}
	steps := []func(context.Context, *Plan) error{w.findOwn, w.findOutgoing, w.copyOwn, w.findInherited, w.checkDropped, w.findVersions}
	for _, step := range steps {
		if err := step(ctx, plan); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// withoutSynced returns the session's position, with its commits made anew below any uncommitted changes that a sync has brought.
func (w *Work) withoutSynced(ctx context.Context) (lineage.Position, error) {
	bases := w.line.Bases
	if bases.Work == bases.Committed {
		return w.line.Position, nil
	}
	if bases.Committed.Commit == "" {
		return lineage.Position{}, w.uncommittedError()
	}
	position, err := w.line.Replay(ctx, bases.Work.Commit, lineage.Bases{Work: bases.Committed, Committed: bases.Committed}, w.options.Message)
	if clash, ok := errors.AsType[*git.ConflictError](err); ok {
		clash.Inseparable = true
		return position, hint.For(clash).Hint("commit those files, and run `berth update %s`", w.line.ID)
	}
	return position, err
}

// commits lists the history of some revisions, oldest first. A revision that the repository lacks is passed over, and is not downloaded.
func (w *Work) commits(ctx context.Context, plan *Plan, revisions []string, args ...string) (commits []Commit, err error) {
	list := []string{"rev-list", "--reverse", "--topo-order", "--no-commit-header", "--format=%H %s", "--missing=allow-any", "--ignore-missing", "--stdin"}
	lines, err := w.git.WithInput(strings.Join(revisions, "\n")+"\n").Output(ctx, append(list, args...)...)
	for line := range strings.Lines(lines) {
		id, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		commits = append(commits, Commit{ID: id, Subject: subject, Own: plan.own[id]})
	}
	return commits, err
}

// findOwn finds the session's commits. Those of a branch of the user's that the session has merged are not among them.
func (w *Work) findOwn(ctx context.Context, plan *Plan) error {
	work := []string{plan.Tip, "^" + plan.base}
	all, err := w.commits(ctx, plan, work)
	if err != nil {
		return err
	}
	nowhereElse, err := w.commits(ctx, plan, work, lineage.NotUsers...)
	if err != nil {
		return err
	}
	landed, err := w.line.Landed()
	if err != nil {
		return err
	}
	plan.own = map[string]bool{}
	for _, commit := range nowhereElse {
		plan.own[commit.ID] = true
	}
	// A push or a merge puts the session's commits on branches that are the user's.
	for _, commit := range all {
		if !plan.own[commit.ID] {
			plan.own[commit.ID] = w.notes.Own[commit.ID] || landed.Commit != "" && w.repo.Descends(ctx, landed.Commit, commit.ID)
		}
	}
	return nil
}

// findOutgoing goes by what the remote says that it has. A remote-tracking branch may be stale, and only tells which branches are worth fetching.
func (w *Work) findOutgoing(ctx context.Context, plan *Plan) (err error) {
	revisions := append(w.Remote.exclusions(""), plan.Tip)
	if plan.Outgoing, err = w.commits(ctx, plan, revisions); err != nil {
		return err
	}
	oldest := slices.IndexFunc(plan.Outgoing, func(c Commit) bool { return !c.Own })
	if oldest < 0 {
		return nil
	}
	prefix := "refs/remotes/" + w.Remote.Name + "/"
	refs, err := w.git.Output(ctx, "for-each-ref", "--format=%(refname)", "--contains", plan.Outgoing[oldest].ID, prefix)
	if err != nil || refs == "" {
		return err
	}
	if err := w.fetch(ctx, w.Remote, strings.Fields(strings.ReplaceAll(refs, prefix, ""))...); err != nil {
		return err
	}
	plan.Outgoing, err = w.commits(ctx, plan, revisions)
	return err
}

// findInherited marks the outgoing commits that the user has not merged. It refuses uncommitted changes among them, which the fork of a session can have.
// Only the user's own branch counts as merged, since a tag or another branch may merely keep a session's work.
func (w *Work) findInherited(ctx context.Context, plan *Plan) error {
	unmerged, err := w.commits(ctx, plan, []string{plan.Tip}, lineage.NotUsers...)
	if err != nil {
		return err
	}
	offBranch, err := w.commits(ctx, plan, []string{plan.Tip, "^HEAD", "^refs/heads/" + w.startBranch})
	if err != nil {
		return err
	}
	notUsers := map[string]bool{}
	for _, commit := range slices.Concat(unmerged, offBranch) {
		notUsers[commit.ID] = true
	}
	for i, commit := range plan.Outgoing {
		if notUsers[commit.ID] && w.options.IsSnapshot(commit.Subject) {
			return refusal("the session %s builds on commit %.8s of your uncommitted changes, which a push would publish", w.line.ID, commit.ID).
				Hint("commit or stash those changes, and run `berth update %s`", w.line.ID)
		}
		plan.Outgoing[i].Inherited = notUsers[commit.ID] && !commit.Own
	}
	return nil
}

// checkDropped refuses to take a commit off the remote's branch, unless a push of this session has put it there.
func (w *Work) checkDropped(ctx context.Context, plan *Plan) error {
	if plan.Before == "" || w.repo.Descends(ctx, plan.Tip, plan.Before) {
		return nil
	}
	plan.Rewrites = true
	revisions := []string{plan.Before, "^" + plan.Tip}
	if w.notes.Sent[plan.Before] { // whose base another branch keeps
		revisions = append(revisions, w.Remote.exclusions(w.Branch)...)
	} else if !w.repo.HasCommit(plan.Before) {
		return w.overtakenError()
	}
	dropped, err := w.commits(ctx, plan, revisions)
	dropped = slices.DeleteFunc(dropped, func(c Commit) bool { return w.notes.Sent[c.ID] })
	if err != nil || len(dropped) == 0 {
		return err
	}
	const most = 10
	text := fmt.Sprintf("%s on %s has commits that the session lacks, so nothing was pushed:", w.Branch, w.Remote.Name)
	if older := len(dropped) - most; older > 0 {
		text += fmt.Sprintf("\n  %d older, and then", older)
		dropped = dropped[older:]
	}
	for _, commit := range dropped {
		text += fmt.Sprintf("\n  %.8s %.200s", commit.ID, commit.Subject)
	}
	return hint.For(conflict(text)).Hint("merge them into %s with git, or push to another branch with --branch", w.line.Branch())
}

// Beyond returns the commits of a plan that a branch of a remote lacks, oldest first. A pull request against that branch would have them.
func (w *Work) Beyond(ctx context.Context, plan *Plan, remote *Remote, branch string) ([]Commit, error) {
	if err := w.fetch(ctx, remote, branch); err != nil {
		return nil, err
	}
	return w.commits(ctx, plan, []string{plan.Tip, "^" + remote.branches[branch]})
}

package lineage

import (
	"context"
	"errors"
	"strings"

	"github.com/berth/berth/internal/git"
)

// Ceded is work that has left the session's diff because a new base had it. The user may since have thrown it away.
type Ceded struct {
	// Head has the work, on top of the commit Base.
	Base string
	Head git.Revision
}

// Cede keeps under a ref the work that a replay to a position leaves behind, and returns it. Without such work it returns the zero value.
// Since is the commit after which the work has been replayed.
func (l *Line) Cede(ctx context.Context, since string, to Position) (Ceded, error) {
	base := l.Bases.Work
	head, err := l.Repo.Objects.Revision(since)
	if err != nil {
		return Ceded{}, err
	}
	// The user may also have made a change of the session's by hand. What is ceded is the old head without the work that stays.
	tree, err := l.Repo.MergeFrom(ctx, to.Head.Commit, l.Head.Tree, to.Bases.Work.Tree)
	switch {
	case errors.Is(err, git.ErrConflict) && head == base:
		head = l.Head
	case errors.Is(err, git.ErrConflict):
	case err != nil:
		return Ceded{}, err
	case tree == base.Tree:
		return Ceded{}, nil
	case tree != head.Tree:
		head.Tree = tree
		if head.Commit, err = l.Repo.CommitAsUser(tree, "Keep the work of "+l.ID+" that the checkout has", base.Commit); err != nil {
			return Ceded{}, err
		}
	}
	return l.keepCeded(ctx, head)
}

// CedeUpTo is [Line.Cede] for a replay whose conflicts have been resolved. What the resolution has changed is still the session's work.
func (l *Line) CedeUpTo(ctx context.Context, since string) (Ceded, error) {
	head, err := l.Repo.Objects.Revision(since)
	if err != nil || head.Tree == l.Bases.Work.Tree {
		return Ceded{}, err
	}
	return l.keepCeded(ctx, head)
}

func (l *Line) keepCeded(ctx context.Context, head git.Revision) (Ceded, error) {
	base := l.Bases.Work
	if err := l.Repo.Objects.Sync(); err != nil {
		return Ceded{}, err
	}
	return Ceded{base.Commit, head}, l.SetRefs(ctx, map[string]string{refCeded + base.Commit + "-" + head.Commit: head.Commit})
}

// AllCeded returns the work that the session has ceded: at a sync, or by a rebase with git onto a commit that had an earlier head.
func (l *Line) AllCeded(ctx context.Context) (all []Ceded, err error) {
	if !l.BasesUnsaved() && l.Repo.Resolve(l.Ref(refWorkBase)) == "" { // the bases have never moved
		return nil, nil
	}
	names, err := l.Repo.Git.Output(ctx, "for-each-ref", "--format=%(refname:lstrip=-1)", l.Ref(refCeded))
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(names) {
		base, commit, _ := strings.Cut(name, "-")
		head, err := l.Repo.Objects.Revision(commit)
		if err != nil {
			return nil, err
		}
		all = append(all, Ceded{base, head})
	}
	earlier, err := l.Earlier(ctx)
	for _, p := range earlier {
		if p.Head.Tree != p.Bases.Work.Tree && l.Repo.Descends(ctx, l.Bases.Work.Commit, p.Head.Commit) {
			all = append(all, Ceded{p.Bases.Work.Commit, p.Head})
		}
	}
	return all, err
}

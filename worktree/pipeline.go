package worktree

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/git"
)

// refKept begins the names of the refs that hold the commits of a pipeline's steps.
const refKept = "kept/"

// A Pipeline brings the work of a pipeline's steps together in its session.
type Pipeline struct{ *branch }

// Pipeline returns the session as that of a pipeline.
func (w *Worktree) Pipeline() *Pipeline { return &Pipeline{w.branch} }

func (p *Pipeline) keep(ctx context.Context, name, commit string) error {
	if err := p.objects.Sync(); err != nil {
		return err
	}
	return p.line.SetRefs(ctx, map[string]string{refKept + name: commit})
}

// Keep holds a commit until the session is removed. It may be called at the same time as Join.
func (p *Pipeline) Keep(ctx context.Context, commit string) error {
	return p.keep(ctx, commit, commit)
}

// Join returns a commit with the work of two: the same one each time, until the
// session is removed. Join may run at the same time as Keep, but not as another Join.
// A conflict goes to resolve or, if that is nil, is a [git.ConflictError].
func (p *Pipeline) Join(ctx context.Context, ours, theirs string, resolve git.Resolver) (string, error) {
	name := ours + "+" + theirs
	switch earlier := p.repo.Resolve(p.line.Ref(refKept + name)); {
	case earlier != "":
		return earlier, nil
	case p.repo.Descends(ctx, ours, theirs):
		return ours, nil
	case p.repo.Descends(ctx, theirs, ours):
		return theirs, nil
	}
	tree, err := p.repo.MergeTrees(ctx, ours, theirs)
	if errors.Is(err, git.ErrConflict) && resolve != nil {
		tree, err = p.resolveJoin(ctx, ours, theirs, resolve)
	}
	if err != nil {
		return "", err
	}
	merge, err := p.repo.CommitAsUser(tree, "Merge steps of "+p.options.ID, ours, theirs)
	if err != nil {
		return "", err
	}
	return merge, p.keep(ctx, name, merge)
}

func (p *Pipeline) resolveJoin(ctx context.Context, ours, theirs string, resolve git.Resolver) (string, error) {
	left, leftErr := p.objects.Revision(ours)
	right, rightErr := p.objects.Revision(theirs)
	if err := errors.Join(leftErr, rightErr); err != nil {
		return "", err
	}
	tree, _, err := p.resolveMerge(ctx, "", left, right, resolve)
	return tree, err
}

// Replace makes the commit next the session's work, in place of the commit
// before. What else has changed since that one stays.
func (p *Pipeline) Replace(ctx context.Context, before, next string) (err error) {
	if before == next {
		return nil
	}
	if p.options.InPlace {
		return p.replaceInPlace(ctx, before, next)
	}
	published := p.line.Head.Commit
	if published != before {
		if next, err = p.withOwnChanges(ctx, before, next); err != nil {
			return err
		}
	}
	if err := p.adopt(ctx, next, Steps); err != nil {
		return err
	}
	return p.moveBranch(ctx, published)
}

// withOwnChanges returns next with what the head has changed since before.
func (p *Pipeline) withOwnChanges(ctx context.Context, before, next string) (string, error) {
	theirs, err := p.objects.TreeOf(next)
	if err != nil {
		return "", err
	}
	tree, err := p.repo.MergeFrom(ctx, before, p.line.Head.Tree, theirs)
	if err != nil {
		return "", err
	}
	return p.repo.CommitAsUser(tree, "Merge steps of "+p.options.ID, p.line.Head.Commit, next)
}

func (p *Pipeline) replaceInPlace(ctx context.Context, before, next string) error {
	from, fromErr := p.objects.TreeOf(before)
	to, toErr := p.objects.TreeOf(next)
	if err := errors.Join(fromErr, toErr, p.capture(ctx, p.usersFolder(), Edit)); err != nil {
		return err
	}
	changes, err := p.converter.CheckedOutDiff(ctx, from, to)
	if err != nil {
		return err
	}
	theirs, err := p.objects.EditTree(from, changes)
	if err != nil {
		return err
	}
	merged, err := p.repo.MergeFrom(ctx, before, p.last.Tree, theirs)
	if err != nil {
		return err
	}
	return p.arrive(ctx, merged, Steps)
}

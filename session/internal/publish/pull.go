package publish

import (
	"context"
	"strings"

	"github.com/berth/berth/internal/forge"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree/push"
)

// A pending is a pull request that waits for its branch to be pushed.
type pending struct {
	forge *forge.Forge
	route forge.Route
	// base is the branch that it goes into, and commits are those that base lacks.
	base    string
	commits []push.Commit
	// existing is the pull request that is open already, if any.
	existing *forge.Pull
}

// preparePull finds out where a pull request goes. It changes nothing on the forge.
func preparePull(ctx context.Context, request Request, w *push.Work, plan *push.Plan) (*pending, error) {
	repo := request.Session.Repo
	f, err := forge.Find(ctx, w.Remote.URL, forge.Options{Getenv: request.Getenv, Git: repo.ForRemote(false)})
	if err != nil {
		return nil, err
	}
	request.Book.Mask.Secrets().Add([]secret.Value{{Name: "forge-token", Text: f.Secret()}})
	name, _ := f.Locate(ctx, w.Remote.URL) // the forge has been found by this very URL
	from, err := f.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	into, remote := from, w.Remote
	if other, otherName := chooseTarget(ctx, f, w, from, repo.Config()); other != "" && !otherName.Is(name) {
		if into, err = f.Describe(ctx, otherName); err != nil {
			return nil, err
		}
		if remote, err = w.Ask(ctx, other); err != nil {
			return nil, err
		}
	}
	p := &pending{forge: f, route: forge.Route{From: from.Repository, Into: into.Repository, Branch: w.Branch}}
	if p.existing, err = f.Existing(ctx, p.route); err != nil {
		return nil, err
	}
	switch _, tracked := w.Tracked(); {
	case p.existing != nil:
		p.base = p.existing.Base.Branch
	case remote.Has(tracked) && (tracked != w.Branch || !from.Is(into.Repository)):
		p.base = tracked
	default:
		p.base = into.DefaultBranch
	}
	if !remote.Has(p.base) {
		return nil, usage.Errorf("%s has no branch %s for a pull request to go into", into.Repository, p.base).Hint("push that branch first")
	}
	if p.commits, err = w.Beyond(ctx, plan, remote, p.base); err != nil {
		return nil, err
	}
	if len(p.commits) == 0 && p.existing == nil {
		return nil, usage.Errorf("%s of %s has all the session's commits already", p.base, into.Repository).Hint("`berth prune` removes merged sessions")
	}
	return p, nil
}

// chooseTarget returns the remote whose repository gets the pull request, and that repository. Without a remote, the pushed repository gets it.
func chooseTarget(ctx context.Context, f *forge.Forge, w *push.Work, from forge.Details, config map[string]string) (string, forge.Repository) {
	locate := func(remote string) (forge.Repository, bool) { return f.Locate(ctx, w.FetchURL(ctx, remote)) }
	for key, value := range config { // `gh repo set-default` marks one remote in this way
		if remote, marked := strings.CutSuffix(strings.TrimPrefix(key, "remote."), ".gh-resolved"); marked && value == "base" {
			if name, ok := locate(remote); ok {
				return remote, name
			}
		}
	}
	tracked, _ := w.Tracked()
	pushed, _ := f.Locate(ctx, w.Remote.URL)
	if name, ok := locate(tracked); ok && !name.Is(pushed) {
		return tracked, name
	}
	if name, ok := locate("upstream"); ok && name.Is(from.Parent) {
		return "upstream", name
	}
	return "", forge.Repository{}
}

// submit opens the pull request, or updates the one that is open.
func (p *pending) submit(ctx context.Context, request Request, pushed Result) (*forge.Pull, error) {
	proposal, err := propose(request, pushed, p.commits)
	if err != nil {
		return nil, err
	}
	if p.existing == nil {
		return p.forge.Open(ctx, p.route, p.base, proposal)
	}
	pull, err := p.forge.Update(ctx, p.route, p.existing, proposal)
	if err == nil && request.Draft && !pull.Draft {
		request.Session.Ledger.Notify("the pull request was open for review already, and stays so; its page can convert it to a draft")
	}
	return pull, err
}

package site

import (
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
)

// Destroy removes a sandbox that a session has had.
func (p *Planner) Destroy(ctx context.Context, request Request, sandbox store.Sandbox) error {
	request.Earlier = &sandbox
	s := p.newSite(request)
	backend, _, err := s.newBackend(sandbox.Backend)
	if err != nil {
		return err
	}
	defer s.progress("", 0, 0)
	return errors.Join(backend.Destroy(ctx), backend.Close())
}

// Reach returns the backend of a sandbox that a session has had, without a plan. The caller closes it.
func (p *Planner) Reach(request Request, sandbox store.Sandbox) (backends.Backend, error) {
	request.Earlier = &sandbox
	backend, _, err := p.newSite(request).newBackend(sandbox.Backend)
	return backend, err
}

// PruneEnvironments calls [backends.Environments.Prune] in the place of a sandbox that a session of the request's repository has had.
func (p *Planner) PruneEnvironments(ctx context.Context, request Request, sandbox store.Sandbox, wanted []string) (left []string, err error) {
	request.Earlier = &sandbox
	s := p.newSite(request)
	backend, _, err := s.newBackend(sandbox.Backend)
	if err != nil {
		return nil, err
	}
	defer s.progress("", 0, 0)
	if environments, keeps := backend.(backends.Environments); keeps {
		left, err = environments.Prune(ctx, wanted)
	}
	return left, errors.Join(err, backend.Close())
}

// Sweep has each backend that can do so remove its ended sandboxes, in each place that the settings or the records name.
func (p *Planner) Sweep(ctx context.Context, records []store.Session, show func(agent.Event)) {
	sweep := func(name backends.Name, place *store.Sandbox) {
		if backend, _ := all.Find(name); backend.Sweep != nil {
			backend.Sweep(ctx, p.newSite(Request{Earlier: place, Show: show}).backendRequest(name))
		}
	}
	for _, name := range slices.Compact([]backends.Name{p.Settings.Terminal.Backend, p.Settings.Delegation.Backend}) {
		sweep(name, nil)
	}
	var swept []store.Sandbox
	for _, record := range records {
		for _, sandbox := range record.Sandboxes {
			if !slices.ContainsFunc(swept, sandbox.Is) {
				swept = append(swept, sandbox)
				sweep(sandbox.Backend, &sandbox)
			}
		}
	}
}

// BuildImage builds the docker backend's default image, and returns its name.
// The base is Debian slim unless one is given. With fresh, no earlier build is reused.
func (p *Planner) BuildImage(ctx context.Context, base string, fresh bool, show func(agent.Event)) (name string, err error) {
	request := p.newSite(Request{Show: show}).backendRequest(docker.Factory.Name)
	options, err := docker.OptionsFor(request)
	if err != nil {
		return "", usage.Wrap(err)
	}
	backend := docker.New(options, request.Guests)
	err = backend.Build(ctx, images.Options{Base: base, NoCache: fresh})
	return images.Name(), errors.Join(err, backend.Close())
}

// Package site turns the settings, and what a session has stored of its earlier sandboxes, into a backend.
package site

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/network"
	"github.com/berth/berth/session/internal/usage"
)

// A Planner plans the sandboxes of one client. Its methods may be called at the same time.
type Planner struct {
	Settings *config.Config
	// Ask puts a question to the user, such as whether to trust a host's key. It may be nil.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
	// EnginePatience, if set, is how long an engine that nobody has asked for gets to answer.
	EnginePatience time.Duration

	// shared is for the backends, which keep in it what outlasts one sandbox, such as a login.
	shared sync.Map
}

// A Request says whose sandbox is wanted.
type Request struct {
	Record store.Session
	// Dir is the session's folder, in which the backend may have a folder of its own.
	Dir string
	// Repo is the session's repository, parts of which no sandbox may see. It may be nil.
	Repo *git.Repo
	// Show hears of the backend's progress and notices.
	Show func(agent.Event)
	// ShowNow, if set, hears of the notices that cannot wait, in place of a Show that may hold them back.
	ShowNow func(agent.Event)

	// Earlier is a sandbox of an earlier turn, to go back to. Without it, the settings describe the sandbox.
	Earlier *store.Sandbox
	// Overrides are KEY=VALUE pairs that beat even the command line.
	Overrides []string
	// inherited are a parent's settings, which are taken as they are.
	inherited *config.Config
}

// A Site is a sandbox as it has been planned.
type Site struct {
	// Backend is nil if the plan has failed. Layout then has what is known all the same.
	Backend backends.Backend
	Layout  backends.Layout
	// Settings are the sandbox's own, which a resumed session keeps in part from its earlier turns.
	Settings *config.Config
	// Record is the request's record, with the backend, the sandbox and what that enforces.
	Record store.Session
	// Rules are the hosts that the settings allow.
	Rules network.Rules

	planner *Planner
	request Request
	// brokerOptions has what the settings say of credentials and uploads.
	brokerOptions broker.Options
	// keepsNetwork says that the session's network is narrower than that of the settings.
	keepsNetwork bool
}

func (p *Planner) newSite(request Request) *Site {
	return &Site{planner: p, request: request, Settings: p.Settings, Record: request.Record}
}

// Plan chooses a backend and asks it what it would enforce. It starts nothing.
// It returns a site even beside an error, and the caller closes that.
func (p *Planner) Plan(ctx context.Context, request Request) (*Site, error) {
	s := p.newSite(request)
	if err := s.chooseSettings(); err != nil {
		return s, usage.Wrap(err)
	}
	if s.mayUseContainer() {
		return s.planLocalOrContainer(ctx)
	}
	return s, s.plan(ctx)
}

// plan asks the backend that the site's settings name.
func (s *Site) plan(ctx context.Context) error {
	if err := s.chooseBackend(); err != nil {
		return usage.Wrap(err)
	}
	backend, sandbox, err := s.newBackend(s.Record.Backend)
	if err != nil {
		return usage.Wrap(err)
	}
	s.Layout, err = backend.Plan(ctx)
	s.progress("", 0, 0)
	if err != nil {
		if !backends.Unavailable(err) && ctx.Err() == nil {
			err = usage.Wrap(s.explainNetwork(err))
		}
		return errors.Join(err, backend.Close())
	}
	s.Backend = backend
	r := &s.Record
	r.Confined = s.Layout.Confined
	r.Network = s.Layout.Network
	r.Sandboxes = append(slices.DeleteFunc(slices.Clone(r.Sandboxes), sandbox.Is), sandbox)
	return nil
}

// chooseSettings settles the sandbox's settings.
func (s *Site) chooseSettings() (err error) {
	if s.Settings = s.request.inherited; s.Settings != nil {
		return nil
	}
	if s.Settings, err = s.planner.sandboxSettings(&s.Record, s.request.Overrides); err != nil {
		return err
	}
	if s.isUnset("terminal.backend") && s.Record.Backend == docker.Factory.Name { // as planLocalOrContainer once chose
		return s.useContainer()
	}
	return nil
}

// chooseBackend notes the sandbox's backend and its network in the record.
func (s *Site) chooseBackend() error {
	r := &s.Record
	r.Backend = s.Settings.Terminal.Backend
	if r.Location() == store.OnSSHHost && s.Settings.Backend.HostKey == "" {
		return hint.Errorf("the session %s works in a folder on an SSH host, of which %s has no copy", r.ID, r.Backend).
			Hint("resume it with --backend ssh")
	}
	return s.chooseNetwork()
}

// Close closes the backend, whose sandbox must have no guest any more. The sandbox's files stay.
func (s *Site) Close() error {
	if s.Backend == nil {
		return nil
	}
	return s.Backend.Close()
}

func (s *Site) progress(what string, done, total int64) {
	s.request.Show(agent.Waiting{For: what, Done: int(done), Total: int(total), Bytes: true, Sandbox: true})
}

func (s *Site) notify(text string) { s.request.Show(agent.Notice(text)) }

func (s *Site) announce(text string) {
	if s.request.ShowNow == nil {
		s.notify(text)
		return
	}
	s.request.ShowNow(agent.Notice(text))
}

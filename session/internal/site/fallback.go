package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
)

// enginePatience is the default of [Planner.EnginePatience]. It allows for an engine that its socket has to wake.
const enginePatience = 10 * time.Second

// BackendFor returns the backend that a new session with this record would get.
func (p *Planner) BackendFor(ctx context.Context, record store.Session) backends.Name {
	s := p.newSite(Request{Record: record, Show: func(agent.Event) {}})
	if !s.mayUseContainer() {
		return p.Settings.Terminal.Backend
	}
	planned, _ := s.planLocalOrContainer(ctx) // the session's own plan reports an error
	_ = planned.Close()                       // it has started nothing
	return planned.Record.Backend
}

// mayUseContainer reports whether a container may stand in for a local sandbox without a wall. A child goes where its parent is.
func (s *Site) mayUseContainer() bool {
	return s.request.inherited == nil && s.request.Earlier == nil && s.isUnset("terminal.backend") && s.isUnset("terminal.confine")
}

func (s *Site) isUnset(key string) bool {
	value, _ := s.Settings.Get(key) // loading has reported any error
	return value.Default
}

func (s *Site) useContainer() error {
	settings, err := s.Settings.With([]string{"terminal.backend=" + string(docker.Factory.Name)}, nil)
	if err == nil {
		s.Settings = settings
	}
	return err
}

// planLocalOrContainer plans a local sandbox. If that would have no wall, and an engine on this machine can confine commands, it plans a container instead.
func (s *Site) planLocalOrContainer(ctx context.Context) (*Site, error) {
	local, container := *s, *s
	err := local.plan(ctx)
	layout := local.Layout
	if errors.As(err, new(*backends.NetworkError)) { // which says nothing of the wall
		layout = s.layoutWithOpenNetwork(ctx)
	}
	if layout.Unconfined == nil {
		return &local, err
	}
	refusal := container.planContainer(ctx)
	if refusal == nil {
		notice := fmt.Sprintf("commands run in a container, since on local %s. To choose for yourself, set terminal.backend", layout.Unconfined.Cause)
		container.Layout.Notices = append(container.Layout.Notices, notice)
		return &container, local.Close()
	}
	_ = container.Close() // it has started nothing
	layout.Unconfined.Cause += "; no container can stand in: " + hint.Cause(refusal)
	layout.Unconfined.Cure = strings.Join(append([]string{layout.Unconfined.Cure}, hint.All(refusal)...), "; for a container, ")
	return &local, cmp.Or(ctx.Err(), err)
}

// layoutWithOpenNetwork returns the layout that the site would have with an open network. It is zero if that plan fails too.
func (s *Site) layoutWithOpenNetwork(ctx context.Context) (layout backends.Layout) {
	open := *s
	open.Record.Network = "open"
	backend, _, err := open.newBackend(s.Settings.Terminal.Backend)
	if err != nil {
		return layout
	}
	defer backend.Close()
	layout, _ = backend.Plan(ctx) // the first plan's error stands
	return layout
}

// planContainer plans a container that nobody has asked for. It returns why there can be none.
func (s *Site) planContainer(ctx context.Context) error {
	if err := s.useContainer(); err != nil {
		return err
	}
	options, err := docker.OptionsFor(s.backendRequest(docker.Factory.Name))
	if err != nil {
		return err
	}
	if !options.Address.Near() {
		return hint.Errorf("the engine at %s is reached over a network, and your files are not sent there unasked", options.Address.Host).
			Hint("set terminal.backend to docker")
	}
	patience := cmp.Or(s.planner.EnginePatience, enginePatience)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch err := s.plan(ctx); {
	case err != nil && ctx.Err() != nil:
		return hint.Errorf("the engine at %s has not answered in %s", options.Address.Host, patience).Hint("restart the engine")
	case err == nil && !s.Layout.Confined:
		return hint.Errorf("%s", strings.Join(s.Layout.Notices, "; ")).Hint("set terminal.backend to docker")
	default:
		return err
	}
}

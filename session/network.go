package session

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/registry"
	"github.com/berth/berth/internal/tunnel"
	"github.com/berth/berth/policy/network"
)

// chooseNetwork notes the network to ask the backend for, where the empty one is its
// default. A session gets a wider one than it had only if the command line says so.
func (s *site) chooseNetwork() (err error) {
	r, wanted := &s.record, s.settings.Terminal.Network
	chosen, _ := s.settings.Get("terminal.network")
	s.keepsNetwork = !chosen.Flag && r.Network != wanted && (r.Network == "none" || r.Network == "allowlist" && wanted != "none")
	if !s.keepsNetwork {
		r.Network = wanted
	}
	if s.rules, err = network.Parse(s.settings.Terminal.NetworkAllow); err != nil {
		return &UsageError{err}
	}
	return nil
}

// explainNetwork adds to a backend's refusal that the network is the session's own, which no setting shows.
func (s *site) explainNetwork(err error) error {
	if !s.keepsNetwork || !strings.Contains(err.Error(), "terminal.network") {
		return err
	}
	return fmt.Errorf("%w; or widen the network that the session has had, with --set terminal.network=open", err)
}

// tunnelOptions returns the network that the settings describe, and the variables
// that have the sandbox's tools use the registries that it allows.
func (s *site) tunnelOptions(layout backends.Layout) (options tunnel.Options, env []string) {
	options = tunnel.Options{Layout: layout, Rules: s.rules, HostPorts: s.settings.Terminal.HostPorts, Upstream: http.ProxyFromEnvironment}
	if layout.Network != "allowlist" || !s.rules.Packages {
		return options, nil
	}
	user := s.registryUser()
	found := user.Read()
	options.Rules, options.Registries = s.rules.Trusting(found.Targets...), user.Ask
	return options, s.unlessPassed(found.Env)
}

// unlessPassed leaves out what the user passes on by name, which keeps its credentials.
func (s *site) unlessPassed(env []string) []string {
	passed := s.passedVariables()
	return slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(passed, func(p string) bool { return strings.HasPrefix(strings.ToUpper(p), strings.ToUpper(name)+"=") })
	})
}

func (s *site) registryUser() registry.User {
	return registry.NewUser(append(os.Environ(), s.passedVariables()...), append(s.hidden(), s.record.Checkout))
}

// openNetwork takes the published ports, and returns notices that say where they are.
func (t *turn) openNetwork(site *site, publish []string) (notices []string, err error) {
	options, env := site.tunnelOptions(t.layout)
	options.Admit = t.admitHost
	for _, text := range publish {
		p, err := tunnel.ParsePublication(text)
		if err != nil {
			return nil, &UsageError{err}
		}
		if !slices.Contains(options.Publish, p) {
			options.Publish = append(options.Publish, p)
		}
	}
	if t.tunnel, err = tunnel.Open(options); err != nil {
		return nil, &UsageError{err}
	}
	t.ports = t.tunnel.Ports()
	t.ports.Env = slices.Concat(env, t.fetchedEnv())
	// Its connections start from this machine, so it must trust what this machine does.
	if t.layout.Network == "allowlist" && (t.layout.Container || t.layout.Remote) {
		t.authorities, env = site.registryUser().Certificates(t.layout.State)
		t.ports.Env = append(t.ports.Env, site.unlessPassed(env)...)
	}
	for _, p := range t.tunnel.Published() {
		notices = append(notices, fmt.Sprintf("the sandbox's port %d is at 127.0.0.1:%d", p.Sandbox, p.Host))
	}
	return notices, nil
}

// joinNetwork serves a sandbox that has just started.
func (t *turn) joinNetwork(ctx context.Context, box *backends.Sandbox) (err error) {
	if t.tunnel != nil {
		t.tunnel.Serve(box)
	}
	for path, content := range t.authorities {
		err = errors.Join(err, box.Write(ctx, path, content))
	}
	return err
}

// closeNetwork returns once no connection is being decided, so none is stored after the turn's end.
func (t *turn) closeNetwork() {
	if t.tunnel != nil {
		t.tunnel.Close()
		t.tunnel = nil
	}
}

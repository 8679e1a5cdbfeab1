package site

import (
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

// chooseNetwork notes the network to ask the backend for, where the empty name is the backend's
// default. A session gets a wider network than it had only if the command line says so.
func (s *Site) chooseNetwork() (err error) {
	r, wanted := &s.Record, s.Settings.Terminal.Network
	chosen, _ := s.Settings.Get("terminal.network")
	s.keepsNetwork = !chosen.Flag && r.Network != wanted && (r.Network == "none" || r.Network == "allowlist" && wanted != "none")
	if !s.keepsNetwork {
		r.Network = wanted
	}
	if s.Rules, err = network.Parse(s.Settings.Terminal.NetworkAllow); err != nil {
		return err
	}
	s.brokerOptions, err = parseBrokerSettings(s.Settings.Terminal)
	return err
}

// explainNetwork adds to a backend's refusal that the network is the session's own, which no setting shows.
func (s *Site) explainNetwork(err error) error {
	if !s.keepsNetwork || !errors.As(err, new(*backends.NetworkError)) {
		return err
	}
	return fmt.Errorf("%w; or widen the network that the session has had, with --set terminal.network=open", err)
}

// A Network is what the settings describe of a sandbox's network.
type Network struct {
	Tunnel tunnel.Options
	// Env and CargoConfig have the sandbox's tools use the registries.
	Env         []string
	CargoConfig string
	Trust       backends.Trust
	Notices     []string
}

// PlanNetwork returns the sandbox's network. Each call makes a new broker, if the network needs one.
func (s *Site) PlanNetwork() (Network, error) {
	layout := s.Layout
	n := Network{Tunnel: tunnel.Options{Layout: layout, Rules: s.Rules, HostPorts: s.Settings.Terminal.HostPorts, Upstream: http.ProxyFromEnvironment}}
	if layout.Network == "none" {
		return n, nil
	}
	user := s.RegistryUser()
	found := s.Registries(user)
	if layout.Network == "allowlist" && s.Rules.Packages {
		n.Env = s.unlessPassed(found.Env)
		n.CargoConfig = found.CargoConfig
	} else if !layout.Remote { // an account elsewhere has registries of its own
		n.Env = s.unlessPassed(found.PortableEnv(!layout.Container || layout.HostNetwork))
	}
	if layout.Network == "allowlist" {
		n.Trust = s.trust(user, found)
		return n, s.addBroker(&n, user, found)
	}
	if len(found.Logins) > 0 || len(s.brokerOptions.Headers) > 0 {
		n.Notices = append(n.Notices, "the network is open, so "+BrokerOff)
	}
	return n, nil
}

// Registries returns what packages stands for in this sandbox, as far as the user's files and variables say.
func (s *Site) Registries(user registry.User) registry.Found {
	found := user.Read()
	found.FitTo(s.Record.Checkout)
	if s.Layout.Container {
		found.AddDistributions()
	}
	return found
}

// trust returns the user's authorities that the sandbox lacks. The connections of an
// allowlist start from this machine, so a sandbox on another system must trust what this machine trusts.
func (s *Site) trust(user registry.User, found registry.Found) backends.Trust {
	if s.Layout.Container {
		return backends.Trust{Authorities: slices.Concat(found.Authorities(), user.Authorities())}
	}
	trust := backends.Trust{Authorities: found.AuthoritiesBeyondSystem()}
	if s.Layout.Remote {
		trust.Authorities = append(trust.Authorities, user.Authorities()...)
	}
	// The sandbox may see a global npmrc that names them. In a container npm does without
	// cafile, which some of its versions read again for every connection.
	if found.NPMHasOwnAuthorities() {
		trust.Variables = []string{"npm_config_cafile"}
	}
	return trust
}

// unlessPassed leaves out what the user passes on by name, which keeps its credentials.
func (s *Site) unlessPassed(env []string) []string {
	passed := s.Settings.PassedVariables()
	return slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(passed, func(p string) bool { return strings.HasPrefix(strings.ToUpper(p), strings.ToUpper(name)+"=") })
	})
}

// RegistryUser returns the reader of the user's settings for package registries.
func (s *Site) RegistryUser() registry.User {
	return registry.NewUser(append(os.Environ(), s.Settings.PassedVariables()...), append(s.hidden(), s.Record.Checkout))
}

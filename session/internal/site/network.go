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
	s.Rules, err = network.Parse(s.Settings.Terminal.NetworkAllow)
	return err
}

// explainNetwork adds to a backend's refusal that the network is the session's own, which no setting shows.
func (s *Site) explainNetwork(err error) error {
	if !s.keepsNetwork || !errors.As(err, new(*backends.NetworkError)) {
		return err
	}
	return fmt.Errorf("%w; or widen the network that the session has had, with --set terminal.network=open", err)
}

// TunnelOptions returns the network that the settings describe, and the variables
// that have the sandbox's tools use the registries that it allows.
func (s *Site) TunnelOptions() (options tunnel.Options, env []string) {
	options = tunnel.Options{Layout: s.Layout, Rules: s.Rules, HostPorts: s.Settings.Terminal.HostPorts, Upstream: http.ProxyFromEnvironment}
	if s.Layout.Network != "allowlist" || !s.Rules.Packages {
		return options, nil
	}
	user := s.RegistryUser()
	found := user.Read()
	options.Rules, options.Registries = s.Rules.Trusting(found.Targets...), user.Ask
	return options, s.unlessPassed(found.Env)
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

// Authorities returns the files of certificates that the sandbox must be given, by their paths there, and the variables that name them.
// The connections of an allowlist start from this machine, so a sandbox on another system must trust what this machine trusts.
func (s *Site) Authorities() (files map[string][]byte, env []string) {
	if s.Layout.Network != "allowlist" || !s.Layout.Container && !s.Layout.Remote {
		return nil, nil
	}
	files, env = s.RegistryUser().Certificates(s.Layout.State)
	return files, s.unlessPassed(env)
}

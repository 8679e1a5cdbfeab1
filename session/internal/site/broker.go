package site

import (
	"context"
	"os"
	"slices"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/secrets"
	"github.com/berth/berth/internal/registry"
	"github.com/berth/berth/policy/network"
)

// BrokerOff says what an open network does without.
const BrokerOff = "the broker is off: it refuses no upload to a registry, and adds no credentials"

// parseBrokerSettings returns the part of the broker's options that Berth's own settings give.
func parseBrokerSettings(terminal config.Terminal) (options broker.Options, err error) {
	for _, credential := range terminal.Credentials {
		hosts, err := network.ParseHosts("terminal.credentials", credential.Host)
		if err != nil {
			return options, err
		}
		options.Headers = append(options.Headers, broker.Header{Hosts: hosts, Name: credential.Header, Value: credential.Value})
	}
	options.Uploadable, err = network.ParseHosts("terminal.upload_allow", terminal.UploadAllow...)
	return options, err
}

// addBroker gives an allowlist its registries and its broker, if it needs one.
func (s *Site) addBroker(n *Network, user registry.User, found registry.Found) error {
	options := s.brokerOptions
	options.Listed = s.Rules
	options.Logins = found.Logins
	options.Authorities = func() (all []byte) {
		for _, authorities := range slices.Concat(user.Authorities(), found.Authorities()) {
			all = append(all, authorities.PEM...)
		}
		return all
	}
	if s.Rules.Packages {
		options.Registries = found.Registries
	} else if len(options.Logins) == 0 && len(options.Headers) == 0 {
		return nil
	}
	b, err := broker.New(options)
	if err != nil {
		return err
	}
	n.Tunnel.Broker = b
	n.Trust.Authorities = append(n.Trust.Authorities, backends.Authorities{PEM: b.Certificate(), ForNode: true})
	if s.Rules.Packages {
		n.Tunnel.Rules = s.Rules.Trusting(found.Targets()...)
		n.Tunnel.Registries = func(ctx context.Context) []network.Target {
			more := user.Ask(ctx)
			b.Guard(more.Registries...)
			return more.Targets()
		}
	}
	return nil
}

// brokeredSecrets returns the credentials that a broker may add.
func brokeredSecrets(settings *config.Config) (found secrets.List) {
	add := func(name, header string) {
		for _, value := range broker.Secrets(header) {
			found.Add(name, value)
		}
	}
	for _, credential := range settings.Terminal.Credentials {
		add("terminal.credentials.value", credential.Value)
	}
	for _, login := range registry.NewUser(append(os.Environ(), settings.PassedVariables()...), nil).Read().Logins {
		add("registry-credential", login.Authorization)
	}
	return found
}

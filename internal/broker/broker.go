// Package broker reads a sandbox's requests to a few hosts, to refuse uploads to
// registries and to add the user's credentials. It ends TLS for those hosts with an
// authority of its own. No credential and no key passes from here into a sandbox.
//
// Whether a host may be reached at all is the caller's decision.
package broker

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/policy/network"
)

// Options say which hosts a [Broker] reads, and what it does to their requests.
type Options struct {
	// Registries are for downloads only.
	Registries []Registry
	Logins     []Login
	Headers    []Header
	// Listed has the hosts that the user has allowed by name. Git may fetch any repository from them.
	Listed network.Rules
	// Uploadable has the registries that take uploads without a question.
	Uploadable network.Rules
	// Authorities, if set, returns certificates in PEM that are trusted beside the system's. It is called on first need.
	Authorities func() []byte
}

// A Broker serves the sandboxes of one turn. Its methods may be called at the same time.
type Broker struct {
	options   Options
	authority *authority
	logins    []*login
	// transport makes the pool of connections on first use, which a session without a network never comes to.
	transport func() *http.Transport
	pool      atomic.Pointer[http.Transport]
	// finders has a *Scrubber for each set of credentials that some server gets.
	finders sync.Map

	mu         sync.RWMutex
	registries []Registry
}

// A Route is a connection that has been allowed.
type Route struct {
	Target network.Target
	Client Client
	// Proxy is the host's own proxy for the target, or nil. Dial connects to that proxy, or else to the target.
	Proxy *url.URL
	Dial  func(context.Context) (net.Conn, error)
	// AdmitUpload returns why a request, given as its method and address, may not go to a registry, or nil.
	AdmitUpload func(ctx context.Context, request string) error
}

// A Client is a connection from the sandbox.
type Client interface {
	net.Conn
	CloseWrite() error
	// Writing ends once the client has stopped writing, and Context once the connection is closed.
	Writing() context.Context
	Context() context.Context
}

// New returns a broker with a new authority. The caller closes the broker.
func New(options Options) (*Broker, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, err
	}
	b := &Broker{options: options, authority: authority, registries: slices.Clone(options.Registries)}
	for _, l := range options.Logins {
		b.logins = append(b.logins, &login{Login: l})
	}
	b.transport = sync.OnceValue(func() *http.Transport {
		b.pool.Store(newTransport(options.Authorities))
		return b.pool.Load()
	})
	return b, nil
}

// Certificate returns the certificate, in PEM, of the authority that a sandbox must trust.
func (b *Broker) Certificate() []byte { return b.authority.pem() }

// Guard adds registries that were found later.
func (b *Broker) Guard(registries ...Registry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.registries = append(b.registries, registries...)
}

// Reads reports whether connections to a target must pass the broker. A nil broker reads none.
func (b *Broker) Reads(target network.Target) bool {
	return b != nil && (len(b.registriesAt(target)) > 0 || len(b.credentialsAt(target)) > 0)
}

// Close ends the idle connections to servers. It does nothing to a nil broker.
func (b *Broker) Close() {
	if b == nil {
		return
	}
	if pool := b.pool.Load(); pool != nil {
		pool.CloseIdleConnections()
	}
}

// registriesAt returns the registries that a connection to target may lead to.
func (b *Broker) registriesAt(target network.Target) (found []Registry) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	for _, registry := range b.registries {
		if mayBeSameServer(registry.Target, target) {
			found = append(found, registry)
		}
	}
	return found
}

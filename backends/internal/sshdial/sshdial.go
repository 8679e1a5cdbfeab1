// Package sshdial logs in to a host as OpenSSH's client would, from the same
// files: its configuration, keys, certificates and known hosts. It forwards
// nothing, least of all the agent.
package sshdial

import (
	"context"
	"errors"
)

// ErrUnreachable is in every error after which another try may succeed. It is
// never in one about a host key or authentication.
var ErrUnreachable = errors.New("the host cannot be reached")

// unreachable adds [ErrUnreachable] to an error, and nothing to its text.
type unreachable struct{ error }

func (u unreachable) Unwrap() []error { return []error{u.error, ErrUnreachable} }

// Options say where to log in, and with what.
type Options struct {
	// Host is a name, an alias or an address, with an optional user@ and :port.
	// User, Key and Port beat it and the configuration, as -l, -i and -p do.
	Host, User, Key string
	Port            int
	// Config stands in for the user's and the system's configuration, and
	// KnownHosts for all known_hosts files. Both hold for jump hosts too.
	Config, KnownHosts string
	// Environ is the only source of HOME, SHELL, SSH_AUTH_SOCK and ${VAR}, and
	// the environment of the commands that the configuration names.
	Environ []string
	// Ask puts a question to the person at the terminal, without echo if the
	// answer is secret. It must return when ctx ends. Nil means nobody is there.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
}

// Dialer connects to one host, any number of times.
type Dialer struct {
	// route holds the jump hosts in order, then the host itself.
	route []*host
	ask   askFunc
	// turn lets one Dial run at a time, so that questions do not cross. It guards memory.
	turn   chan struct{}
	memory *memory
}

type askFunc = func(ctx context.Context, question string, secret bool) (string, error)

// New reads the configuration, which runs its Match exec commands, and
// connects to nothing. An error is a mistake in the settings.
func New(options Options) (*Dialer, error) {
	r := &resolver{local: newLocal(options.Environ)}
	target, err := r.adopt(options)
	if err != nil {
		return nil, err
	}
	route, err := r.route(target, nil)
	if err != nil {
		return nil, err
	}
	return &Dialer{route: route, ask: options.Ask, turn: make(chan struct{}, 1), memory: newMemory()}, nil
}

// String returns user@host:port, as resolved.
func (d *Dialer) String() string { return d.route[len(d.route)-1].String() }

// Dial logs in. The client outlives ctx. What one call has been told, a later
// one does not ask again, one-time codes aside.
func (d *Dialer) Dial(ctx context.Context) (Client, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var client *Conn
	for _, h := range d.route {
		next, err := d.connect(ctx, h, client)
		if err != nil {
			if client != nil {
				_ = client.Close() // err says more
			}
			return nil, err
		}
		client = next
	}
	return client, nil
}

// Package daytona is the backend that runs commands in a sandbox rented from
// Daytona, one for each session. It is made through the REST API and entered
// through the SSH gateway. Daytona removes it by itself once it is idle or old.
//
// It is written from Daytona's API description and source, and has been run only against a stand-in.
package daytona

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/hint"
)

// Options describe one sandbox. Daytona counts whole cores, GiB and minutes, so each is rounded up.
type Options struct {
	backends.Container
	Account Account
	// MaxLife is the age at which Daytona removes the sandbox, in use or not. It must be set.
	MaxLife time.Duration
	// KnownHosts is the file that keeps the gateways' keys.
	KnownHosts string
}

// Backend is a [backends.Backend].
type Backend struct {
	service service
	sandbox remote.Sandbox
}

// New returns a backend, and touches nothing yet.
func New(options Options, guests backends.Guests) *Backend {
	b := &Backend{service: service{options}}
	b.sandbox = remote.Sandbox{
		Service: b.service, Options: options.Container, Guests: guests, Name: "the Daytona sandbox",
		Shape: []any{options.MaxLife, options.Account.Target, options.blocked()},
	}
	// On its lower tiers, Daytona's own service leaves git hosts open to a sandbox that it reports as blocked.
	if options.blocked() && options.Account.API == defaultAPI {
		b.sandbox.Unreachable = []string{"github.com:443"}
	}
	return b
}

// blocked says that the sandbox has no network of its own. An allowlist's proxy is reached through the stream.
func (o Options) blocked() bool { return o.Network != "open" }

// Plan implements [backends.Backend]. It sees whether Daytona takes the key.
func (b *Backend) Plan(ctx context.Context) (backends.Layout, error) {
	o := b.service.Options
	layout := b.sandbox.Layout(cmp.Or(o.Network, "allowlist"))
	if o.blocked() {
		layout.Firewall = "Daytona reports that it blocks the sandbox's network"
	}
	if _, err := o.order(""); err != nil {
		return layout, err
	}
	return layout, b.service.call(ctx, "list the sandboxes", http.MethodGet, "/sandbox?limit=1", nil, new(json.RawMessage))
}

// Connect implements [backends.Backend].
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	stream, err := b.sandbox.Connect(ctx)
	if err == nil {
		return b.service.deferAutoStop(stream), nil
	}
	if errors.Is(err, remote.ErrGone) && !b.service.Existing {
		err = hint.For(err).Hint("each new sandbox was taken away at once; the audit log in Daytona's dashboard says by whom")
	}
	if errors.Is(err, remote.ErrReaches) {
		_ = b.Destroy(ctx) // else Daytona removes it
		err = hint.Errorf("the daytona backend cannot enforce terminal.network: Daytona reports the sandbox as blocked, and %w", err).
			Hint("set terminal.network to open, or ask Daytona for a tier on which a sandbox's own rules hold")
	}
	return nil, err
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(ctx context.Context) error { return b.sandbox.Destroy(ctx) }

// Close implements [backends.Backend]. Each stream has its own connection.
func (b *Backend) Close() error { return nil }

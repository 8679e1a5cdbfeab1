// Package modal is the backend that rents a sandbox from Modal, one for each
// session. It ends by itself once no Berth has held it for its lifetime, and
// Modal ends it at its limit whatever runs in it.
package modal

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/distribution/reference"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/backends/modal/internal/order"
	"github.com/berth/berth/internal/hint"
)

// What Modal accepts as the limit on a sandbox's life.
const leastSeconds, mostSeconds = 10, 24 * 60 * 60

// Options describe one sandbox. Its CPUs and Memory are limits.
type Options struct {
	backends.Container
	Login Login
	// MaxSeconds is when Modal ends the sandbox. It is brought into the range that Modal accepts; zero is the longest.
	MaxSeconds int
}

// Backend is a [backends.Backend].
type Backend struct {
	service service
	sandbox remote.Sandbox
}

// New returns a backend, and touches nothing yet.
func New(options Options, guests backends.Guests) *Backend {
	options.Network = cmp.Or(options.Network, "allowlist")
	options.MaxSeconds = min(max(cmp.Or(options.MaxSeconds, mostSeconds), leastSeconds), mostSeconds)
	b := &Backend{service: service{options: options, guests: guests}}
	b.sandbox = remote.Sandbox{
		Service: &b.service, Options: options.Container, Guests: guests, Name: "the Modal sandbox",
		Shape: []any{options.blocked(), options.MaxSeconds},
	}
	return b
}

func (o Options) blocked() bool { return o.Network != "open" }

func (o Options) check() error {
	// The name becomes a line of a Dockerfile, and may come from a repository.
	if _, err := reference.ParseNormalizedNamed(o.Image); err != nil && !isImageID(o.Image) {
		return hint.Errorf("%.200q is not the name of an image", o.Image).Hint("%s", order.CureForImage)
	}
	if o.CPUs > 0 && o.CPUs < order.LeastCPUs || o.Memory > 0 && o.Memory < order.LeastMemory {
		return hint.Errorf("a Modal sandbox has at least %v cores and %d MiB", order.LeastCPUs, order.LeastMemory).
			Hint("raise terminal.container_cpu or container_memory")
	}
	return nil
}

// Plan implements [backends.Backend]. It tries the token.
func (b *Backend) Plan(ctx context.Context) (backends.Layout, error) {
	o := b.service.options
	layout := b.sandbox.Layout(o.Network)
	if o.blocked() {
		layout.Firewall = "Modal is told to block all of the sandbox's network"
	}
	if err := o.check(); err != nil {
		return backends.Layout{}, err
	}
	_, err := b.service.ask(ctx, order.Order{Verb: order.LogIn})
	return layout, err
}

// Connect implements [backends.Backend].
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	if err := b.service.options.check(); err != nil {
		return nil, err
	}
	stream, err := b.sandbox.Connect(ctx)
	if errors.Is(err, remote.ErrGone) && !b.service.options.Existing {
		// Each sandbox has ended as it began.
		err = hint.Errorf("%s", hint.Cause(err)).
			Hint("see that the image %s has /bin/sh and sleep, and is for linux/amd64", b.service.options.Image)
	}
	return stream, err
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(ctx context.Context) error { return b.sandbox.Destroy(ctx) }

// Close implements [backends.Backend]. Each call has its own connection.
func (b *Backend) Close() error { return nil }

// Package local is the backend that runs commands on this machine, on a copy
// of the files, confined by bubblewrap or else held by Landlock.
package local

import (
	"context"
	"io"
	"runtime"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/jail"
)

// Options describe one sandbox.
type Options = jail.Options

// Backend is a [backends.Backend].
type Backend struct {
	options Options
	guests  backends.Guests
	site    *jail.Site
}

// New returns a backend, and touches nothing yet.
func New(options Options, guests backends.Guests) *Backend {
	return &Backend{options: options, guests: guests}
}

// Plan implements [backends.Backend].
func (b *Backend) Plan(ctx context.Context) (layout backends.Layout, err error) {
	if b.site, err = jail.Plan(ctx, b.options); err != nil {
		return layout, err
	}
	return b.site.Layout, nil
}

// Connect implements [backends.Backend].
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	guest, err := b.guests.Program(ctx, runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	return b.site.Start(guest)
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(context.Context) error { return jail.Remove(b.options.Dir) }

// Close implements [backends.Backend].
func (b *Backend) Close() error { return nil }

// Package local is the backend that runs commands on this machine, on a copy
// of the files, confined by bubblewrap or else held by Landlock.
package local

import (
	"context"
	"io"
	"path/filepath"
	"runtime"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/depot"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/shelf"
)

// Options describe one sandbox.
type Options = jail.Options

// Backend is a [backends.Backend].
type Backend struct {
	options Options
	guests  backends.Guests
	site    *jail.Site
	bundles backends.Bundles
	// environment is the key of the one that a new sandbox starts from.
	environment string
}

// New returns a backend, and touches nothing yet.
func New(options Options, guests backends.Guests) *Backend {
	return &Backend{options: options, guests: guests}
}

// Plan implements [backends.Backend].
func (b *Backend) Plan(ctx context.Context) (layout backends.Layout, err error) {
	findGuest := func() (string, error) { return b.guests.Program(ctx, runtime.GOOS, runtime.GOARCH) }
	if b.site, err = jail.Plan(ctx, b.options, findGuest); err != nil {
		return layout, err
	}
	return b.site.Layout, nil
}

// AddBundle implements [backends.Bundler].
func (b *Backend) AddBundle(bundle backends.Bundle) (string, error) {
	if err := depot.CheckLoader("this machine", bundle.Loader()); err != nil {
		return "", err
	}
	if err := b.bundles.Add(bundle); err != nil {
		return "", err
	}
	return b.site.ShowBundle(bundle.Key, bundle.Dir), nil
}

// Connect implements [backends.Backend].
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	guest, err := b.guests.Program(ctx, runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	guestStream, err := b.site.Start(guest, b.environment)
	if err != nil {
		return nil, err
	}
	packDir := b.options.PackDir()
	return stream{guestStream, packDir, shelf.New(b.options.Shelf, packDir)}, nil
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(context.Context) error {
	if err := jail.Remove(b.options.Dir); err != nil || b.options.Shelf == "" {
		return err
	}
	return sweepShelves(filepath.Dir(b.options.Shelf))
}

// Close implements [backends.Backend].
func (b *Backend) Close() error {
	b.bundles.Close()
	return nil
}

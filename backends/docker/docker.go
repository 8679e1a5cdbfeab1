// Package docker is the backend that runs commands in a container, one for each
// session. The guest is also the container's first process, which ends, and so
// has the container removed, once no Berth has held it for its lifetime.
package docker

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/docker/docker/api/types/system"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/docker/internal/engine"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
)

const (
	// engineLimit bounds a request to the engine that moves no image.
	engineLimit = 2 * time.Minute
	// reconnectPatience is for an engine that restarts, or a network that comes back.
	reconnectPatience = 30 * time.Second
)

// errGone is the error of Connect with [backends.Container.Existing].
var errGone = errors.New("its container is gone, or was made with other settings")

// Address says which engine. It holds no secrets, and its JSON form may be stored.
type Address = engine.Address

// Options describe one sandbox. Its Image is empty for the default one, and
// its Network must be set. Its Environ is also for registry credentials.
type Options struct {
	backends.Container
	Address Address
	// Dir is a folder on this machine for the backend's own use.
	Dir string
	// Repository is for a label. Sessions with the same Store, unless that is empty, share prepared environments.
	Repository, Store string
	// Checkout is the user's folder, for a label by which people tell containers apart.
	Checkout string

	// Mount, if set, is a folder to work in, in place of a copy. Hidden are
	// paths that commands must not see in it.
	Mount  string
	Hidden []string
	// Volumes are written as for `docker run --volume`.
	// Secret paths are covered where they lie in one.
	Volumes, Secret []string
	// HostUser runs commands with the ids of the user on this machine.
	HostUser bool
}

// Backend is a [backends.Backend].
type Backend struct {
	options Options
	guests  backends.Guests
	engine  *engine.Engine

	bundles backends.Bundles

	// What Plan has found.
	info    system.Info
	volumes []volume
	// used is set once there has been a stream.
	used bool
	// environment is the key of the one that a new container starts from.
	environment string
	// user is who the container's commands run as, unless elevated makes that root.
	user     string
	elevated bool
}

// New returns a backend, and touches nothing yet.
func New(options Options, guests backends.Guests) *Backend {
	return &Backend{options: options, guests: guests}
}

func (b *Backend) open(ctx context.Context) (err error) {
	if b.engine == nil {
		if b.engine, err = engine.Open(ctx, b.options.Address, b.options.Environ); err != nil {
			return &backends.UnavailableError{Err: err}
		}
	}
	return nil
}

// reopen drops the connections that a stream had beside it, since what ended that may have silenced them.
func (b *Backend) reopen(ctx context.Context) error {
	_ = b.closeEngine() // nothing is under way on them
	for deadline := awake.Now().Add(reconnectPatience); ; {
		b.options.Progress.Report("connecting to the Docker daemon", 0, 0)
		if err := b.open(ctx); err == nil || awake.Now().After(deadline) {
			return err
		}
		if backends.Pause(ctx, 500*time.Millisecond) != nil {
			return ctx.Err()
		}
	}
}

// Connect implements [backends.Backend].
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	if b.used {
		if err := b.reopen(ctx); err != nil {
			return nil, err
		}
	}
	b.used = true
	spec, err := b.spec()
	if err != nil {
		return nil, err
	}
	return jail.WithPlaceholder(spec.placeholder, func() (io.ReadWriteCloser, error) {
		return withMountPoints(b.options.Mount, spec.points, func() (io.ReadWriteCloser, error) { return b.enter(ctx, spec) })
	})
}

func (b *Backend) enter(ctx context.Context, s *spec) (io.ReadWriteCloser, error) {
	guest, err := b.rejoinOrCreate(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := b.deliver(ctx, guest.container, s); err != nil {
		_ = guest.Close() // the error says more
		return nil, err
	}
	return wire.NewHostLink(guest, "the Docker daemon", func(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
		return b.redial(ctx, guest.container, socket)
	}), nil
}

func (b *Backend) rejoinOrCreate(ctx context.Context, s *spec) (*stream, error) {
	if stream := b.rejoin(ctx, s); stream != nil {
		return stream, nil
	}
	if b.options.Existing {
		return nil, errGone
	}
	id, err := b.create(ctx, s)
	if err != nil {
		return nil, err
	}
	stream, err := b.attach(ctx, id, s.config.Labels[labelUser], s)
	if err != nil {
		return nil, errors.Join(err, b.remove(context.WithoutCancel(ctx), id))
	}
	return stream, nil
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(ctx context.Context) error {
	if err := b.open(ctx); err != nil {
		return err
	}
	containers, err := b.tidy(ctx)
	for _, c := range containers {
		err = errors.Join(err, b.remove(ctx, c.ID))
	}
	return err
}

// Close implements [backends.Backend].
func (b *Backend) Close() error {
	b.bundles.Close()
	return b.closeEngine()
}

func (b *Backend) closeEngine() error {
	e := b.engine
	b.engine = nil
	if e == nil {
		return nil
	}
	return e.Close()
}

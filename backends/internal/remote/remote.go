// Package remote is what the backends share whose sandbox is a container that
// some service keeps. Such a backend makes, finds and removes containers, and
// runs a shell in one. This package turns that shell into a guest.
package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/install"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// The labels of a container: the session's name, and a digest of how the container was made.
const (
	SessionLabel = "berth.session"
	SpecLabel    = "berth.spec"
)

// workspace is made by the container's user, who must be able to write to /berth. The top of
// a volume would belong to root, and git and others distrust such a folder.
const workspace = "/berth/workspace"

// attempts bounds the containers that one Connect makes, since one may be taken away as it starts.
const attempts = 3

// Service keeps one session's containers. Its errors have the service's own words, and a hint.
// One that says nothing of the request, such as a dropped connection, is a [backends.UnavailableError].
type Service interface {
	// Find returns all that have the session's label.
	Find(ctx context.Context) ([]Container, error)
	// Create makes one with both labels, and returns once it runs. After an error it leaves none.
	Create(ctx context.Context, spec string) (id string, err error)
	// Shell runs /bin/sh in one, without a terminal, until that ends or ctx does. The end of
	// stdin must reach the shell, and Shell must not wait for it. An exit code other than 0 is an error.
	Shell(ctx context.Context, id string, stdin io.Reader, stdout, stderr io.Writer) error
	// Remove returns once one is gone, also if it was before.
	Remove(ctx context.Context, id string) error
}

// Container is one of a session's.
type Container struct {
	ID, Spec string
	// Ended says why it cannot be used, in the service's words. It is empty for one that runs.
	Ended string
}

// ErrGone is wrapped by an error that says that a container has been taken away.
var ErrGone = errors.New("its container is gone")

// Sandbox has the Connect and the Destroy of a [backends.Backend].
type Sandbox struct {
	Service Service
	Options backends.Container
	Guests  backends.Guests
	// Name is what people call the container, such as "the pod".
	Name string
	// Shape has what else the container is made from. One of another shape is not used again.
	Shape any
	// Unreachable are addresses that the container must fail to connect to. They are words for its shell.
	Unreachable []string
	// Patience is how long a container that seems to run is tried again while its shell is unavailable.
	Patience time.Duration
}

// Layout returns that of a sandbox with this network.
func (s *Sandbox) Layout(network string) backends.Layout {
	layout := s.Options.Layout(workspace)
	layout.Far, layout.Network = true, network
	return layout
}

// Command returns a container's first process. It ends if no guest arrives, and then once none has had the container for its lifetime.
func Command(lifetime time.Duration) []string {
	const script = `waited=0; until [ -x "$1" ]; do [ $((waited += 1)) -le 120 ] && sleep 1 || exit; done; exec "$1" -hold "$2"`
	return []string{"/bin/sh", "-c", script, "berth", jail.GuestPath, lifetime.String()}
}

// Connect starts a guest in the session's container, which it makes unless there is one as it would be made now.
func (s *Sandbox) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	// A service may kill its shell when the connection drops, so the guest is a child of that shell, which gives up the stream.
	const start = `exec 3<&0; "$guest" -resident %s %s <&3 3<&- & exec <&- >&- 3<&-; wait $!; exit`
	guest, err := s.enter(ctx, fmt.Sprintf(start, jail.StatePath, workspace))
	if err != nil {
		return nil, err
	}
	return wire.NewHostLink(guest, s.Name, func(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
		return s.redial(ctx, guest.container, socket)
	}), nil
}

// redial is a [wire.Redial] for a container. It is worth another attempt for as long as the container may be there.
func (s *Sandbox) redial(ctx context.Context, id, socket string) (io.ReadWriteCloser, error) {
	quiet := Sandbox{Service: s.Service, Options: backends.Container{Image: s.Options.Image}, Guests: s.Guests, Name: s.Name}
	next, err := quiet.attach(ctx, id, `exec "$guest" -attach `+socket)
	if err == nil {
		return next, nil
	}
	if err = s.inquest(id, err); errors.Is(err, ErrGone) || errors.Is(err, install.ErrNoRoom) {
		return nil, err
	}
	return nil, &backends.UnavailableError{Err: err}
}

// Probe does as Connect, and only sees whether the container keeps from what it must not reach.
func (s *Sandbox) Probe(ctx context.Context) error {
	stream, err := s.enter(ctx, "echo; exit")
	if err != nil {
		return err
	}
	return stream.Close()
}

// enter has the container's shell run start, which must print a line break.
func (s *Sandbox) enter(ctx context.Context, start string) (stream *guestStream, err error) {
	for range attempts {
		if stream, err = s.tryToEnter(ctx, start); !errors.Is(err, ErrGone) || s.Options.Existing {
			return stream, err
		}
	}
	return nil, hint.Errorf("%s was taken away %d times as it started: %w", s.Name, attempts, err).
		Hint("see what removes it, or try again later")
}

func (s *Sandbox) tryToEnter(ctx context.Context, start string) (*guestStream, error) {
	o := s.Options
	spec := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, []any{o.Image, o.Lifetime, o.CPUs, o.Memory, s.Shape, s.Guests.Version()})))
	id, err := s.keepOnly(ctx, spec)
	if err != nil {
		return nil, err
	}
	if id == "" && o.Existing {
		return nil, ErrGone
	}
	if id != "" {
		return s.reach(ctx, id, start)
	}
	s.Options.Progress.Report("starting "+s.Name, 0, 0)
	if id, err = s.Service.Create(ctx, spec); err != nil {
		return nil, err
	}
	stream, err := s.reach(ctx, id, start)
	if err != nil && !errors.Is(err, ErrReaches) { // it has nothing to keep
		_ = s.Service.Remove(context.WithoutCancel(ctx), id) // else it ends by itself
	}
	return stream, err
}

// reach attaches to a container, or else finds out whether it is gone. A shell may end with no word of that.
func (s *Sandbox) reach(ctx context.Context, id, start string) (*guestStream, error) {
	for deadline := awake.Now().Add(s.Patience); ; {
		stream, err := s.attach(ctx, id, start)
		if err == nil || ctx.Err() != nil || errors.Is(err, ErrReaches) {
			return stream, err
		}
		err = s.inquest(id, err)
		if !backends.Unavailable(err) || awake.Now().After(deadline) {
			return nil, err
		}
		s.Options.Progress.Report("waiting for "+s.Name+" to answer", 0, 0)
		if err := backends.Pause(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

// keepOnly returns the container to go on with, if any, and removes the session's others.
func (s *Sandbox) keepOnly(ctx context.Context, spec string) (id string, err error) {
	found, err := s.find(ctx)
	for _, c := range found {
		if id == "" && c.Ended == "" && (c.Spec == spec || s.Options.Existing) {
			id = c.ID
		} else {
			_ = s.Service.Remove(ctx, c.ID) // else it ends by itself
		}
	}
	return id, err
}

// find waits a while for a service that has answered before, since what ended a stream may pass.
func (s *Sandbox) find(ctx context.Context) ([]Container, error) {
	const patience = 30 * time.Second
	for deadline := awake.Now().Add(patience); ; {
		found, err := s.Service.Find(ctx)
		if !backends.Unavailable(err) || awake.Now().After(deadline) {
			return found, err
		}
		s.Options.Progress.Report("looking for "+s.Name, 0, 0)
		if err := backends.Pause(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

// Destroy removes the session's containers.
func (s *Sandbox) Destroy(ctx context.Context) error {
	found, err := s.Service.Find(ctx)
	for _, c := range found {
		err = errors.Join(err, s.Service.Remove(ctx, c.ID))
	}
	return err
}

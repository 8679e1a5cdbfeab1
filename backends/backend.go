// Package backends is the host's end of a sandbox. A [Backend] makes the
// sandbox and opens a stream to the guest in it. All the rest goes over that
// stream, through [Sandbox], and is the same for every backend.
package backends

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
)

// Backend is the place where one session's commands run. It serves one goroutine at a time.
type Backend interface {
	// Plan says what the sandbox will be like, and makes it only if nothing else
	// can tell. It fails if the backend cannot enforce what was asked of it, or with an
	// [UnavailableError] if it cannot be reached. Beside that error, the layout
	// is what the settings alone tell, or else zero.
	Plan(ctx context.Context) (Layout, error)
	// Connect makes the sandbox, unless it is still there, and starts a guest
	// in it, in place of any other. Closing the stream ends the guest, and
	// says why if it had failed. A stream whose connection can drop is a
	// [wire.HostLink], or runs over one.
	Connect(ctx context.Context) (io.ReadWriteCloser, error)
	// Destroy removes the sandbox with its files. It needs no Plan.
	Destroy(ctx context.Context) error
	// Close lets go of the connections that the backend holds.
	Close() error
}

// Layout describes a sandbox as it really is.
type Layout = wire.Layout

// Wall says what the thing that holds commands can do.
type Wall = wire.Wall

// NetworkError says that a backend cannot enforce the network that was asked for.
type NetworkError = wire.NetworkError

// Ceilings bound a sandbox that is no container. The zero value asks for the defaults.
type Ceilings = ceiling.Settings

// Unlimited lifts one of the [Ceilings].
const Unlimited = ceiling.Unlimited

// UnavailableError says that a backend is out of reach, through no mistake in the settings.
type UnavailableError struct{ Err error }

func (e *UnavailableError) Error() string { return e.Err.Error() }
func (e *UnavailableError) Unwrap() error { return e.Err }

// Unavailable reports whether err is, or wraps, an [UnavailableError].
func Unavailable(err error) bool { return errors.As(err, new(*UnavailableError)) }

// Progress hears what a backend is busy with, and how many of a total of bytes that has moved, if any.
type Progress func(what string, done, total int64)

// Report calls p, unless that is nil.
func (p Progress) Report(what string, done, total int64) {
	if p != nil {
		p(what, done, total)
	}
}

// Container describes a sandbox in a container, whichever backend makes that.
type Container struct {
	// Session tells the container from all others there. It has at most 63 lower-case letters, digits and hyphens.
	Session string
	Image   string
	// Network is open, allowlist or none; if empty, it is allowlist where that can be enforced.
	// HomeMode is auto, profile, or real for the image's own.
	Network, HomeMode string
	// Environ is the user's environment, for harmless variables. Extra is passed on to commands as it is.
	Environ, Extra []string
	// Git asks for a private git directory.
	Git bool
	// Lifetime is how long the container stays without a guest. It, CPUs and Memory, which is in MiB, are zero for no limit.
	Lifetime time.Duration
	CPUs     float64
	Memory   int
	// MemoryOptional accepts a machine that cannot limit memory.
	MemoryOptional bool
	// Existing has Connect make no container. Where a service keeps them, it takes the session's however that was made.
	Existing bool
	// Progress and Notice may be nil.
	Progress Progress
	Notice   func(text string)
}

// Layout returns what all containers have in common, for one whose workspace is at that path.
func (c Container) Layout(workspace string) Layout {
	layout := Layout{
		System: "linux", Container: true, Confined: true, Wall: wire.Container, Network: c.Network, Workspace: workspace,
		Packs: jail.PacksPath, State: jail.StatePath, Scratch: jail.StatePath, Env: jail.ForImage(c.Environ),
	}
	if c.HomeMode != "real" {
		layout.Env = append(layout.Env, "HOME="+jail.HomePath)
	}
	layout.Env = append(layout.Env, c.Extra...)
	if c.Git {
		layout.GitDir = workspace + "/.git"
	}
	return layout
}

// Pause waits, unless ctx ends first.
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

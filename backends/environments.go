package backends

import (
	"context"

	"github.com/berth/berth/backends/internal/prepared"
	"github.com/berth/berth/backends/internal/wire"
)

// Environments is a [Backend] that can keep a prepared sandbox as an environment, and give new sandboxes
// a private copy of that. An environment is never written again. The host names it by a key, which is a hex number.
type Environments interface {
	// Survey follows Plan.
	Survey(ctx context.Context) (Survey, error)
	// StartFrom chooses the environment for the new sandboxes that Connect makes. If it is gone by then, they start without one.
	StartFrom(key string)
	// Keep makes an environment of the sandbox, which has been stripped and closed. It takes the place of any other with that key.
	Keep(ctx context.Context, key string) error
	// Prune removes the repository's environments that are neither wanted nor in use, and returns the keys of the others. It needs no Plan.
	Prune(ctx context.Context, wanted []string) (left []string, err error)
}

// A Survey says what the place of a sandbox has.
type Survey = prepared.Survey

// MarkEnvironment is the mark of a sandbox that has started from an environment. Its value is the environment's key.
const MarkEnvironment = prepared.Mark

// Elevator is a [Backend] whose commands can be root for a while, to install system packages.
type Elevator interface {
	// CanElevate follows Connect. It is false if commands are root already, or must not be.
	CanElevate() bool
	// Elevate says whether the guests that Connect starts are root. The sandbox's files go to each new guest's user.
	Elevate(root bool)
}

// Strip says what an environment keeps of a workspace.
type Strip = wire.Strip

// Strip ends all commands, and leaves only what an environment keeps. It reports whether ignored files lay outside the request's Only.
func (s *Sandbox) Strip(ctx context.Context, strip Strip) (narrowed bool, err error) {
	s.reports.drop()
	err = s.ask(ctx, syncLimit, wire.Request{Strip: &strip}, &narrowed)
	return narrowed, err
}

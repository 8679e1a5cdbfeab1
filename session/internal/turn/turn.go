// Package turn runs a driver in a session. A turn plans the sandbox, stores the session as running, starts
// the sandbox while the driver begins its work, and at the end puts the work on the branch and stores the outcome.
package turn

import (
	"context"
	"sync"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/activity"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/work"
)

// A Runner begins the turns of one client.
type Runner struct {
	Settings *config.Config
	Book     *ledger.Book
	Planner  *site.Planner
	Queue    *gate.Queue
	Cleaner  *cleanup.Cleaner
}

// A Spec says how a turn begins.
type Spec struct {
	Task string
	// Resumed says that the session is stored already.
	Resumed bool
	// Setup and Verify replace the session's own, unless they are empty. The same holds for Toolsets.
	Setup, Verify, Toolsets []string
	// Publish lists ports of the sandbox that the host is to listen on.
	Publish []string
	// Attended says that a person sees the notices, and can be asked.
	Attended bool
	// OnStart is called once the session is stored as running. It may be nil.
	OnStart func(store.Session)
	// OnWait is called with the top session's record when it, or a session below it, has begun to wait for a person. It may be nil.
	OnWait func(store.Session)
	// Advise, if set, runs beside the driver, once the sandbox has its files or is slow to get them.
	Advise func(context.Context)
}

// A Turn is one use of a session. Its methods serve one goroutine at a time.
type Turn struct {
	runner *Runner
	spec   Spec
	driver drive.Driver
	env    *drive.Env
	// parent is nil for the turn that the user has started.
	parent   *Turn
	gate     *gate.Gate
	approver *gate.Approver

	// ctx ends when the turn is interrupted, and when the sandbox has failed for good.
	ctx    context.Context
	cancel context.CancelFunc
	// interrupted ends only in the first case.
	interrupted context.Context
	interrupt   context.CancelFunc
	unwatch     func()
	advising    sync.WaitGroup
	// paused says that the turn is a chat's, and that the outcome of its last message has been stored.
	paused bool
}

// Begin stores a session as running, and starts its sandbox in the background. The caller
// runs the turn, or ends it. After an error nothing was started, and the session is closed.
func (r *Runner) Begin(ctx context.Context, s *work.Session, spec Spec, driver drive.Driver) (*Turn, error) {
	return r.newTurn(s, spec, driver).begin(ctx)
}

func (r *Runner) newTurn(s *work.Session, spec Spec, driver drive.Driver) *Turn {
	t := &Turn{runner: r, spec: spec, driver: driver}
	t.env = &drive.Env{
		Settings: r.Settings, Book: r.Book, Cleaner: r.Cleaner, Session: s, Children: spawner{t}, Activity: activity.New(),
		Kind: driver.Plan().Kind, Attended: spec.Attended, Resumed: spec.Resumed,
	}
	return t
}

// Env returns what the turn's driver works with.
func (t *Turn) Env() *drive.Env { return t.env }

// Context ends when the turn cannot go on.
func (t *Turn) Context() context.Context { return t.ctx }

// Interrupted reports whether the caller's context has ended, or `berth stop` has asked for the end.
func (t *Turn) Interrupted() bool { return t.interrupted.Err() != nil }

func (t *Turn) ledger() *ledger.Ledger { return t.env.Ledger() }

// owner returns the turn that answers for what this turn asks: itself, unless it is a check.
func (t *Turn) owner() *Turn {
	if t.env.Family.Spec.Role == store.Checker {
		return t.parent
	}
	return t
}

func (t *Turn) top() *Turn {
	if t.parent == nil {
		return t
	}
	return t.parent.top()
}

// above returns the ids of the sessions above this one, the nearest first.
func (t *Turn) above() (ids []string) {
	for parent := t.parent; parent != nil; parent = parent.parent {
		ids = append(ids, parent.ledger().ID())
	}
	return ids
}

// Drive has the driver do its work. The caller passes the result to [Turn.End].
func (t *Turn) Drive() drive.Result {
	if failure := t.env.Box.Failure(); failure != nil && t.env.Kind == drive.Lead {
		return drive.Failed(failure)
	}
	if t.env.Kind == drive.UserCommand {
		t.AwaitAdvice()
	}
	return t.driver.Drive(t.ctx, t.env, t.spec.Task)
}

// AwaitAdvice comes before the user's own command, so that the advice is shown before the command's output.
func (t *Turn) AwaitAdvice() { t.advising.Wait() }

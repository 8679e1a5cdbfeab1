// Package turn runs a driver in a session. A turn plans the sandbox, stores the session as running, starts
// the sandbox while the driver begins its work, and at the end puts the work on the branch and stores the outcome.
package turn

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/activity"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/prepare"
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

// A Spec says how a turn begins. The session package describes most fields, in its type Start.
type Spec struct {
	Task string
	// Resumed says that the session is stored already.
	Resumed bool
	// Queued says that the session is new, but has been stored with its task while it waited. See [Enqueue].
	Queued bool
	// Budget, if set, is shared with other sessions, and takes the place of the session's own.
	Budget *guard.Budget
	// Prepare, Setup, Verify and Toolsets replace the session's own, unless they are empty.
	Prepare, Setup, Verify, Toolsets []string
	// Publish lists ports of the sandbox that the host is to listen on.
	Publish []string
	// Attended says that a person sees the notices, and can be asked.
	Attended bool
	// OnStart, if set, is called once the session is stored as running.
	OnStart func()
	// OnWait, if set, is called when the session, or a session below it, has begun to wait for a person.
	OnWait func()
	// Origin is where the files of a new session have come from.
	Origin work.Origin
}

// A Turn is one use of a session: a task, a command, or a chat for as long as its sandbox stays up.
// In a chat it therefore lasts over several messages, each of which the manual calls a turn.
// Its methods serve one goroutine at a time.
type Turn struct {
	// Env is what the turn's driver works with.
	Env *drive.Env

	runner *Runner
	spec   Spec
	driver drive.Driver
	plan   drive.Plan
	repo   repoSettings
	// parent is nil for the turn that the user has started. above has the ids of the sessions above, the nearest first.
	parent *Turn
	above  []string

	// ctx ends when the turn is interrupted, when the sandbox has failed for good, and when the turn ends.
	ctx     context.Context
	cancel  context.CancelFunc
	unwatch func()
	// stopWatching ends the watch for an interruption, which lasts until the work is saved.
	stopWatching func()
	// advising and watching count the goroutines that run beside the driver.
	advising, watching sync.WaitGroup
	// paused says that the turn is a chat's, and that the outcome of its last message has been stored.
	paused bool
}

// Begin stores a session as running, and starts its sandbox in the background. The caller
// calls [Turn.Drive] and then [Turn.End]. After an error nothing was started, and the session is closed.
func (r *Runner) Begin(ctx context.Context, s *work.Session, spec Spec, driver drive.Driver) (*Turn, error) {
	return r.newTurn(s, spec, driver).begin(ctx)
}

func (r *Runner) newTurn(s *work.Session, spec Spec, driver drive.Driver) *Turn {
	t := &Turn{runner: r, spec: spec, driver: driver, plan: driver.Plan()}
	t.Env = &drive.Env{
		Settings: r.Settings, Book: r.Book, Cleaner: r.Cleaner, Session: s, Children: t, Activity: activity.New(),
		Kind: t.plan.Kind, Attended: spec.Attended, Resumed: spec.Resumed,
	}
	return t
}

// Context returns a context that ends when the turn cannot go on.
func (t *Turn) Context() context.Context { return t.ctx }

func (t *Turn) ledger() *ledger.Ledger { return t.Env.Ledger() }

// Drive has the driver do its work. The caller passes the result to [Turn.End].
func (t *Turn) Drive() drive.Result {
	if failure := t.Env.Box.Failure(); failure != nil && t.Env.Kind == drive.Lead {
		return drive.Failed(failure)
	}
	if t.Env.Kind == drive.UserCommand {
		t.AwaitAdvice()
	}
	return t.driver.Drive(t.ctx, t.Env, t.spec.Task)
}

// AwaitAdvice waits for the notices about what a new session lacks, which come before the output of the user's own command.
func (t *Turn) AwaitAdvice() { t.advising.Wait() }

// assemble makes the turn's gate, box and journal, once its site is planned.
func (t *Turn) assemble() {
	env := t.Env
	// The owner shows the turn's progress and notes its activity. A check or a preparation leaves both to the session that it serves.
	owner := t
	options := gate.Options{
		Ledger: t.ledger(), Activity: env.Activity, Above: t.above, OnWait: t.spec.OnWait,
		Attended: env.Attended, ByUser: env.Kind == drive.UserCommand, Subagent: env.Family.Spec.Role == store.Subagent,
	}
	if t.parent != nil {
		options.Parent = t.parent.Env.Gate
	}
	for owner.Env.Family.Spec.Role.Throwaway() {
		owner = owner.parent
	}
	if owner != t {
		env.Gate = owner.Env.Gate.ForCheck(env.Site)
	} else {
		env.Gate = gate.New(t.runner.Queue, env.Site, options)
	}
	env.Activity = owner.Env.Activity
	var choose func(context.Context) (prepare.Choice, error)
	if env.Family.Spec.Role != store.Preparer {
		choose = func(ctx context.Context) (prepare.Choice, error) { return command.Chooser(env).Choose(ctx) }
	}
	env.Box = box.New(box.Options{
		Session: env.Session, Site: env.Site, Settings: env.Settings, Mask: env.Book.Mask, Gate: env.Gate, Activity: env.Activity,
		Owner: owner.ledger(), Above: t.above, Resumed: env.Resumed, Environment: env.Environment,
		Choose: choose, OnUnprepared: t.noteUnprepared, Supply: t.supply, ShowTail: owner.tailViewer(), DiskHint: t.diskHint, OnFailure: t.cancel,
	})
	env.Journal = ledger.NewJournal(t.ledger(), env.Box.SaveResult)
}

// tailViewer returns the function that shows a person the output of the turn's commands, or nil if nobody watches a chat.
// It waits for the observer, so that tails do not pile up before a terminal that is slow.
func (t *Turn) tailViewer() func(context.Context, agent.Tail) {
	if t.Env.Kind != drive.Chat || !t.Env.Attended {
		return nil
	}
	return func(ctx context.Context, tail agent.Tail) {
		t.ledger().Show(tail)
		t.Env.Book.AwaitObserver(ctx)
	}
}

// diskHint tells the user how to go on with the top session after a disk has become nearly full.
func (t *Turn) diskHint() string {
	top := t.Env.Top()
	r, resume := top.Record(), "run"
	if r.Pipeline != nil {
		resume = "pipeline"
	} else if top.Kind == drive.UserCommand {
		resume = "exec"
	}
	return fmt.Sprintf("free space there, with `berth prune` or in `berth shell %s`. The work so far is kept: go on with `berth %s -r %[1]s`", r.ID, resume)
}

// supply gives a new sandbox the session's skills, and the pages that earlier steps of its pipeline have fetched.
func (t *Turn) supply(ctx context.Context, sandbox *backends.Sandbox) error {
	if t.Env.Family.Spec.Role == store.Preparer { // whose files other sessions get
		return nil
	}
	t.Env.Knowledge().SupplySkills(ctx, sandbox, t.Env.Record().Skills, t.ledger().Notify)
	fetched := t.Env.Fetched()
	if fetched == "" {
		return nil
	}
	const atOnce = 16 // so that a far sandbox does not cost a round trip for each page
	var writes errgroup.Group
	writes.SetLimit(atOnce)
	err := fetched.Each(func(name string, content []byte) {
		writes.Go(func() error { return sandbox.Write(ctx, path.Join(t.fetchedDir(), name), content) })
	})
	if err = errors.Join(err, writes.Wait()); err != nil {
		return fmt.Errorf("cannot give the sandbox the fetched pages: %w", err)
	}
	return nil
}

// fetchedDir returns the folder in the sandbox that has its own copy of the fetched pages, from which nothing comes back.
func (t *Turn) fetchedDir() string { return path.Join(t.Env.Site.Layout.State, "fetched") }

// fetchedEnv returns the variable that names that folder, if there are to be any pages.
func (t *Turn) fetchedEnv() []string {
	if t.Env.Fetched() == "" {
		return nil
	}
	return []string{"BERTH_FETCHED=" + t.fetchedDir()}
}

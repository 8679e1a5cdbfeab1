// Package box keeps one sandbox up for a turn, with the session's files in it. It starts
// the sandbox, replaces it when it is lost, and brings its changes back as checkpoints.
package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/session/internal/activity"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/prepare"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// maxLosses bounds how often one turn replaces a lost sandbox.
const maxLosses = 5

// Options say whose sandbox a [Box] keeps.
type Options struct {
	Session *work.Session
	Site    *site.Site
	// Settings are the client's, and Mask is its masker.
	Settings *config.Config
	Mask     *redact.Masker
	Gate     *gate.Gate
	Activity *activity.Monitor
	// Owner is the session that tells the user of the sandbox's progress. For a check, that is the session which is checked.
	Owner *ledger.Ledger
	// Above has the ids of the sessions above this one.
	Above []string
	// Resumed says that the session has had earlier turns.
	Resumed bool
	// Environment is what the repository asks of each sandbox.
	Environment Environment
	// Choose, if set, has the backend start from a prepared environment. OnUnprepared hears of the commands that fail on the user's own files.
	Choose       func(context.Context) (prepare.Choice, error)
	OnUnprepared func(lines []string)
	// Supply, if set, puts into each new sandbox what is no part of its workspace.
	Supply func(context.Context, *backends.Sandbox) error
	// ShowTail, if set, gets the last lines of a command that takes a while. It is not called again until it has returned.
	ShowTail func(context.Context, agent.Tail)
	// DiskHint tells the user how to go on after a disk has become nearly full.
	DiskHint func() string
	// OnFailure ends the turn. [Box.Failure] then says why.
	OnFailure func()
}

// A Box keeps the sandbox of one turn.
//
// It does one step at a time: a call, and then the checkpoint of that call. So a
// caller waits for the journal, which makes the checkpoints, before its next call.
type Box struct {
	Preparation *Preparation

	options  Options
	ledger   *ledger.Ledger
	files    *worktree.Worktree
	layout   backends.Layout
	network  *proxy
	step     lastStep
	services services
	// started is closed when the first attempt to bring the sandbox up is over. filled is closed before that, once the sandbox has the files.
	started, filled chan struct{}
	// touchedAtStart stands in for the session's list of changed files while the start may change that list.
	touchedAtStart []string

	// impatient ends once the turn is interrupted, or has waited in vain. No connection is waited for after that.
	impatient   context.Context
	stopWaiting context.CancelFunc

	mu    sync.Mutex
	state state
}

// state is the part of a [Box] that changes.
type state struct {
	// sandbox is nil until a sandbox has the session's files.
	sandbox *backends.Sandbox
	// failure is why the turn cannot go on.
	failure error
	losses  int
	// woke is the end of the latest sleep after which the sandbox has been heard.
	woke time.Time
	// rebuilt says that the sandbox is a new one, without what the last sandbox had.
	rebuilt bool
	// moved says that the last turn ran in another place.
	moved bool
	// news is what the model has yet to hear of a sandbox that was replaced.
	news string
	// warning is what the model has yet to hear of a preparation that failed.
	warning string
	// repositories are the .git entries that the user's folder had at the start. It is nil unless commands change that folder.
	repositories *nestedRepositories
}

// New returns a box that has started nothing.
func New(options Options) *Box {
	b := &Box{
		options: options, ledger: options.Session.Ledger, files: options.Session.Files, layout: options.Site.Layout,
		network: &proxy{}, started: make(chan struct{}), filled: make(chan struct{}),
	}
	b.impatient, b.stopWaiting = context.WithCancel(context.Background())
	b.services = services{box: b, list: options.Environment.Services}
	b.Preparation = &Preparation{box: b, plan: options.Environment.Plan}
	return b
}

func (b *Box) current() state {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.state
}

func (b *Box) change(edit func(*state)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit(&b.state)
}

// Start brings the sandbox up in the background, until ctx ends.
func (b *Box) Start(ctx context.Context) {
	b.touchedAtStart = b.files.Touched()
	go func() {
		defer close(b.started)
		b.watchForRepositories()
		b.bringUp(ctx, true)
	}()
}

// Forgo takes the place of Start in a turn that needs no sandbox, or with a failure, in a turn that can have none.
func (b *Box) Forgo(failure error) {
	if failure != nil {
		b.fail(failure)
	}
	close(b.started)
}

// Started is closed once the sandbox is up with its setup and its services, or has failed.
func (b *Box) Started() <-chan struct{} { return b.started }

// Filled is closed once the sandbox has the session's files, before the setup.
func (b *Box) Filled() <-chan struct{} { return b.filled }

// HasStarted reports whether [Box.Started] is closed.
func (b *Box) HasStarted() bool {
	select {
	case <-b.started:
		return true
	default:
		return false
	}
}

// Failure returns why the turn cannot go on, if that is so.
func (b *Box) Failure() error { return b.current().failure }

func (b *Box) fail(err error) {
	b.change(func(s *state) { s.failure = cmp.Or(s.failure, err) })
	b.options.OnFailure()
}

// Live returns the sandbox if it is up, and nil otherwise. It neither waits nor starts a sandbox.
func (b *Box) Live() *backends.Sandbox {
	if sandbox := b.current().sandbox; sandbox != nil && !sandbox.Lost() {
		return sandbox
	}
	return nil
}

// Busy tells the user what the sandbox is doing. The empty text says that it is done.
func (b *Box) Busy(what string) { b.options.Owner.Show(agent.Waiting{For: what, Sandbox: true}) }

// bringUp starts the sandbox with the session's files, prepares it, runs the setup and starts the services. A failure ends the turn.
func (b *Box) bringUp(ctx context.Context, newTurn bool) {
	b.Busy("starting the sandbox")
	defer b.Busy("")
	var err error
	if newTurn {
		err = b.Preparation.choose(ctx)
	}
	for again := err == nil; again; {
		if err = b.connect(ctx, newTurn); err == nil {
			if newTurn {
				close(b.filled)
			}
			newTurn = false
			err = b.setUp(ctx)
		}
		// A cluster may take a pod away at any moment.
		again = errors.Is(err, backends.ErrLost) && !errors.Is(err, backends.ErrAway) && b.layout.Container && b.current().losses < maxLosses && ctx.Err() == nil
		if again {
			b.Drop()
		}
	}
	if err != nil && ctx.Err() == nil {
		b.fail(err)
	}
}

// connect starts a guest, and gives its workspace the session's files.
func (b *Box) connect(ctx context.Context, newTurn bool) error {
	var preparing errgroup.Group
	preparing.Go(func() error { return b.prepareFiles(ctx, newTurn) })
	// A folder that is to be mounted must be there first.
	if b.layout.Borrowed && preparing.Wait() != nil {
		return preparing.Wait()
	}
	repo := b.options.Session.Repo
	sandbox, err := backends.Open(ctx, b.options.Site.Backend, b.layout, backends.Options{
		Stores: b.stores(), Dir: b.ledger.Record().Dir, Hash: repo.Hash, Ignore: repo.IgnoreRules(), IgnoreCase: repo.IgnoresCase(), Ports: b.network.ports,
		Resumption: b.resumption(),
	})
	if err != nil {
		return errors.Join(err, preparing.Wait())
	}
	sandbox.Hurry(b.impatient) // for as long as the sandbox lasts
	b.network.serve(sandbox)
	if b.options.Supply != nil {
		err = errors.Join(err, b.options.Supply(ctx, sandbox))
	}
	err = errors.Join(err, preparing.Wait())
	if err == nil && b.hasCheckpoints() {
		err = b.fill(ctx, sandbox, newTurn)
	}
	if err != nil {
		_ = sandbox.Close() // the first error is the one to report
		return err
	}
	b.change(func(s *state) { s.sandbox = sandbox })
	return nil
}

func (b *Box) hasCheckpoints() bool { return b.options.Site.Record.Location().HasCheckpoints() }

// Ready returns the sandbox once it is up. It replaces a sandbox that is lost.
func (b *Box) Ready(ctx context.Context) (*backends.Sandbox, error) {
	select {
	case <-b.started:
	case <-ctx.Done():
	}
	if !b.HasStarted() {
		return nil, fmt.Errorf("not run: %w", context.Cause(ctx))
	}
	b.confirm(ctx)
	s := b.current()
	lost := s.failure == nil && ctx.Err() == nil && s.sandbox != nil && s.sandbox.Lost()
	if lost {
		b.replace(ctx)
	} else if s.failure == nil && s.sandbox != nil {
		b.services.restart(ctx)
	}
	s = b.current()
	if s.sandbox == nil || s.failure != nil || ctx.Err() != nil {
		return nil, fmt.Errorf("not run: %w", errors.Join(s.failure, ctx.Err()))
	}
	if lost {
		news := "The sandbox was lost and started again, so what the call before this one changed may be missing. " + b.Lacks()
		b.change(func(s *state) { s.news = news })
		b.options.Gate.SetDir("")
	}
	return s.sandbox, nil
}

func (b *Box) replace(ctx context.Context) {
	b.Drop()
	if losses := b.current().losses; losses > maxLosses {
		b.fail(hint.Errorf("the sandbox was lost %d times", losses).Hint("`berth doctor` checks it"))
		return
	}
	b.bringUp(ctx, false)
}

// Drop ends the sandbox, takes in none of its work, and counts the sandbox as lost.
func (b *Box) Drop() {
	if sandbox := b.current().sandbox; sandbox != nil {
		_ = sandbox.Close() // the call that met the loss has reported it
	}
	b.change(func(s *state) {
		s.sandbox = nil
		s.losses++
	})
}

// StartsAfresh reports whether a command of a step or a check, which has failed with err, is to run again.
// That is so if its container was lost with all that the command had done, and a new container has taken its place.
func (b *Box) StartsAfresh(ctx context.Context, err error) bool {
	if !errors.Is(err, backends.ErrLost) || !b.layout.Container || !b.layout.Confined {
		return false
	}
	if _, failure := b.Ready(ctx); failure != nil || !b.current().rebuilt {
		return false
	}
	b.options.Owner.Notify(hint.OneLine(err) + "; its command starts afresh in a new one")
	return true
}

// Lacks tells the model what a sandbox that has just been started lacks of the sandbox before it.
func (b *Box) Lacks() string {
	switch s := b.current(); {
	case b.layout.Borrowed && b.layout.Container:
		return "It has the same workspace. Background processes, shell state, installed packages and commits of an unfinished turn are gone."
	case (s.rebuilt || s.moved) && !b.layout.Borrowed:
		return "It has the last checkpoint's files. Ignored files that you have made, background processes, shell state and commits of an unfinished turn are gone."
	case b.layout.Container:
		return "Background processes have ended, and the shell's directory and variables are reset."
	}
	return "Background processes have ended, /tmp is empty, and the shell's directory and variables are reset."
}

// ForgetLosses has the count of lost sandboxes start again, as for a chat's next message.
func (b *Box) ForgetLosses() { b.change(func(s *state) { s.losses = 0 }) }

// Moved notes that the session's last turn ran in another place.
func (b *Box) Moved() { b.change(func(s *state) { s.moved = true }) }

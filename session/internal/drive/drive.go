// Package drive defines a [Driver], which does one kind of work in a session, and the [Env] that it works in.
package drive

import (
	"context"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/activity"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/knowledge"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/work"
)

// A Driver does one piece of work in a session. Everything before and after that is the turn's:
// starting the sandbox, putting the work on the branch, and storing the outcome.
type Driver interface {
	// Plan tells the turn what to set up.
	Plan() Plan
	// Drive does the task. Its context ends when the turn is interrupted, and when the sandbox has failed for good.
	Drive(ctx context.Context, env *Env, task string) Result
}

// A Preparer is a [Driver] that looks at its session before that is stored as running. An error starts nothing.
type Preparer interface {
	Prepare(ctx context.Context, env *Env) error
}

// A Plan says what a driver needs of its turn.
type Plan struct {
	Kind Kind
	// Model is the zero value if no model works in the session or below it.
	Model models.Choice
}

// Kind says who decides what is done in a turn.
type Kind int

// The kinds of turn.
const (
	// Task has a model work on one task to its end.
	Task Kind = iota
	// Chat has a model work on one message after another. The sandbox stays up in between.
	Chat
	// Lent is like Chat, but another agent makes the calls.
	Lent
	// UserCommand runs the user's own command or shell.
	UserCommand
	// Script runs a check, or the command of a pipeline's step.
	Script
	// Lead has no sandbox, and only starts other sessions.
	Lead
)

// StaysUp reports whether the sandbox of such a turn is kept from one use to the next.
func (k Kind) StaysUp() bool { return k == Chat || k == Lent }

// A Result says how a driver's work has ended.
type Result struct {
	agent.Outcome
	// ExitCode is set if the work was the user's own command.
	ExitCode *int
	// ModelKnows says that the model has made, or been told of, every change to the files so far.
	ModelKnows bool
}

// Ended returns the result for a stop reason.
func Ended(reason agent.StopReason) Result { return Result{Outcome: agent.Outcome{Reason: reason}} }

// Failed returns the result of work that Berth itself could not do.
func Failed(err error) Result {
	return Result{Outcome: agent.Outcome{Reason: agent.SandboxError, Err: err}}
}

// Env is what a driver works with.
type Env struct {
	Settings *config.Config
	Book     *ledger.Book
	Cleaner  *cleanup.Cleaner

	Session  *work.Session
	Site     *site.Site
	Box      *box.Box
	Gate     Gate
	Journal  agent.Journal
	Children Spawner
	Activity *activity.Monitor
	Family   Family

	Kind Kind
	// Attended says that a person sees what happens. Resumed says that the session has had an earlier turn.
	Attended, Resumed bool
}

// A Gate decides about what a model wants to do.
type Gate interface {
	Admit(ctx context.Context, request policy.Request, settle func() error) policy.Decision
	AdmitHost(ctx context.Context, target string, byRules policy.Decision) policy.Decision
	TakeRefusals() string
}

// Ledger returns the ledger of the turn's session.
func (e *Env) Ledger() *ledger.Ledger { return e.Session.Ledger }

// Record returns a copy of the session's record.
func (e *Env) Record() store.Session { return e.Session.Record() }

// Mask returns text without its secrets.
func (e *Env) Mask(text string) string { return e.Book.Mask.Text(text) }

// Toolsets returns the catalog of the settings' toolsets.
func (e *Env) Toolsets() toolset.Catalog { return toolset.Catalog{Settings: e.Settings} }

// Knowledge returns the scope of the session's memories and skills.
func (e *Env) Knowledge() knowledge.Scope {
	return knowledge.NewScope(e.Settings, e.Record().Repo, e.Attended)
}

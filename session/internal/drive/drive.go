// Package drive defines a [Driver], which does one kind of work in a session, and the [Env] that it works in.
// Package turn runs a driver. The drivers themselves are in the packages native, command and children.
package drive

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/web"
	"github.com/berth/berth/session/internal/activity"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/knowledge"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// A Driver does one piece of work in a session. The turn does everything before and after the work:
// it starts the sandbox, puts the work on the branch, and stores the outcome.
type Driver interface {
	// Plan tells the turn what to set up.
	Plan() Plan
	// Drive does the task. Its context ends when the turn is interrupted, and when the sandbox has failed for good.
	Drive(ctx context.Context, env *Env, task string) Result
}

// A Plan says what a driver needs of its turn.
type Plan struct {
	Kind Kind
	// Agent names the hosted agent that uses the model. It is empty for Berth's own.
	Agent string
	// Model is the zero value if no model works in the session or below it.
	Model models.Choice
	// Prepare, if set, validates and edits the session before it is stored as running. After an error, nothing is started.
	Prepare func(ctx context.Context, env *Env) error
}

// Kind says who decides what is done in a turn.
type Kind int

// The kinds of turn.
const (
	// Task has a model work on one task to its end.
	Task Kind = iota
	// Chat has a model work on one message after another. The sandbox stays up in between.
	Chat
	// Driven is like Chat, but another agent makes the calls.
	Driven
	// UserCommand runs the user's own command or shell.
	UserCommand
	// Script runs a check, or the command of a pipeline's step.
	Script
	// Lead has no sandbox, and only starts other sessions.
	Lead
)

// StaysUp reports whether the sandbox of such a turn is kept from one use to the next.
func (k Kind) StaysUp() bool { return k == Chat || k == Driven }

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
	Gate     *gate.Gate
	Journal  loop.Journal
	Children Spawner
	Activity *activity.Monitor
	Family   Family
	// Environment is what the repository asks of the sandbox.
	Environment box.Environment

	Kind Kind
	// Attended says that a person sees what happens. Resumed says that the session has had an earlier turn.
	Attended, Resumed bool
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

// A Spawner runs sessions below a turn.
type Spawner interface {
	// Spawn has a driver do a task in a new child, and returns the child once it has ended.
	// It fails only if no child has started. The caller hands the child's session to the cleaner, or closes it.
	Spawn(ctx context.Context, spec ChildSpec, driver Driver) (*Child, error)
	// RequireBackend returns an error if no child could run on a backend.
	RequireBackend(ctx context.Context, name backends.Name) error
}

// A ChildSpec is what a turn asks of a session that it starts.
type ChildSpec struct {
	Role store.Role
	Task string
	Base worktree.Base
	// Exact is the tree of the checkpoint that Base was made of, where the child's work comes back as files.
	Exact string
	// Backend is empty for the parent's backend.
	Backend backends.Name
	Check   store.Script
	// Toolsets narrow the parent's toolsets. The empty list keeps them all.
	Toolsets []string
	// MaxTurns and ToolLimits are the limits of a pipeline's step, and Step and Item place the child in the pipeline.
	MaxTurns   int
	ToolLimits map[string]int
	Step, Item string
	// Slot is the child's place among those that may run at once.
	Slot *delegate.Slot
}

// A Child is a session that has ended, and is still open.
type Child struct {
	*work.Session
	// Err is the error of the child's turn.
	Err error
}

// Family is where a turn stands among the sessions that were started with it.
type Family struct {
	// Parent is nil for the top turn. A child that the user resumes is a top turn too.
	Parent *Env
	// Spec is what the parent has asked for.
	Spec ChildSpec

	Budget *guard.Budget
	// SharesBudget says that other top turns use the same budget.
	SharesBudget bool
	Slots        *delegate.Slots
	// Depth counts the subagents from the top down to this turn.
	Depth int
	// Spawned counts the subagents that models have started for one message of the user's.
	Spawned *atomic.Int64

	*Shared
}

// Shared is what the top turn holds for all sessions below it.
type Shared struct {
	Knowledge *knowledge.Snapshot
	// Searches are the web searches so far, which SearchesFile keeps.
	Searches     web.History
	SearchesFile string
	// Addresses are those that the user or a search has given, which may be read past the allowlist.
	Addresses web.Given
	// FetchedDir has the pages that the steps of a pipeline have fetched.
	FetchedDir web.Fetched
	// WebNotice keeps the notice about the web tools' settings from being repeated.
	WebNotice sync.Once
}

// Top returns the environment of the top turn, which the user has started.
func (e *Env) Top() *Env {
	if e.Family.Parent == nil {
		return e
	}
	return e.Family.Parent.Top()
}

// IsChild reports whether another turn has started this turn.
func (e *Env) IsChild() bool { return e.Family.Parent != nil }

// Fetched returns the host's copy of a pipeline's pages. Outside a pipeline it is empty.
func (e *Env) Fetched() web.Fetched {
	if e.Top().Record().Pipeline == nil {
		return ""
	}
	return e.Family.FetchedDir
}

// NoteAddresses lets web_extract read the addresses in a text. The user must have written the text, with no part by a model.
func (e *Env) NoteAddresses(text string) {
	if err := e.Family.Addresses.AddFrom(text); err != nil {
		e.Ledger().Notify(fmt.Sprintf("cannot note the addresses that you gave, so web_extract may ask about them: %v", err))
	}
}

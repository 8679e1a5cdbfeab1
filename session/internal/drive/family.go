package drive

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/web"
	"github.com/berth/berth/session/internal/knowledge"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// A Spawner runs sessions below a turn.
type Spawner interface {
	// Spawn has a driver do a task in a new child, and returns the child once it has ended.
	// It fails only if no child has started. The caller hands the child's session to the cleaner, or closes it.
	Spawn(ctx context.Context, spec ChildSpec, driver Driver) (*Child, error)
	// CheckBackend reports why no child could run on a backend, if that is so.
	CheckBackend(ctx context.Context, name string) error
}

// A ChildSpec is what a turn asks of a session that it starts.
type ChildSpec struct {
	Role store.Role
	Task string
	Base worktree.Base
	// Exact is the checkpoint that Base was made of, where the child's work comes back as files.
	Exact string
	// Backend is empty for the parent's.
	Backend string
	Check   store.Script
	// Toolsets narrow the parent's, unless there are none.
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
	// Err is what its turn has failed with.
	Err error
}

// Family is where a turn stands among the sessions that were started with it.
type Family struct {
	// Parent is nil for the top turn. A child that the user resumes is a top turn too.
	Parent *Env
	// Spec is what the parent has asked for.
	Spec ChildSpec

	Budget *guard.Budget
	Slots  *delegate.Slots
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
	// WebNotice says once what is wrong with the web tools.
	WebNotice sync.Once
}

// Top returns the environment of the turn that the user has started.
func (e *Env) Top() *Env {
	if e.Family.Parent == nil {
		return e
	}
	return e.Family.Parent.Top()
}

// IsChild reports whether another turn has started this one.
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

package turn

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/web"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/knowledge"
	"github.com/berth/berth/session/internal/work"
)

// joinFamily gives the turn its budget and its limits on subagents. The top turn gets new limits, and a child shares its parent's.
func (t *Turn) joinFamily() error {
	family := &t.Env.Family
	family.Slots = delegate.NewSlots(t.Env.Settings.Delegation.MaxConcurrentChildren)
	family.Spawned = new(atomic.Int64)
	if t.parent == nil {
		if family.Shared == nil { // a chat keeps it from one message to the next
			family.Shared = t.newShared()
		}
		return t.newBudget()
	}
	parent := t.parent.Env.Family
	family.Shared = parent.Shared
	family.Budget = parent.Budget.WithWaiting(false)
	if family.Spec.Role == store.Attempt { // an attempt has the limits of a task of the user's
		return nil
	}
	family.Slots = parent.Slots
	family.Depth = parent.Depth + 1
	if family.Spec.Step == "" { // a pipeline's step counts as a message of the user's
		family.Spawned = parent.Spawned
	}
	return nil
}

func (t *Turn) newShared() *drive.Shared {
	file := func(name string) string { return filepath.Join(t.ledger().Dir(), name) }
	return &drive.Shared{
		Knowledge:    &knowledge.Snapshot{Path: file("recalled.json"), Mask: t.Env.Book.Mask, Notify: t.ledger().Notify},
		SearchesFile: file("searches"), Addresses: web.Given(file("addresses")), FetchedDir: web.Fetched(file("fetched")),
	}
}

// newBudget gives the top turn its budget, less what the session and its children have used in earlier turns.
func (t *Turn) newBudget() error {
	if t.spec.Budget != nil {
		t.Env.Family.Budget = t.spec.Budget.WithWaiting(true)
		t.Env.Family.SharesBudget = true
		return nil
	}
	record := t.Env.Record()
	total, err := t.Env.Book.TotalUsage(record)
	used := guard.Amount{Tokens: total.Input + total.Output, Time: time.Duration(record.Seconds * float64(time.Second))}
	if total.Cost != nil {
		used.Dollars = *total.Cost
	}
	t.Env.Family.Budget = NewBudget(t.Env.Settings, used)
	return err
}

// NewBudget returns the budget that the settings give, of which some has been used. Its clock starts now.
func NewBudget(settings *config.Config, used guard.Amount) *guard.Budget {
	limit := guard.Amount{Tokens: settings.Agent.MaxTokensTotal, Dollars: settings.Agent.MaxCostUSD, Time: settings.Agent.MaxTime}
	return guard.NewBudget(limit, used, guard.Price(settings.Model.Price))
}

// Spawn implements [drive.Spawner]. Several goroutines may call it at once.
func (t *Turn) Spawn(ctx context.Context, spec drive.ChildSpec, driver drive.Driver) (*drive.Child, error) {
	s, err := t.Env.Session.DraftChild(ctx, t.childRecord(spec), spec.Exact)
	if err != nil {
		return nil, err
	}
	attended := t.Env.Attended && (spec.Role == store.Attempt || spec.Role == store.Resolver)
	child := t.runner.newTurn(s, Spec{Task: spec.Task, Attended: attended, OnWait: t.spec.OnWait}, driver)
	child.parent = t
	child.above = append([]string{t.ledger().ID()}, t.above...)
	child.Env.Family = drive.Family{Parent: t.Env, Spec: spec}
	if _, err := child.begin(ctx); err != nil {
		return nil, err
	}
	result := child.Drive()
	if spec.Role.Throwaway() {
		child.Abandon()
		return &drive.Child{Session: s, Err: result.Err}, nil
	}
	return &drive.Child{Session: s, Err: child.End(result)}, nil
}

// childRecord returns the first record of a child, with what the child inherits.
func (t *Turn) childRecord(spec drive.ChildSpec) store.Session {
	parent := t.Env.Record()
	r := work.Derive(parent, spec.Task, spec.Base)
	r.Role = spec.Role
	r.Step = spec.Step
	r.Item = t.Env.Mask(spec.Item)
	r.Check = spec.Check
	r.Toolsets = t.Env.Toolsets().ForChild(parent.Toolsets, spec.Toolsets)
	if t.Env.Kind != drive.Lead { // the setup has passed the gate for the parent
		r.Setup.Typed = true
	}
	if spec.Role == store.Preparer {
		r.Setup = store.Script{}
	}
	return r
}

// RequireBackend implements [drive.Spawner].
func (t *Turn) RequireBackend(ctx context.Context, name backends.Name) error {
	if t.Env.Site.Backend == nil { // the turn's own backend is out of reach, which ends the turn
		return nil
	}
	request := box.SiteRequest(t.Env.Session)
	request.Record.SetLocation(store.InWorktree, "")
	planned, err := t.Env.Site.PlanChild(ctx, request, name)
	return errors.Join(err, planned.Close())
}

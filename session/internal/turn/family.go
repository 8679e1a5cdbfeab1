package turn

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/web"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/knowledge"
	"github.com/berth/berth/session/internal/work"
)

// joinFamily gives the turn its budget and its limits on subagents: new ones at the top, and else a share of the parent's.
func (t *Turn) joinFamily() error {
	family, settings := &t.env.Family, t.env.Settings
	family.Slots = delegate.NewSlots(settings.Delegation.MaxConcurrentChildren)
	family.Spawned = new(atomic.Int64)
	if t.parent == nil {
		if family.Shared == nil {
			family.Shared = t.newShared()
		}
		return t.newBudget()
	}
	parent := t.parent.env.Family
	family.Shared = parent.Shared
	family.Budget = parent.Budget
	if family.Spec.Role == store.Attempt { // which has the limits of a task of the user's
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
		Knowledge:    &knowledge.Snapshot{Path: file("recalled.json"), Mask: t.env.Book.Mask, Notify: t.ledger().Notify},
		SearchesFile: file("searches"), Addresses: web.Given(file("addresses")), FetchedDir: web.Fetched(file("fetched")),
	}
}

// newBudget counts what the session and its children have used in earlier turns.
func (t *Turn) newBudget() error {
	record, settings := t.env.Record(), t.env.Settings
	total, err := t.env.Book.TotalUsage(record)
	used := guard.Amount{Tokens: total.Input + total.Output, Time: time.Duration(record.Seconds * float64(time.Second))}
	if total.Cost != nil {
		used.Dollars = *total.Cost
	}
	limit := guard.Amount{Tokens: settings.Agent.MaxTokensTotal, Dollars: settings.Agent.MaxCostUSD, Time: settings.Agent.MaxTime}
	t.env.Family.Budget = guard.NewBudget(limit, used, guard.Price(settings.Model.Price))
	return err
}

// spawner is the [drive.Spawner] of a turn.
type spawner struct{ parent *Turn }

func (s spawner) Spawn(ctx context.Context, spec drive.ChildSpec, driver drive.Driver) (*drive.Child, error) {
	parent := s.parent
	drafted, err := parent.env.Session.DraftChild(ctx, s.childRecord(spec), spec.Exact)
	if err != nil {
		return nil, err
	}
	t := parent.runner.newTurn(drafted, Spec{Task: spec.Task, Attended: parent.env.Attended && spec.Role == store.Attempt}, driver)
	t.parent = parent
	t.env.Family = drive.Family{Parent: parent.env, Spec: spec}
	if _, err := t.begin(ctx); err != nil {
		return nil, err
	}
	result := t.Drive()
	if spec.Role == store.Checker {
		t.endWithoutWork()
		return &drive.Child{Session: drafted, Err: result.Err}, nil
	}
	return &drive.Child{Session: drafted, Err: t.End(result)}, nil
}

func (s spawner) childRecord(spec drive.ChildSpec) store.Session {
	env := s.parent.env
	parent := env.Record()
	r := work.Derive(parent, spec.Task, spec.Base)
	r.Role = spec.Role
	r.Step = spec.Step
	r.Item = env.Mask(spec.Item)
	r.Check = spec.Check
	r.Toolsets = env.Toolsets().ForChild(parent.Toolsets, spec.Toolsets)
	if env.Kind != drive.Lead { // the setup has passed the gate for the parent
		r.Setup.Typed = true
	}
	return r
}

func (s spawner) CheckBackend(ctx context.Context, name string) error {
	env := s.parent.env
	if env.Site.Backend == nil { // the parent's own backend is out of reach, which ends its turn
		return nil
	}
	request := box.SiteRequest(env.Session)
	request.Record.InPlace = false
	planned, err := env.Site.PlanChild(ctx, request, name)
	return errors.Join(err, planned.Close())
}

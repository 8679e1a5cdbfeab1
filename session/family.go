package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// order is what a turn asks of a session that it starts.
type order struct {
	parent *turn
	role   store.Role
	base   worktree.Base
	// exact is the checkpoint that base was made of, where the work comes back as files.
	exact string
	// backend is empty for the parent's.
	backend string
	check   store.Script
	// toolsets narrow the parent's, unless there are none.
	toolsets []string
	// maxTurns and toolLimits are a pipeline step's own.
	maxTurns   int
	toolLimits map[string]int
	step, item string
	slot       *delegate.Slot
}

// family is what a turn shares with the sessions that it starts.
type family struct {
	budget *guard.Budget
	slots  *delegate.Slots
	// depth counts the subagents from the top down to this one.
	depth int
	// spawned counts the subagents that models in the whole tree have started.
	spawned *atomic.Int64
}

// role returns what the turn is for. A child that the user resumes is a session like any other.
func (t *turn) role() store.Role {
	if t.start.order == nil {
		return ""
	}
	return t.start.order.role
}

// owner returns the turn that answers for what this one asks: itself, unless it is a check.
func (t *turn) owner() *turn {
	if t.role() == store.Checker {
		return t.start.order.parent
	}
	return t
}

func (t *turn) root() *turn {
	if t.start.order == nil {
		return t
	}
	return t.start.order.parent.root()
}

func (t *turn) joinFamily() error {
	settings := t.client.config
	t.slots, t.spawned = delegate.NewSlots(settings.Delegation.MaxConcurrentChildren), new(atomic.Int64)
	if o := t.start.order; o != nil && o.role == store.Attempt {
		t.budget = o.parent.budget
		return nil
	} else if o != nil {
		t.family = o.parent.family
		if t.depth++; o.step != "" { // each step is a message of the user's
			t.spawned = new(atomic.Int64)
		}
		return nil
	}
	usage, err := t.client.totalUsage(t.record)
	used := guard.Amount{Tokens: usage.Input + usage.Output, Dollars: *cmp.Or(usage.Cost, new(0.0)), Time: time.Duration(t.record.Seconds * float64(time.Second))}
	limits := settings.Agent
	t.budget = guard.NewBudget(guard.Amount{Tokens: limits.MaxTokensTotal, Dollars: limits.MaxCostUSD, Time: limits.MaxTime}, used, guard.Price(settings.Model.Price))
	return err
}

// draftChild returns a new session that is not stored yet, with what it inherits.
func (c *Client) draftChild(ctx context.Context, text string, o *order) (_ *session, err error) {
	p := o.parent.snapshot()
	s := &session{client: c, hidden: o.role != store.Attempt, exact: o.exact, record: heirOf(p, text, o.base)}
	r := &s.record
	r.Parent, r.Role, r.Step, r.Item = p.ID, o.role, o.step, c.mask.text(o.item)
	r.Check, r.Toolsets = o.check, o.parent.toolsetsFor(o.toolsets)
	r.Setup.Typed = r.Setup.Typed || !o.parent.leads() // it has passed the gate for the parent
	if r.Private && o.role != store.Attempt {
		r.Lender = cmp.Or(p.Lender, p.ID)
	}
	if err = s.settleIn(ctx); err == nil && ownsRepo(*r) {
		err = s.repo.Import(ctx, o.parent.repo, o.base.Commit)
	}
	if err == nil {
		err = s.openFiles(ctx)
	}
	if err != nil {
		s.abandon()
		return nil, err
	}
	return s, nil
}

// siteOfChild returns a site with the turn's own settings, on another backend unless that is empty.
func (t *turn) siteOfChild(s site, backend string) site {
	if backend == "" || backend == t.snapshot().Backend {
		s.settings, s.inherits = t.settings, true
		return s
	}
	s.record.Terminal = slices.DeleteFunc(slices.Clone(s.record.Terminal), func(s store.Setting) bool { return s.Key == "terminal.backend" })
	s.overrides = []string{"terminal.backend=" + backend}
	return s
}

// checkRights refuses a sandbox for a child that would let it do more than this turn may.
func (t *turn) checkRights(backend string, child backends.Layout) error {
	widths := []string{"none", "allowlist", "open"}
	own, parent := t.snapshot().Backend, t.layout
	hasAllRights := own == "local" && parent.Wall == ""
	switch {
	case !child.Confined && !hasAllRights && (parent.Confined || backend != own || child.Wall != parent.Wall):
		return usage("on %s its commands would not be confined, which is more than the session on %s may do\nhint: `berth doctor --backend %[1]s` says why", backend, own)
	case slices.Index(widths, child.Network) > slices.Index(widths, parent.Network):
		return usage("on %s its network would be %s, where the session's is %s\nhint: set terminal.network to %[3]s", backend, child.Network, parent.Network)
	}
	return nil
}

// adopt notes a child that has been stored.
func (t *turn) adopt(child store.Session) error {
	if child.Role == store.Checker {
		return nil
	}
	return t.save(agent.ChildStarted{Child: child.ID, Title: child.Title, Backend: child.Backend, Step: child.Step, Item: child.Item})
}

// farewell returns the event for a child that has ended.
func (t *turn) farewell(merged bool) agent.ChildFinished {
	r := t.record
	e := agent.ChildFinished{
		Child: r.ID, StopReason: agent.StopReason(r.StopReason), StopDetail: r.StopDetail, Files: len(r.Changed), Merged: merged, Step: r.Step, Item: r.Item,
	}
	if !merged && len(r.Changed) > 0 {
		e.Branch = r.Branch
	}
	return e
}

// dismiss lets go of a child that has ended. It leaves nothing but its record,
// unless it has work that was not merged or is left out. A failure costs no work, and is a notice.
func (t *turn) dismiss(ctx context.Context, merged bool) {
	var err error
	switch r := t.record; {
	case len(r.LeftOut) > 0 && merged:
		t.record.State, t.record.MergedHead = string(Merged), r.Head
		err = t.save()
	case merged:
		err = t.remove(ctx, Merged)
	case len(r.Changed) == 0 && len(r.LeftOut) == 0 && !r.Unsaved:
		err = t.remove(ctx, Discarded)
	default:
		err = errors.Join(t.files.Reveal(ctx), t.survey(ctx), t.save())
	}
	if err = errors.Join(err, t.close()); t.record.Removed {
		err = errors.Join(err, t.client.destroySandboxes(ctx, t.record, map[string]error{}))
	}
	if err != nil {
		t.notify("cannot tidy up after " + t.id + ": " + inOneLine(err))
	}
}

package turn

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

// begin starts the turn, or else closes its session.
func (t *Turn) begin(ctx context.Context) (*Turn, error) {
	s := t.Env.Session
	if t.spec.Resumed {
		s.Ledger.TakeSignal(ledger.Stop) // drop a stop that came too late for the last turn
		s.Ledger.HoldNotices()
	}
	t.ctx, t.cancel = context.WithCancel(ctx)
	err := t.open(ctx)
	if err == nil {
		s.Ledger.ReleaseNotices(true)
		t.launch(ctx)
		return t, nil
	}
	t.cancel()
	t.closeSite()
	if t.spec.Queued {
		outcome := drive.Failed(err).Outcome
		if ctx.Err() != nil {
			outcome = agent.Outcome{Reason: agent.Interrupted}
		}
		return nil, errors.Join(err, Dequeue(s, outcome))
	}
	if !t.spec.Resumed {
		s.Abandon()
		return nil, err
	}
	s.Ledger.ReleaseNotices(false)
	return nil, errors.Join(err, s.Close())
}

// open plans the sandbox, and stores the session as running.
func (t *Turn) open(ctx context.Context) error {
	if err := errors.Join(t.applySpec(), t.joinFamily(), t.readRepoSettings()); err != nil {
		return err
	}
	// A new session whose backend is out of reach is stored with that failure, as it would be for a provider that is out of reach.
	planErr := t.planSite(ctx)
	keepsFailure := backends.Unavailable(planErr) && !t.spec.Resumed && ctx.Err() == nil
	if planErr != nil && !keepsFailure {
		return planErr
	}
	notices, err := t.requireConfinement()
	if err != nil {
		return err
	}
	notices = append(notices, t.planEnvironment(ctx)...)
	t.assemble()
	published, err := t.moveToSite(ctx)
	if err != nil {
		return err
	}
	if t.plan.Prepare != nil {
		if err := t.plan.Prepare(ctx, t.Env); err != nil {
			return err
		}
	}
	notices = slices.Concat(notices, published, t.maskIncluded(ctx), t.plan.Model.Notices)

	started := t.markRunning()
	if err := t.create(); err != nil {
		return err
	}
	if keepsFailure {
		t.Env.Box.Forgo(planErr)
		return nil
	}
	err = t.ledger().Save(started)
	for _, notice := range notices {
		t.ledger().Notify(notice)
	}
	return err
}

// Apply replaces a session's preparation, setup, check and toolsets with those that the user has given.
func (spec Spec) Apply(l *ledger.Ledger, mask *redact.Masker) {
	l.Edit(func(r *store.Session) {
		if len(spec.Prepare) > 0 {
			r.Prepare = mask.Script(spec.Prepare, true)
		}
		if len(spec.Setup) > 0 {
			r.Setup = work.AtTop(mask.Script(spec.Setup, true))
		}
		if len(spec.Verify) > 0 {
			r.Check = mask.Script(spec.Verify, true)
		}
		if len(spec.Toolsets) > 0 {
			r.Toolsets = spec.Toolsets
		}
	})
}

// applySpec applies the spec, and refuses commands that cannot be run.
func (t *Turn) applySpec() error {
	mask, spec := t.runner.Book.Mask, t.spec
	spec.Apply(t.ledger(), mask)
	r := t.Env.Record()
	runsCheck := t.Env.Kind != drive.UserCommand || len(spec.Verify) > 0
	switch {
	case !mask.CanRun(r.Prepare):
		return usage.Errorf("the preparation of the session %s held a secret, which was not stored", r.ID).Hint("give it again with --prepare")
	case !mask.CanRun(r.Setup):
		return usage.Errorf("the setup of the session %s held a secret, which was not stored", r.ID).Hint("give it again with --setup")
	case runsCheck && !mask.CanRun(r.Check):
		return usage.Errorf("the check of the session %s held a secret, which was not stored", r.ID).Hint("give it again with --verify")
	case len(r.Check.Lines) > 0 && !r.Location().HasCheckpoints():
		return usage.Errorf("a check needs a copy of the files, and with worktree: false on ssh there is none").Hint("add --worktree, or drop --verify")
	}
	return nil
}

func (t *Turn) planSite(ctx context.Context) (err error) {
	request := box.SiteRequest(t.Env.Session)
	if t.parent == nil {
		t.Env.Site, err = t.runner.Planner.Plan(ctx, request)
	} else {
		t.Env.Site, err = t.parent.Env.Site.PlanChild(ctx, request, t.Env.Family.Spec.Backend)
	}
	return err
}

// requireConfinement refuses to go on unconfined unless the settings or a person accept that. It returns what the user should know of the sandbox.
func (t *Turn) requireConfinement() (notices []string, err error) {
	layout := t.Env.Site.Layout
	if t.parent != nil { // the parent's sandbox has been accepted, and a child's has no more rights
		told := t.parent.Env.Site.Layout.Notices
		return slices.DeleteFunc(slices.Clone(layout.Notices), func(notice string) bool { return slices.Contains(told, notice) }), nil
	}
	notices = slices.Concat(layout.Notices, t.Env.Site.Settings.Unhonoured)
	if obstacle := layout.Unconfined; obstacle != nil {
		if !t.spec.Attended {
			return nil, usage.Errorf("%s", obstacle.Cause).Hint("%s, or let them run with all your rights: berth config set terminal.confine off", obstacle.Cure)
		}
		notices = append(notices, obstacle.Cause+". They run with all your rights; to change that, "+obstacle.Cure)
	}
	if t.Env.Record().Confined && !layout.Confined {
		notices = append(notices, "the session's last turn was confined, and with today's settings this one is not")
	}
	return notices, nil
}

// moveToSite opens the network, and notes the planned sandbox in the record. If the last turn ran
// in another sandbox, it first saves any work that is left there. It returns notices of the published ports.
func (t *Turn) moveToSite(ctx context.Context) (notices []string, err error) {
	before, planned := t.Env.Record(), t.Env.Site.Record
	leads := t.Env.Kind == drive.Lead
	if !leads {
		if notices, err = t.Env.Box.OpenNetwork(t.spec.Publish, t.fetchedEnv()); err != nil {
			return nil, err
		}
	}
	n := len(before.Sandboxes)
	moves := !leads && n > 0 && !reflect.DeepEqual(before.Sandboxes[n-1], planned.Sandboxes[len(planned.Sandboxes)-1])
	if moves || leads {
		if err := box.Salvage(ctx, t.runner.Planner, t.Env.Session); err != nil {
			return nil, err
		}
	}
	if moves {
		t.Env.Box.Moved()
	}
	checkpoints := len(t.ledger().Checkpoints())
	t.ledger().Edit(func(r *store.Session) {
		r.Backend = planned.Backend
		r.Confined = planned.Confined
		r.Network = planned.Network
		r.Terminal = planned.Terminal
		if !leads {
			r.Sandboxes = planned.Sandboxes
		}
		if moves {
			r.MovedAt = checkpoints
		}
	})
	return notices, nil
}

// maskIncluded learns the secrets in what .worktreeinclude copies. It runs before a turn stores or
// sends anything, since the task may quote such a secret too. It returns the notices for a new session.
func (t *Turn) maskIncluded(ctx context.Context) []string {
	if t.parent != nil {
		return nil
	}
	notices, _ := t.Env.Session.SearchIncluded(ctx, nil) // filling the sandbox searches again, and stops at an error
	if len(notices) == 0 {
		return nil
	}
	t.spec.Task = t.Env.Mask(t.spec.Task)
	if t.spec.Resumed {
		return nil
	}
	t.ledger().Edit(func(r *store.Session) { r.Title = summary.Title(t.spec.Task) })
	return notices
}

// markRunning changes the record for a turn that begins, and returns the event to save with it.
func (t *Turn) markRunning() agent.SessionStarted {
	kind, chosen := t.Env.Kind, t.plan.Model
	r := t.Env.Record()
	started := agent.SessionStarted{
		Agent: t.plan.Agent, Model: chosen.Endpoint.Model, Resumed: t.Env.Resumed,
		Backend: string(r.Backend), Confined: r.Confined, Network: r.Network, Base: cmp.Or(r.WorkBase, r.Base),
	}
	t.ledger().SetClock(kind != drive.UserCommand && kind != drive.Driven)
	t.ledger().Edit(func(r *store.Session) {
		r.BeginTurn()
		if r.Title == "" { // a chat's sync has begun the session
			r.Title = summary.Title(t.spec.Task)
		}
		r.CutOff = 0
		r.EditDetached(func(d *store.Detached) {
			d.RanHere = true
			d.ModelRanHere = d.ModelRanHere || started.Model != ""
		})
		if kind != drive.UserCommand && !kind.StaysUp() {
			r.Answer = ""
		}
		if started.Model != "" {
			r.Model = started.Model
			r.Pinned = chosen.Pinned
			r.SetAgent(started.Agent)
		}
		if started.Model != "" && started.Agent == "" {
			started.Summariser = chosen.Routes[0].Summariser.Name
		}
		if kind == drive.Task && !t.spec.Queued { // stored with the session, the task survives a crash before its message is stored
			r.Pending = strings.TrimSpace(r.Pending + "\n\n" + t.spec.Task)
		}
	})
	return started
}

// create stores a new session, and an event about it in its parent's history.
func (t *Turn) create() error {
	if t.spec.Resumed || t.spec.Queued {
		return nil
	}
	if err := t.ledger().Create(); err != nil {
		return err
	}
	r := t.Env.Record()
	if t.parent == nil || r.Role.Throwaway() {
		return nil
	}
	return t.parent.ledger().Save(agent.ChildStarted{Child: r.ID, Title: r.Title, Backend: string(r.Backend), Step: r.Step, Item: r.Item})
}

// launch starts what runs beside the driver: the sandbox, the watch for a stop, and the advice.
func (t *Turn) launch(caller context.Context) {
	env := t.Env
	env.Activity.Touch()
	t.unwatch = t.ledger().Watch(env.Activity)
	if env.Box.Failure() != nil { // the end of the turn reports it
		return
	}
	watched, stopWatching := context.WithCancel(caller)
	t.stopWatching = stopWatching
	t.watching.Go(func() { t.watchForStop(watched, caller) })
	if t.spec.OnStart != nil {
		t.spec.OnStart()
	}
	if env.Kind.StaysUp() && env.Attended {
		env.Session.ShowEdits()
	}
	if env.Kind == drive.Lead {
		env.Box.Forgo(nil)
	} else {
		env.Box.Start(t.ctx)
	}
	if r := env.Record(); !t.spec.Resumed && t.parent == nil && r.Location() == store.InWorktree && !r.Private && !r.Role.Throwaway() {
		t.advising.Go(t.advise)
	}
}

// watchForStop interrupts the turn when `berth stop` asks for that. It tells the user of any
// interruption, since stopping can take a while on a connection that has gone silent.
func (t *Turn) watchForStop(watched, caller context.Context) {
	if asked := t.ledger().AwaitSignal(watched, ledger.Stop); !asked && caller.Err() == nil {
		return
	}
	t.cancel()
	t.Env.Box.StopWaiting()
	if t.parent == nil {
		t.ledger().Show(agent.Waiting{For: "stopping"})
	}
}

// advise tells the user what a new session lacks. The advice looks at every file of the
// checkout, so it waits until the sandbox has its files, unless those are slow to arrive.
func (t *Turn) advise() {
	select {
	case <-t.Env.Box.Filled():
	case <-t.Env.Box.Started():
	case <-time.After(5 * time.Second):
	}
	t.Env.Session.Advise(t.ctx, t.spec.Origin)
}

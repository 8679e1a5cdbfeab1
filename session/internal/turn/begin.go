package turn

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

func (t *Turn) begin(ctx context.Context) (*Turn, error) {
	s := t.env.Session
	if t.spec.Resumed {
		s.Ledger.TakeSignal(ledger.Stop) // one that came too late for the turn before
		s.Ledger.HoldNotices()
	}
	t.interrupted, t.interrupt = context.WithCancel(ctx)
	t.ctx, t.cancel = context.WithCancel(t.interrupted)
	unavailable, err := t.open(ctx)
	if err == nil {
		s.Ledger.ReleaseNotices(true)
		t.launch(unavailable)
		return t, nil
	}
	t.interrupt()
	t.closeSite()
	if !t.spec.Resumed {
		s.Abandon()
		return nil, err
	}
	s.Ledger.ReleaseNotices(false)
	return nil, errors.Join(err, s.Close())
}

// open checks that the sandbox can be as asked, and stores the session as running. If the backend of a new
// session is out of reach, it returns that as unavailable: the session is kept with its failure, as one is whose provider is out of reach.
func (t *Turn) open(ctx context.Context) (unavailable, err error) {
	if err := errors.Join(t.applySpec(), t.joinFamily()); err != nil {
		return nil, err
	}
	err = t.planSite(ctx)
	if site.Unavailable(err) && !t.spec.Resumed && ctx.Err() == nil {
		unavailable = err
	} else if err != nil {
		return nil, err
	}
	notices, err := t.checkConfinement()
	if err != nil {
		return nil, err
	}
	t.assemble()
	published, err := t.moveToSite(ctx)
	if err != nil {
		return nil, err
	}
	if preparer, ok := t.driver.(drive.Preparer); ok {
		if err := preparer.Prepare(ctx, t.env); err != nil {
			return nil, err
		}
	}
	notices = slices.Concat(notices, published, t.maskIncluded(ctx), t.driver.Plan().Model.Notices)

	started := t.markRunning()
	if err := t.create(); err != nil || unavailable != nil {
		return unavailable, err
	}
	err = t.ledger().Save(started)
	for _, notice := range notices {
		t.ledger().Notify(notice)
	}
	return nil, err
}

// applySpec puts the commands and the toolsets that the user has given in place of the session's.
func (t *Turn) applySpec() error {
	mask, spec := t.runner.Book.Mask, t.spec
	t.ledger().Edit(func(r *store.Session) {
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
	r := t.env.Record()
	checked := t.env.Kind != drive.UserCommand || len(spec.Verify) > 0
	switch {
	case !mask.CanRun(r.Setup):
		return usage.Errorf("the setup of the session %s held a secret, which was not stored", r.ID).Hint("give it again with --setup")
	case checked && !mask.CanRun(r.Check):
		return usage.Errorf("the check of the session %s held a secret, which was not stored", r.ID).Hint("give it again with --verify")
	case len(r.Check.Lines) > 0 && !r.Location().HasCheckpoints():
		return usage.Errorf("a check needs a copy of the files, and with worktree: false on ssh there is none").Hint("add --worktree, or drop --verify")
	}
	return nil
}

func (t *Turn) planSite(ctx context.Context) (err error) {
	request := box.SiteRequest(t.env.Session)
	if t.parent == nil {
		t.env.Site, err = t.runner.Planner.Plan(ctx, request)
	} else {
		t.env.Site, err = t.parent.env.Site.PlanChild(ctx, request, t.env.Family.Spec.Backend)
	}
	return err
}

// checkConfinement refuses to go on unconfined unless the settings or a person accept that. It returns what the user should know of the sandbox.
func (t *Turn) checkConfinement() (notices []string, err error) {
	layout := t.env.Site.Layout
	if t.parent != nil { // which has been accepted, and whose rights a child does not exceed
		told := t.parent.env.Site.Layout.Notices
		return slices.DeleteFunc(slices.Clone(layout.Notices), func(notice string) bool { return slices.Contains(told, notice) }), nil
	}
	notices = slices.Concat(layout.Notices, t.env.Site.Settings.Unhonoured)
	if obstacle := layout.Unconfined; obstacle != nil {
		if !t.spec.Attended {
			return nil, usage.Errorf("%s", obstacle.Cause).Hint("%s, or let them run with all your rights: berth config set terminal.confine off", obstacle.Cure)
		}
		notices = append(notices, obstacle.Cause+". They run with all your rights; to change that, "+obstacle.Cure)
	}
	if t.env.Record().Confined && !layout.Confined {
		notices = append(notices, "the session's last turn was confined, and with today's settings this one is not")
	}
	return notices, nil
}

// moveToSite notes the planned sandbox in the record, once the sandbox before it holds no work of its own.
// It returns notices of the published ports.
func (t *Turn) moveToSite(ctx context.Context) (notices []string, err error) {
	before, planned, leads := t.env.Record(), t.env.Site.Record, t.env.Kind == drive.Lead
	if !leads {
		if notices, err = t.env.Box.OpenNetwork(t.spec.Publish, t.fetchedEnv()); err != nil {
			return nil, err
		}
	}
	n := len(before.Sandboxes)
	moves := !leads && n > 0 && !reflect.DeepEqual(before.Sandboxes[n-1], planned.Sandboxes[len(planned.Sandboxes)-1])
	if moves || leads {
		if err := box.Salvage(ctx, t.runner.Planner, t.env.Session); err != nil {
			return nil, err
		}
	}
	if moves {
		t.env.Box.Moved()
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

// maskIncluded learns the secrets in what .worktreeinclude copies. That comes before a turn stores or
// sends anything, since the task may quote such a secret too. It returns the notices for a new session.
func (t *Turn) maskIncluded(ctx context.Context) []string {
	if t.parent != nil {
		return nil
	}
	notices, _ := t.env.Session.SearchIncluded(ctx, nil) // filling the sandbox searches again, and stops at an error
	if len(notices) == 0 {
		return nil
	}
	t.spec.Task = t.env.Mask(t.spec.Task)
	if t.spec.Resumed {
		return nil
	}
	t.ledger().Edit(func(r *store.Session) { r.Title = summary.Title(t.spec.Task) })
	return notices
}

// markRunning changes the record for a turn that begins, and returns the event to save with it.
func (t *Turn) markRunning() agent.SessionStarted {
	kind, chosen := t.env.Kind, t.driver.Plan().Model
	started := agent.SessionStarted{Model: chosen.Endpoint.Model, Resumed: t.env.Resumed}
	if started.Model != "" {
		started.Summariser = chosen.Routes[0].Summariser.Name
	}
	t.ledger().SetClock(kind != drive.UserCommand && kind != drive.Lent)
	t.ledger().Edit(func(r *store.Session) {
		r.State = store.Running
		r.StopReason = ""
		r.StopDetail = ""
		r.Error = ""
		r.ExitCode = nil
		r.Kept = false
		if kind != drive.UserCommand && !kind.StaysUp() {
			r.Answer = ""
		}
		if started.Model != "" {
			r.Model = started.Model
			r.Pinned = chosen.Pinned
		}
		if kind == drive.Task { // stored with the session, the task survives a crash before its message is stored
			r.Pending = strings.TrimSpace(r.Pending + "\n\n" + t.spec.Task)
		}
	})
	r := t.env.Record()
	started.Backend = r.Backend
	started.Confined = r.Confined
	started.Network = r.Network
	started.Base = r.Base
	return started
}

// create stores a new session, and has its parent note that.
func (t *Turn) create() error {
	if t.spec.Resumed {
		return nil
	}
	if err := t.ledger().Create(); err != nil {
		return err
	}
	r := t.env.Record()
	if t.parent == nil || r.Role == store.Checker {
		return nil
	}
	return t.parent.ledger().Save(agent.ChildStarted{Child: r.ID, Title: r.Title, Backend: r.Backend, Step: r.Step, Item: r.Item})
}

// launch starts what runs beside the driver.
func (t *Turn) launch(unavailable error) {
	t.env.Activity.Touch()
	t.unwatch = t.ledger().Watch(t.env.Activity)
	if unavailable != nil { // which the end of the turn reports
		t.env.Box.Forgo(unavailable)
		return
	}
	go func() {
		if t.ledger().AwaitSignal(t.ctx, ledger.Stop) {
			t.interrupt()
		}
	}()
	context.AfterFunc(t.ctx, func() {
		if t.Interrupted() && t.parent == nil { // stopping can take a while on a connection that has gone silent
			t.ledger().Show(agent.Waiting{For: "stopping"})
		}
	})
	if t.spec.OnStart != nil {
		t.spec.OnStart(t.env.Record())
	}
	if t.env.Kind == drive.Lead {
		t.env.Box.Forgo(nil)
	} else {
		t.env.Box.Start(t.ctx)
	}
	if t.spec.Advise != nil {
		t.advising.Go(t.advise)
	}
}

// advise lets the sandbox get its files first, unless that is slow, since the advice looks at every file of the checkout.
func (t *Turn) advise() {
	select {
	case <-t.env.Box.Filled():
	case <-t.env.Box.Started():
	case <-time.After(2 * time.Second):
	}
	t.spec.Advise(t.ctx)
}

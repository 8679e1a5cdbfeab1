package session

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
)

// begin takes or makes a session, and starts its sandbox in the background.
// After an error, nothing was started.
func (c *Client) begin(ctx context.Context, task string, chosen choice, start Start) (_ *turn, err error) {
	t := &turn{
		task: task, chosen: chosen, start: start, resumed: start.Resume != "", activity: &activity{},
		started: make(chan struct{}), filled: make(chan struct{}), reportRepositories: func() {},
	}
	t.gate, t.byUser = newGate(t), chosen.Model == "" && start.order == nil && !t.leads() && !start.Driven
	t.tools = &toolSandbox{turn: t}
	if t.session, err = c.sessionFor(ctx, task, start); err != nil {
		return nil, err
	}
	if err := t.open(ctx); err != nil {
		t.letGo()
		if t.resumed {
			c.releaseNotices(t.id, false)
			return nil, errors.Join(err, t.close())
		}
		t.abandon()
		return nil, err
	}
	c.releaseNotices(t.id, true)
	t.launch(ctx)
	return t, nil
}

func (c *Client) sessionFor(ctx context.Context, task string, start Start) (*session, error) {
	if err := c.checkToolsets(start.Toolsets); err != nil {
		return nil, err
	}
	switch {
	case start.order != nil:
		return c.draftChild(ctx, task, start.order)
	case start.Resume == "" && start.Fork == "":
		return c.draft(ctx, task, start)
	}
	if err := start.check(false, false); err != nil {
		return nil, err
	} else if start.Fork != "" {
		return c.draftFork(ctx, task, start)
	}
	s, err := c.take(ctx, start.Resume)
	if err != nil {
		return nil, err
	}
	if err := requireOwnWork(s.record); err != nil {
		return nil, errors.Join(err, s.close())
	}
	_ = os.Remove(c.stopFile(s.id)) // one that came too late for the turn before
	c.early.hold(s.id)
	return s, nil
}

func (t *turn) launch(ctx context.Context) {
	outer, interrupt := context.WithCancel(ctx)
	t.ctx, t.cancel = context.WithCancel(outer)
	t.outer, t.activity, t.letGoOfCaller = outer, t.owner().activity, interrupt
	t.activity.touch()
	t.client.activities.Store(t.id, t.activity)
	if t.failure != nil { // finish reports it
		t.cancel()
		close(t.started)
		return
	}
	go t.watchForStop(interrupt)
	context.AfterFunc(t.ctx, func() {
		if t.interrupted() && t.start.order == nil { // which can take a while on a connection that has gone silent
			t.client.show(t.id, agent.Waiting{For: "stopping"})
		}
	})
	if t.start.Started != nil {
		t.start.Started(describe(t.record))
	}
	t.touched = t.files.Touched()
	if t.leads() {
		close(t.started)
	} else {
		go t.startSandbox()
	}
	if !t.resumed && t.start.order == nil {
		t.background.Go(t.advise)
	}
}

// open checks that the sandbox can be as asked, and stores the session as running.
func (t *turn) open(ctx context.Context) error {
	if err := errors.Join(t.takeScripts(), t.joinFamily()); err != nil {
		return err
	}
	if len(t.start.Toolsets) > 0 {
		t.record.Toolsets = t.start.Toolsets
	} else if t.start.Background && len(t.record.Toolsets) == 0 {
		t.record.Toolsets = t.client.backgroundToolsets()
	}
	notices, err := t.openSite(ctx)
	if err == nil && t.leads() {
		err = t.start.lead(t)
	}
	if err != nil {
		return err
	}
	notices = append(notices, t.maskIncluded(ctx)...)
	started := t.markRunning()
	if !t.resumed {
		if err := t.client.store.Create(&t.record); err != nil {
			return err
		}
	}
	if o := t.start.order; o != nil {
		err = o.parent.adopt(t.record)
	}
	if err != nil || t.failure != nil {
		return err
	}
	err = t.save(started)
	for _, notice := range append(notices, t.chosen.notices...) {
		t.notify(notice)
	}
	return err
}

// openSite plans the sandbox, and returns what the user should know of it.
func (t *turn) openSite(ctx context.Context) (notices []string, err error) {
	site, o := t.site(), t.start.order
	if o != nil {
		site = o.parent.siteOfChild(site, o.backend)
	}
	err = t.plan(ctx, &site)
	// A new session is kept with its failure, as one whose provider is out of reach is.
	if _, unavailable := errors.AsType[*backends.UnavailableError](err); unavailable && !t.resumed && ctx.Err() == nil {
		t.failure, err = err, nil
	} else if err == nil && o != nil {
		err = o.parent.checkRights(site.record.Backend, t.layout)
	}
	if err != nil {
		return nil, err
	}
	if notices, err = t.judgeWall(); err != nil {
		return nil, err
	}
	if t.leads() {
		r, planned := &t.record, site.record
		r.Backend, r.Confined, r.Network, r.Terminal = planned.Backend, planned.Confined, planned.Network, planned.Terminal
		return notices, t.salvage(ctx)
	}
	published, err := t.openNetwork(&site, t.start.Publish)
	if err != nil {
		return nil, err
	}
	return append(notices, published...), t.moveTo(ctx, site.record)
}

// judgeWall refuses to go on unconfined unless the settings or a person accept that.
func (t *turn) judgeWall() (notices []string, err error) {
	if o := t.start.order; o != nil { // its parent has been accepted, and it has no more rights
		return slices.DeleteFunc(slices.Clone(t.layout.Notices), func(n string) bool { return slices.Contains(o.parent.layout.Notices, n) }), nil
	}
	notices = slices.Concat(t.layout.Notices, t.settings.Unhonoured)
	if reason := t.layout.Unconfined; reason != "" && !t.start.Attended {
		return nil, usage("%s, or let them run with all your rights: berth config set terminal.confine off", reason)
	} else if reason != "" {
		notices = append(notices, strings.Replace(reason, "\nhint: ", ". They run with all your rights; to change that, ", 1))
	}
	if t.record.Confined && !t.layout.Confined {
		notices = append(notices, "the session's last turn was confined, and with today's settings this one is not")
	}
	return notices, nil
}

func (t *turn) markRunning() agent.SessionStarted {
	r, chosen := &t.record, t.chosen
	r.State, r.StopReason, r.StopDetail, r.Error, r.ExitCode, r.Kept = string(Running), "", "", "", nil, false
	started := agent.SessionStarted{Model: chosen.Model, Backend: r.Backend, Confined: r.Confined, Network: r.Network, Base: r.Base, Resumed: t.resumed}
	if !t.byUser && !t.start.Driven {
		t.clock = time.Now()
	}
	if !t.byUser && !t.start.chat {
		r.Answer = ""
	}
	if chosen.Model != "" {
		r.Model, r.Pinned, started.Summariser = chosen.Model, chosen.pinned, chosen.routes[0].Summariser.Name
	}
	if chosen.Model != "" && !t.leads() && !t.start.chat { // stored with the session, the task survives a crash before its message
		r.Pending = strings.TrimSpace(r.Pending + "\n\n" + t.task)
	}
	t.quiet, t.showsEdits = t.role() == store.Checker, t.start.chat && t.start.Attended
	return started
}

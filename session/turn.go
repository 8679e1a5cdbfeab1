package session

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/tunnel"
)

// turn is one use of a session's sandbox: a task for the model, or the user's own command.
type turn struct {
	*session
	task    string
	start   Start
	resumed bool
	// byUser says that the task is the user's own command.
	byUser  bool
	gate    *gate
	backend backends.Backend
	layout  backends.Layout
	// tunnel is nil while the sandbox is to reach nothing. ports is what it asks of the guest.
	tunnel *tunnel.Tunnel
	ports  backends.Ports
	// authorities are files of certificates for the sandbox, by their paths there.
	authorities map[string][]byte
	// settings are those of the sandbox.
	settings *config.Config
	// hasCheckpoints is false in a remote project, whose files stay there.
	hasCheckpoints bool

	// ctx ends when the caller's does, and when the sandbox fails to start.
	ctx    context.Context
	cancel context.CancelFunc
	// started is closed when the first attempt to bring the sandbox up is over.
	started chan struct{}
	// filled is closed before that, once the sandbox has the files.
	filled chan struct{}
	// touched is what earlier turns have changed, for use while the sandbox is starting.
	touched    []string
	activity   activity
	background sync.WaitGroup

	// box is nil until a sandbox has the session's files. From started on, it and
	// the rest belong to whichever of the loop and the journal is not waiting for the other.
	box *backends.Sandbox
	// failure is why the turn cannot go on.
	failure error
	losses  int
	// rebuilt says that the sandbox is a new one, without what the last one had.
	rebuilt bool
	// moved says that the last turn ran in another sandbox.
	moved bool
	// modelKnows says that the model has made, or been told of, all changes so far.
	modelKnows bool
	// reportRepositories is what watchForRepositories returned.
	reportRepositories func()
}

// begin takes or makes a session, and starts its sandbox in the background.
// After an error, nothing was started.
func (c *Client) begin(ctx context.Context, task string, model choice, start Start) (*turn, error) {
	t := &turn{
		task: task, start: start, resumed: start.Resume != "", byUser: model.Model == "",
		started: make(chan struct{}), filled: make(chan struct{}), reportRepositories: func() {},
	}
	t.gate = newGate(t)
	var err error
	if !t.resumed {
		t.session, err = c.draft(ctx, task, start)
	} else if err = start.check(false, false); err == nil {
		t.session, err = c.take(ctx, start.Resume)
	}
	if err != nil {
		return nil, err
	}
	if err := t.open(ctx, model); err != nil {
		t.letGo()
		if t.resumed {
			return nil, errors.Join(err, t.close())
		}
		t.abandon()
		return nil, err
	}
	t.ctx, t.cancel = context.WithCancel(ctx)
	t.activity.touch()
	c.activities.Store(t.id, &t.activity)
	if t.failure != nil {
		t.cancel()
		close(t.started)
		return t, nil //nolint:nilerr // finish reports it
	}
	context.AfterFunc(t.ctx, func() {
		if ctx.Err() != nil { // which can take a while on a connection that has gone silent
			t.client.show(t.id, agent.Waiting{For: "stopping"})
		}
	})
	t.touched = t.files.Touched()
	go t.startSandbox()
	if !t.resumed {
		t.background.Go(t.advise)
	}
	return t, nil
}

// open checks that the sandbox can be as asked, and stores the session as running.
func (t *turn) open(ctx context.Context, model choice) (err error) {
	if err := t.takeScripts(); err != nil {
		return err
	}
	start, site := t.start, t.site()
	err = t.plan(ctx, &site)
	// A new session is kept with its failure, as one whose provider is out of reach is.
	if _, unavailable := errors.AsType[*backends.UnavailableError](err); unavailable && !t.resumed && ctx.Err() == nil {
		t.failure = err
	} else if err != nil {
		return err
	}
	published, err := t.openNetwork(&site, start.Publish)
	if err != nil {
		return err
	}
	notices := slices.Concat(t.layout.Notices, t.settings.Unhonoured, published)
	if reason := t.layout.Unconfined; reason != "" && !start.Attended {
		return usage("%s, or let them run with all your rights: berth config set terminal.confine off", reason)
	} else if reason != "" {
		notices = append(notices, strings.Replace(reason, "\nhint: ", ". They run with all your rights; to change that, ", 1))
	}

	if t.record.Confined && !t.layout.Confined {
		notices = append(notices, "the session's last turn was confined, and with today's settings this one is not")
	}
	if err := t.moveTo(ctx, site.record); err != nil {
		return err
	}
	r := &t.record
	r.State, r.StopReason, r.StopDetail = string(Running), "", ""
	started := agent.SessionStarted{Model: model.Model, Backend: r.Backend, Confined: r.Confined, Network: r.Network, Base: r.Base, Resumed: t.resumed}
	if model.Model != "" {
		r.Model, r.Pinned, r.Answer, t.clock = model.Model, model.pinned, "", time.Now()
		// Stored with the session, the task survives a crash before its message.
		r.Pending = strings.TrimSpace(r.Pending + "\n\n" + t.task)
		started.Summariser, notices = model.routes[0].Summariser.Name, append(notices, model.notices...)
	}
	if len(start.Toolsets) > 0 {
		r.Toolsets = start.Toolsets
	}
	if !t.resumed {
		if err := t.client.store.Create(r); err != nil {
			return err
		}
	}
	if t.failure != nil {
		return nil //nolint:nilerr // finish reports it
	}
	err = t.save(started)
	for _, notice := range notices {
		t.notify(notice)
	}
	return err
}

// moveTo notes the sandbox that was planned, once the one before holds no work of its own.
func (t *turn) moveTo(ctx context.Context, planned store.Session) error {
	r := &t.record
	if n := len(r.Sandboxes); n > 0 && !reflect.DeepEqual(r.Sandboxes[n-1], planned.Sandboxes[len(planned.Sandboxes)-1]) {
		if err := t.salvage(ctx); err != nil {
			return err
		}
		r.MovedAt, t.moved = len(t.checkpoints), true
	}
	r.Backend, r.Confined, r.Network = planned.Backend, planned.Confined, planned.Network
	r.Sandboxes, r.Terminal = planned.Sandboxes, planned.Terminal
	return nil
}

func (t *turn) plan(ctx context.Context, site *site) (err error) {
	t.backend, t.layout, err = site.plan(ctx)
	t.settings, t.hasCheckpoints = site.settings, site.record.Project == ""
	return err
}

// letGo closes the backend, whose sandbox has no guest any more.
func (t *turn) letGo() {
	t.closeNetwork()
	if t.backend != nil {
		_ = t.backend.Close() // no work depends on it
	}
}

// busy says what the sandbox is doing. The empty text says that it is done.
func (t *turn) busy(what string) { t.client.show(t.id, agent.Waiting{For: what, Sandbox: true}) }

package session

import (
	"context"
	"reflect"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/tunnel"
)

// turn is one use of a session's sandbox: a task for the model, or the user's own command.
type turn struct {
	*session
	family
	task    string
	chosen  choice
	start   Start
	resumed bool
	// byUser says that the task is the user's own command.
	byUser  bool
	gate    *gate
	tools   *toolSandbox
	backend backends.Backend
	layout  backends.Layout
	// tunnel is nil in a turn that leads or salvages, and once it is closed. ports is what it asks of the guest.
	tunnel *tunnel.Tunnel
	ports  backends.Ports
	// authorities are files of certificates for the sandbox, by their paths there.
	authorities map[string][]byte
	// settings are those of the sandbox.
	settings *config.Config
	web      sharedWeb
	// recalling guards the file of what is recalled.
	recalling sync.Mutex
	// hasCheckpoints is false in a remote project, whose files stay there.
	hasCheckpoints bool

	// outer ends when the caller's context does, and at a stop. ctx also ends when the sandbox fails to start.
	outer, ctx            context.Context
	cancel, letGoOfCaller context.CancelFunc
	// started is closed when the first attempt to bring the sandbox up is over.
	started chan struct{}
	// filled is closed before that, once the sandbox has the files.
	filled chan struct{}
	// touched is what earlier turns have changed, for use while the sandbox is starting.
	touched  []string
	activity *activity
	// notices counts the runs of notify.command.
	background, notices sync.WaitGroup

	// box is nil until a sandbox has the session's files. From started on, it and
	// the rest belong to whichever of the loop and the journal is not waiting for the other.
	box *backends.Sandbox
	// failure is why the turn cannot go on.
	failure error
	losses  int
	step    lastStep
	// rebuilt says that the sandbox is a new one, without what the last one had.
	rebuilt bool
	// moved says that the last turn ran in another sandbox.
	moved bool
	// paused says that a chat's last message has been concluded. greeted says that the model has heard how the sandbox stands.
	paused, greeted bool
	// modelKnows says that the model has made, or been told of, all changes so far.
	modelKnows bool
	// checkedAt is the work that the latest message has found.
	checkedAt string
	lastCheck agent.Verify
	// exitCode is that of the user's own command.
	exitCode *int
	// reportRepositories is what watchForRepositories returned.
	reportRepositories func()
}

// leads reports whether the turn has no sandbox, and only starts other sessions.
func (t *turn) leads() bool { return t.start.lead != nil }

func (t *turn) interrupted() bool { return t.outer.Err() != nil }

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
func (t *turn) busy(what string) {
	t.client.show(t.owner().id, agent.Waiting{For: what, Sandbox: true})
}

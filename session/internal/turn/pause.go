package turn

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/work"
)

var errSandboxLost = errors.New("the sandbox is lost")

// Pause does what the end of a turn does, but leaves the sandbox running. After an error, the caller ends the turn.
// Another agent's calls are too many for a commit each, so they stay checkpoints.
func (t *Turn) Pause(result drive.Result) error {
	env := t.env
	sandbox := env.Box.Live()
	if sandbox == nil {
		return errSandboxLost
	}
	if env.Kind == drive.Lent {
		return t.ledger().Update(func(r *store.Session) { r.Kept = true })
	}
	defer env.Activity.Touch()
	// A background command may be waiting at the gate, which stores its answer.
	t.gate.Close()
	defer t.gate.Open()
	ctx := context.WithoutCancel(t.ctx)
	result.Answer = env.Mask(result.Answer)
	if err := env.Box.Collect(ctx, sandbox); err != nil {
		return err
	}
	if err := env.Session.Publish(ctx, t.spec.Task, result.Answer); err != nil {
		return err
	}
	t.ledger().Edit(func(r *store.Session) { r.Kept = true })
	if err := t.conclude(result); err != nil {
		return err
	}
	t.ledger().SetClock(false)
	t.paused = true
	return nil
}

// Resume has a paused turn go on with a new task, and with what the user has changed meanwhile. After an error, the caller ends the turn.
func (t *Turn) Resume(ctx context.Context, task string) error {
	env := t.env
	if env.Box.Live() == nil {
		return errSandboxLost
	}
	t.spec.Task = task
	env.Box.ForgetLosses()
	if env.Kind == drive.Lent {
		return t.ledger().Update(func(r *store.Session) { r.Kept = false })
	}
	t.gate.Close()
	defer t.gate.Open()
	if err := env.Box.Refresh(ctx); err != nil {
		return err
	}
	if err := t.joinFamily(); err != nil {
		return err
	}
	t.paused = false
	env.Resumed = true
	env.Activity.Touch()
	return t.ledger().Save(t.markRunning())
}

// WhilePaused calls use with the session's files up to date, and reports whether it could. It cannot if
// the turn is not paused, or if the sandbox works in the very folder that use may change.
func (t *Turn) WhilePaused(ctx context.Context, use func(*work.Session)) bool {
	if !t.paused || t.env.Site.Layout.Borrowed || t.env.Box.TakeInEdits(ctx) != nil {
		return false
	}
	t.gate.Close()
	defer t.gate.Open()
	use(t.env.Session)
	return true
}

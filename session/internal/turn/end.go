package turn

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"syscall"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/work"
)

// ExitBerthFailed is the exit code of the user's own command if Berth has failed in its turn.
const ExitBerthFailed = 125

// End brings the last files and commits out of the sandbox, publishes them, and stores the
// outcome. It does so even if the turn was interrupted. The session stays open.
func (t *Turn) End(result drive.Result) error {
	env := t.Env
	if result.Reason == agent.Completed { // otherwise nothing is gained by waiting for a long setup
		<-env.Box.Started()
		t.advising.Wait()
	}
	t.stopBackgroundWork()
	result.Answer = env.Mask(result.Answer) // the answer goes into the commit's message

	env.Box.Busy("saving the work")
	result.Outcome = t.saveWork(context.WithoutCancel(t.ctx), result.Outcome)
	if result.Err != nil && result.ExitCode != nil {
		result.ExitCode = new(ExitBerthFailed)
	}
	env.Box.ReportRepositories()
	env.Box.Busy("")

	t.ledger().Edit(func(r *store.Session) { r.Kept = false })
	if err := t.saveOutcome(result); !sameCause(result.Err, err) {
		return errors.Join(result.Err, err)
	}
	return result.Err
}

// saveWork ends the sandbox and publishes its work. It returns the outcome with whatever has failed.
func (t *Turn) saveWork(ctx context.Context, outcome agent.Outcome) agent.Outcome {
	env := t.Env
	if failure := env.Box.Failure(); failure != nil {
		outcome = agent.Outcome{Reason: agent.SandboxError, Answer: outcome.Answer, Err: failure}
	}
	stepLost, collectErr := env.Box.Finish(ctx)
	if stepLost && outcome.Reason == agent.Completed {
		outcome.Reason = agent.SandboxError
		outcome.Err = box.ErrStepLost
	}
	t.closeSite()
	publishErr := env.Session.Publish(ctx, t.commitFor(outcome.Answer))
	err := cmp.Or(collectErr, publishErr)
	switch {
	case err == nil:
		return outcome
	case outcome.Err == nil:
		outcome.Reason = agent.SandboxError
		outcome.Rule = ""
	case sameCause(outcome.Err, err):
		outcome.Err = nil
	}
	cure := "mend the cause"
	if errors.Is(err, syscall.ENOSPC) {
		cure = "free space on that disk"
	}
	err = hint.Errorf("cannot save all of the work: %w", err).Hint("%s, then `berth exec -r %s true` saves the rest", cure, t.ledger().ID())
	outcome.Err = errors.Join(outcome.Err, err)
	return outcome
}

// commitFor describes the commit for what the turn has left uncommitted.
// Where no model of Berth's works, the task is a subject already: "Run" with the command, or the title that another agent has given.
func (t *Turn) commitFor(answer string) summary.Commit {
	if kind := t.Env.Kind; kind == drive.UserCommand || kind == drive.Script || kind == drive.Driven {
		return summary.Commit{Subject: cmp.Or(t.spec.Task, t.Env.Record().Title), Answer: answer}
	}
	return summary.Commit{Answer: answer}
}

// sameCause reports whether next would only repeat err to the user.
func sameCause(err, next error) bool {
	if errno, ok := errors.AsType[syscall.Errno](next); ok {
		return errors.Is(err, errno)
	}
	return err != nil && next != nil && strings.Contains(err.Error(), next.Error())
}

// saveOutcome stores how the turn has ended, and has the store reach the disk.
func (t *Turn) saveOutcome(result drive.Result) (err error) {
	l := t.ledger()
	if result.ModelKnows {
		known := len(l.Checkpoints())
		l.Edit(func(r *store.Session) { r.Known = known })
	}
	if t.paused && result.Err == nil { // Pause has stored the outcome
		err = l.Save()
	} else {
		err = l.Conclude(result.Outcome, result.ExitCode)
	}
	syncErr := t.Env.Book.Store.Sync()
	return cmp.Or(err, syncErr) // both fail for one cause, such as a full disk, so the first says it all
}

// Abandon takes the place of End for a check or a preparation. Nothing that those write is work, so nothing is saved.
func (t *Turn) Abandon() {
	t.stopBackgroundWork()
	t.Env.Box.Drop()
	t.closeSite()
	t.Env.Box.Busy("")
}

// stopBackgroundWork ends the turn's questions, goroutines and connections. The sandbox stays up.
func (t *Turn) stopBackgroundWork() {
	t.Env.Gate.Close()
	t.cancel()
	<-t.Env.Box.Started()
	t.advising.Wait()
	t.unwatch()
	t.Env.Box.CloseNetwork()
}

// closeSite ends the watch for a stop, and closes the network and the backend, as far as the turn has got with opening them.
func (t *Turn) closeSite() {
	if t.stopWatching != nil {
		t.stopWatching()
		t.watching.Wait()
	}
	if t.Env.Box != nil {
		t.Env.Box.CloseNetwork()
	}
	if t.Env.Site != nil {
		_ = t.Env.Site.Close() // no work depends on it
	}
}

var errSandboxLost = errors.New("the sandbox is lost")

// Pause does what the end of a turn does, but leaves the sandbox running. After an error, the caller ends the turn.
// Another agent's calls are too many for a commit each, so they stay checkpoints.
func (t *Turn) Pause(result drive.Result) error {
	env := t.Env
	sandbox := env.Box.Live()
	if sandbox == nil {
		return errSandboxLost
	}
	if env.Kind == drive.Driven {
		return t.ledger().Update(func(r *store.Session) { r.Kept = true })
	}
	defer env.Activity.Touch()
	// A background command may be waiting at the gate, which stores its answer.
	t.Env.Gate.Close()
	defer t.Env.Gate.Open()
	ctx := context.WithoutCancel(t.ctx)
	result.Answer = env.Mask(result.Answer)
	if err := env.Box.Collect(ctx, sandbox); err != nil {
		return err
	}
	if err := env.Session.Publish(ctx, t.commitFor(result.Answer)); err != nil {
		return err
	}
	t.ledger().Edit(func(r *store.Session) { r.Kept = true })
	if err := t.saveOutcome(result); err != nil {
		return err
	}
	t.ledger().SetClock(false)
	t.paused = true
	return nil
}

// Resume has a paused turn go on with a new task, and with what the user has changed meanwhile. After an error, the caller ends the turn.
func (t *Turn) Resume(ctx context.Context, task string) error {
	env := t.Env
	if env.Box.Live() == nil {
		return errSandboxLost
	}
	t.spec.Task = task
	env.Box.ForgetLosses()
	if env.Kind == drive.Driven {
		return t.ledger().Update(func(r *store.Session) { r.Kept = false })
	}
	t.Env.Gate.Close()
	defer t.Env.Gate.Open()
	if err := env.Box.Refresh(ctx); err != nil {
		return err
	}
	if err := t.joinFamily(); err != nil {
		return err
	}
	env.Box.DoubtServices()
	t.paused = false
	env.Resumed = true
	env.Activity.Touch()
	return t.ledger().Save(t.markRunning())
}

// WhilePaused calls use with the session's files up to date, and reports whether it could. It cannot if
// the turn is not paused, or if the sandbox works in the very folder that use may change.
// The sandbox then gets the files as use has left them, or the end of the turn would take its older files for work.
func (t *Turn) WhilePaused(ctx context.Context, use func(*work.Session)) bool {
	if !t.paused || t.Env.Site.Layout.Borrowed || t.Env.Box.TakeInEdits(ctx) != nil {
		return false
	}
	t.Env.Gate.Close()
	defer t.Env.Gate.Open()
	use(t.Env.Session)
	if t.Env.Box.Live() != nil && t.Env.Box.Refresh(context.WithoutCancel(ctx)) != nil {
		t.Env.Box.Drop() // the next use gets a new sandbox
	}
	return true
}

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
)

// ExitBerthFailed is the exit code of the user's own command if Berth has failed in its turn.
const ExitBerthFailed = 125

// End brings the last files and commits out of the sandbox, publishes them, and stores the
// outcome. It does so even if the turn was interrupted. The session stays open.
func (t *Turn) End(result drive.Result) error {
	defer t.interrupt()
	env := t.env
	if result.Reason == agent.Completed { // otherwise nothing is gained by waiting for a long setup
		<-env.Box.Started()
		t.advising.Wait()
	}
	t.stopBackgroundWork()
	result.Answer = env.Mask(result.Answer) // which goes into the commit's message

	env.Box.Busy("saving the work")
	result.Outcome = t.saveWork(context.WithoutCancel(t.ctx), result.Outcome)
	if result.Err != nil && result.ExitCode != nil {
		result.ExitCode = new(ExitBerthFailed)
	}
	env.Box.ReportRepositories()
	env.Box.Busy("")

	t.ledger().Edit(func(r *store.Session) { r.Kept = false })
	if err := t.conclude(result); !sameCause(result.Err, err) {
		return errors.Join(result.Err, err)
	}
	return result.Err
}

// saveWork ends the sandbox and publishes its work. It returns the outcome with whatever has failed.
func (t *Turn) saveWork(ctx context.Context, outcome agent.Outcome) agent.Outcome {
	env := t.env
	if failure := env.Box.Failure(); failure != nil {
		outcome = agent.Outcome{Reason: agent.SandboxError, Answer: outcome.Answer, Err: failure}
	}
	stepLost, collectErr := env.Box.Finish(ctx)
	if stepLost && outcome.Reason == agent.Completed {
		outcome.Reason = agent.SandboxError
		outcome.Err = box.ErrStepLost
	}
	t.closeSite()
	publishErr := env.Session.Publish(ctx, cmp.Or(t.spec.Task, env.Record().Title), outcome.Answer)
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
	err = hint.Errorf("cannot save all of the work: %w", err).Hint("mend the cause, then `berth exec -r %s true` saves the rest", t.ledger().ID())
	outcome.Err = errors.Join(outcome.Err, err)
	return outcome
}

// sameCause reports whether err already names what is at the bottom of next.
func sameCause(err, next error) bool {
	if errno, ok := errors.AsType[syscall.Errno](next); ok {
		return errors.Is(err, errno)
	}
	return err != nil && next != nil && strings.Contains(err.Error(), next.Error())
}

// conclude stores how the turn has ended, and has the store reach the disk.
func (t *Turn) conclude(result drive.Result) (err error) {
	l := t.ledger()
	if result.ModelKnows {
		known := len(l.Checkpoints())
		l.Edit(func(r *store.Session) { r.Known = known })
	}
	if t.paused && result.Err == nil { // that outcome has been stored
		err = l.Save()
	} else {
		err = l.Conclude(result.Outcome, result.ExitCode)
	}
	syncErr := t.env.Book.Store.Sync()
	return cmp.Or(err, syncErr) // both fail for one cause, such as a full disk, so the first says it all
}

// endWithoutWork ends the turn of a check. Nothing that a check writes is work.
func (t *Turn) endWithoutWork() {
	defer t.interrupt()
	t.stopBackgroundWork()
	t.env.Box.Drop()
	t.closeSite()
	t.env.Box.Busy("")
}

// stopBackgroundWork returns once nothing of the turn's runs any more, apart from its sandbox.
func (t *Turn) stopBackgroundWork() {
	t.gate.Close()
	t.cancel()
	<-t.env.Box.Started()
	t.advising.Wait()
	t.unwatch()
	t.env.Box.CloseNetwork()
}

func (t *Turn) closeSite() {
	if t.env.Box != nil {
		t.env.Box.CloseNetwork()
	}
	if t.env.Site != nil {
		_ = t.env.Site.Close() // no work depends on it
	}
}

package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/berth/berth/agent"
)

// finish ends the turn, and lets go of its session.
func (t *turn) finish(outcome agent.Outcome) (Info, error) {
	sendNotice := t.prepareNotice()
	err := t.end(outcome)
	err = cmp.Or(err, t.close()) // which would fail for the same cause
	info := t.client.conclusion(context.Background(), t.record)
	sendNotice(info)
	return info, t.client.mask.error(err)
}

// quiesce returns once nothing of the turn's runs any more, apart from its sandbox.
func (t *turn) quiesce() {
	t.gate.close()
	t.cancel()
	<-t.started
	t.background.Wait()
	t.client.activities.Delete(t.id)
	t.closeNetwork()
}

// end brings the last files and commits out of the sandbox, publishes them, and
// stores the outcome. It does so even if the turn was interrupted.
func (t *turn) end(outcome agent.Outcome) error {
	defer t.letGoOfCaller()
	if outcome.Reason == agent.Completed { // otherwise nothing is gained by waiting for a long setup
		<-t.started
		t.background.Wait()
	}
	t.quiesce()
	ctx := context.WithoutCancel(t.ctx)
	outcome.Answer = t.client.mask.text(outcome.Answer) // for the commit's message
	t.busy("saving the work")
	if t.failure != nil {
		outcome.Reason, outcome.Rule, outcome.Err = agent.SandboxError, "", t.failure
	}
	collected := t.collect(ctx)
	if t.step.takeLoss() && outcome.Reason == agent.Completed {
		outcome.Reason, outcome.Err = agent.SandboxError, errStepLost
	}
	t.letGo()
	published := t.publish(ctx, cmp.Or(t.task, t.record.Title), outcome.Answer)
	if err := cmp.Or(collected, published); err != nil {
		if outcome.Err == nil {
			outcome.Reason, outcome.Rule = agent.SandboxError, ""
		} else if sameCause(outcome.Err, err) {
			outcome.Err = nil
		}
		err = fmt.Errorf("cannot save all of the work: %w\nhint: mend the cause, then `berth exec -r %s true` saves the rest", err, t.id)
		outcome.Err = errors.Join(outcome.Err, err)
	}
	if outcome.Err != nil && t.exitCode != nil {
		t.exitCode = new(exitBerthFailed)
	}
	t.reportRepositories()
	t.busy("")
	t.record.Kept = false
	// Both fail for one cause, such as a full disk, so the first says it all.
	if err := cmp.Or(t.conclude(outcome), t.client.store.Sync()); !sameCause(outcome.Err, err) {
		return errors.Join(outcome.Err, err)
	}
	return outcome.Err
}

// sameCause reports whether err already names what is at the bottom of next.
func sameCause(err, next error) bool {
	if errno, ok := errors.AsType[syscall.Errno](next); ok {
		return errors.Is(err, errno)
	}
	return err != nil && next != nil && strings.Contains(err.Error(), next.Error())
}

// conclude stores how the turn ended.
func (t *turn) conclude(outcome agent.Outcome) error {
	r := &t.record
	if t.paused && outcome.Err == nil { // which has been stored
		return t.save()
	}
	r.State, r.StopReason, r.Answer = string(Finished), string(outcome.Reason), cmp.Or(outcome.Answer, r.Answer)
	if r.MergedHead == r.Head {
		r.State = string(Merged)
	}
	if t.modelKnows {
		r.Known = len(t.checkpoints)
	}
	if outcome.Err != nil {
		r.Error = t.client.mask.text(outcome.Err.Error())
	}
	cause, _, _ := strings.Cut(r.Error, "\n")
	r.StopDetail, r.ExitCode = cmp.Or(outcome.Rule, cause), t.exitCode
	return t.save(agent.SessionFinished{StopReason: outcome.Reason, StopDetail: r.StopDetail, Answer: outcome.Answer, Branch: r.Branch})
}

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

// finish ends the turn: it brings the last files and commits out of the
// sandbox, and publishes them. It does so even if the turn was interrupted.
func (t *turn) finish(outcome agent.Outcome) (Info, error) {
	t.gate.close()
	outcome.Answer = t.client.mask.text(outcome.Answer) // for the commit's message
	if outcome.Reason != agent.Completed {
		t.cancel() // nothing is gained by waiting for a long setup
	}
	<-t.started
	t.background.Wait()
	t.client.activities.Delete(t.id)
	ctx := context.WithoutCancel(t.ctx)
	t.cancel()
	t.closeNetwork()
	t.busy("saving the work")
	if t.failure != nil {
		outcome.Reason, outcome.Err = agent.SandboxError, t.failure
	}
	collected := t.collect(ctx)
	t.letGo()
	published := t.publish(ctx, cmp.Or(t.task, t.record.Title), outcome.Answer)
	if err := cmp.Or(collected, published); err != nil {
		if outcome.Err == nil {
			outcome.Reason = agent.SandboxError
		} else if sameCause(outcome.Err, err) {
			outcome.Err = nil
		}
		err = fmt.Errorf("cannot save all of the work: %w\nhint: mend the cause, then `berth exec -r %s true` saves the rest", err, t.id)
		outcome.Err = errors.Join(outcome.Err, err)
	}
	t.reportRepositories()
	t.busy("")
	stored, synced, closed := t.conclude(outcome), t.client.store.Sync(), t.close()
	// The last three fail for one cause, such as a full disk, so the first of them says it all.
	if err := cmp.Or(stored, synced, closed); !sameCause(outcome.Err, err) {
		outcome.Err = errors.Join(outcome.Err, err)
	}
	return describe(t.record), t.client.mask.error(outcome.Err)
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
	r.State, r.StopReason, r.Answer = string(Finished), string(outcome.Reason), cmp.Or(outcome.Answer, r.Answer)
	if r.MergedHead == r.Head {
		r.State = string(Merged)
	}
	if t.modelKnows {
		r.Known = len(t.checkpoints)
	}
	if outcome.Reason == agent.GuardrailStop || outcome.Reason == agent.Budget || outcome.Reason == agent.Timeout {
		r.StopDetail = outcome.Rule
	} else if outcome.Err != nil {
		r.StopDetail, _, _ = strings.Cut(outcome.Err.Error(), "\n")
	}
	return t.save(agent.SessionFinished{StopReason: outcome.Reason, StopDetail: r.StopDetail, Answer: outcome.Answer, Branch: r.Branch})
}

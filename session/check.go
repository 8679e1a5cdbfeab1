package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// maxCheckOutput is how much of the end of a check's output is kept, in bytes.
const maxCheckOutput = 12_000

// check takes in the sandbox's work as the end of the turn would, and checks it.
func (t *turn) check(ctx context.Context) (agent.Verify, error) {
	box, err := t.tools.ready(ctx)
	if err != nil {
		return agent.Verify{}, err
	}
	if !t.start.chat { // whose servers the user may be looking at
		err = box.Quiet(ctx)
	}
	if err == nil {
		err = t.collectFiles(context.WithoutCancel(ctx), box)
	}
	if err != nil && !errors.Is(err, backends.ErrLost) { // then the last checkpoint is the work
		return agent.Verify{}, err
	}
	return t.checkFiles(ctx)
}

// checkFiles runs the check in a new sandbox that has only what the branch will.
func (t *turn) checkFiles(ctx context.Context) (v agent.Verify, err error) {
	fork, err := t.files.Fork(ctx)
	if err != nil {
		return v, err
	}
	v, cutOff, err := t.checkIn(ctx, fork.Base)
	if cutOff && ctx.Err() == nil {
		t.notify(inOneLine(err) + "; the check starts afresh in a new one")
		v, _, err = t.checkIn(ctx, fork.Base)
	}
	if err != nil {
		return v, fmt.Errorf("cannot check the work: %w", err)
	}
	v.Command, v.Output = t.client.mask.text(v.Command), lastBytes(t.client.mask.text(v.Output), maxCheckOutput)
	t.lastCheck = v
	return v, nil
}

// checkIn runs a checker from base. CutOff says that the link to its container broke, which left half a check there.
func (t *turn) checkIn(ctx context.Context, base worktree.Base) (v agent.Verify, cutOff bool, err error) {
	o := &order{parent: t, role: store.Checker, base: base, check: t.snapshot().Check}
	checker, err := t.client.begin(ctx, "Check "+t.id, choice{}, Start{order: o})
	if err != nil {
		return v, false, err
	}
	defer checker.leave()
	for v, err = checker.runCheck(); checker.startsAfresh(checker.ctx, err); {
		v, err = checker.runCheck()
	}
	l := checker.layout
	return v, errors.Is(err, backends.ErrLost) && l.Far && l.Container && l.Confined && checker.failure == nil, err
}

// checkOnce is for work that no model can mend. It returns outcome if the check passes.
func (t *turn) checkOnce(outcome agent.Outcome, check func(context.Context) (agent.Verify, error)) agent.Outcome {
	v, err := check(t.ctx)
	if v.Attempt = 1; err == nil && t.ctx.Err() == nil {
		err = t.save(v)
	}
	switch {
	case t.interrupted():
		outcome.Reason = agent.Interrupted
	case err != nil:
		outcome.Reason, outcome.Err = agent.SandboxError, err
	case !v.Passed:
		outcome.Reason, outcome.Rule = agent.VerifyFailed, v.Failure()
	}
	return outcome
}

func (t *turn) runCheck() (v agent.Verify, err error) {
	_, _, err = t.sandbox(t.outer)
	// The work may have broken what the setup needs.
	if failed, ok := errors.AsType[*setupError](err); ok {
		return agent.Verify{Command: failed.line, Output: failed.output + "\n[the setup has failed, so the check did not run]"}, nil
	} else if err != nil {
		return v, err
	}
	script := t.record.Check
	for _, line := range script.Lines {
		v = agent.Verify{Command: line}
		t.busy("checking: " + title(line))
		result, err := t.runLine(t.ctx, script, line, t.client.config.Terminal.Timeout, nil, nil)
		if denial, ok := errors.AsType[deniedError](err); ok {
			v.Denied, v.Output = true, "was "+denial.Error()
			return v, nil
		} else if err != nil {
			return v, err
		}
		result.Note = strings.TrimSpace(result.Note + " " + t.gate.takeNews())
		told := toProcess(explainTimeout(result, t.client.config.Terminal.Timeout)).Result()
		if v.Output, v.Passed = told.Text, !told.Failed; !v.Passed {
			break
		}
	}
	return v, nil
}

// leave ends a checker. Nothing that it has written is work.
func (t *turn) leave() {
	defer t.letGoOfCaller()
	defer t.busy("")
	t.quiesce()
	if t.box != nil {
		_ = t.box.Close() // it is destroyed next
	}
	t.letGo()
	t.forget(context.WithoutCancel(t.ctx))
}

// forget removes a checker, and then its record unless that still names a sandbox.
func (t *turn) forget(ctx context.Context) {
	err := errors.Join(t.remove(ctx, Discarded), t.close())
	if err == nil {
		err = t.client.destroySandboxes(ctx, t.record, map[string]error{})
	}
	if err == nil {
		err = t.client.store.Delete(&t.record)
	}
	if err != nil {
		t.notify("cannot tidy up after a check: " + inOneLine(err))
	}
}

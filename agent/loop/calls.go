package loop

import (
	"context"
	"errors"
	"sync"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
)

// maxSideBySide is the most calls that run at the same time.
const maxSideBySide = 8

// A step is a call on its way to a result.
type step struct {
	call model.Call
	// refusal is the guardrails' objection to the call, if they have one.
	refusal *guard.Finding
	// run is nil for a call that has its result without running.
	run    func(context.Context) tools.Result
	result tools.Result
}

// runCalls runs the calls of one reply, one batch after another. The results keep the order of the calls.
// It returns a [*Limit] if a guardrail ends the turn.
func (a *Agent) runCalls(ctx context.Context, calls []model.Call) error {
	a.guard.NextReply()
	for len(calls) > 0 {
		// A batch starts only once the steps before it, and the reply that asks for it, are stored.
		if err := errors.Join(a.Journal.Settle(), ctx.Err()); err != nil {
			return SandboxFailure{err}
		}
		a.noteProgress(false)
		steps := a.admitAll(ctx, calls[:a.batchSize(calls)])
		a.runAll(ctx, steps)
		if err := a.recordAll(ctx, steps); err != nil {
			return err
		}
		calls = calls[len(steps):]
	}
	return nil
}

// batchSize returns how many of the first calls may run side by side, which is those that only read. Any other call runs alone.
func (a *Agent) batchSize(calls []model.Call) int {
	size := 0
	for size < min(len(calls), maxSideBySide) && a.Tools.OnlyReads(calls[size].Name) {
		size++
	}
	return max(size, 1)
}

// admitAll has the guardrails and the gate decide about each call in turn, so that a person gets one question at a
// time. It stops at a call that ends the turn, and when the turn is interrupted.
func (a *Agent) admitAll(ctx context.Context, calls []model.Call) (steps []*step) {
	for _, call := range calls {
		a.Journal.Emit(newToolCall(call))
		s := &step{call: call, refusal: a.guard.Admit(call)}
		if s.refusal == nil {
			a.admit(ctx, s)
		} else {
			s.result = tools.Failure(errors.New("not run. " + s.refusal.Text))
		}
		steps = append(steps, s)
		if ctx.Err() != nil || s.refusal != nil && s.refusal.Action == guard.Stop {
			break
		}
	}
	return steps
}

// runAll runs the admitted calls side by side, and waits for all. No result is emitted meanwhile, since the
// journal's checkpoint must have the sandbox to itself.
func (a *Agent) runAll(ctx context.Context, steps []*step) {
	interrupted := len(steps) > 1 && ctx.Err() != nil // as at the question about a later call
	var running sync.WaitGroup
	for i, s := range steps {
		switch {
		case s.run == nil:
		case interrupted:
			s.run = nil
			s.result = tools.Result{Text: notRun, Failed: true, Cause: notRun}
		case i == len(steps)-1: // so a call that is alone needs no goroutine
			s.result = s.run(ctx)
		default:
			running.Go(func() { s.result = s.run(ctx) })
		}
	}
	running.Wait()
	for _, s := range steps {
		if s.run != nil {
			s.result = a.withNews(ctx, s.result)
		}
	}
}

// recordAll adds the results to the conversation. Calls that ran beside the call that ends the turn keep their results.
func (a *Agent) recordAll(ctx context.Context, steps []*step) (reached error) {
	for _, s := range steps {
		if reached == nil {
			reached = a.record(ctx, s)
		} else {
			a.answer(s.call, s.result)
		}
	}
	return reached
}

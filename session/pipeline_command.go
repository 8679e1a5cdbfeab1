package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
)

// runCommand does a step's run. Its answer is its standard output.
func (t *turn) runCommand(script store.Script) agent.Outcome {
	const mostAnswer = 1 << 20
	ctx := t.ctx
	deadline, budget := t.budget.Deadline(false)
	if budget != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	answer, both := &capped{room: mostAnswer}, &tail{}
	result, err := t.runShown(ctx, script, io.MultiWriter(answer, both), both)
	for t.startsAfresh(ctx, err) {
		answer, both = &capped{room: mostAnswer}, &tail{}
		result, err = t.runShown(ctx, script, io.MultiWriter(answer, both), both)
	}
	outcome := agent.Outcome{Reason: agent.Completed, Answer: strings.TrimSpace(strings.ToValidUTF8(string(answer.data), "\ufffd"))}
	switch _, denied := errors.AsType[deniedError](err); {
	case t.interrupted():
		outcome.Reason = agent.Interrupted
	case budget != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		outcome.Reason, outcome.Rule = agent.Budget, budget.Rule
	case denied:
		outcome.Reason, outcome.Err = agent.StepFailed, fmt.Errorf("its command was %w", err)
	case err != nil:
		outcome.Reason, outcome.Err = agent.SandboxError, err
	case result.Failed:
		outcome.Reason, outcome.Err = agent.StepFailed, commandError(result.Text)
	case answer.full:
		outcome.Reason, outcome.Err = agent.StepFailed, fmt.Errorf("its output is over %d MiB\nhint: send it to a file", mostAnswer>>20)
	case len(t.record.Check.Lines) > 0:
		return t.checkOnce(outcome, t.check)
	}
	return outcome
}

// commandError puts the last line of a command's result, which says how it has ended, before the end of its output.
func commandError(result string) error {
	const shown = 20
	lines := strings.Split(result, "\n")
	last := len(lines) - 1
	return errors.New(strings.Join(append([]string{strings.Trim(lines[last], "[]")}, lines[max(0, last-shown):last]...), "\n"))
}

// runShown runs a script of one line, and stores it as a call with its result.
func (t *turn) runShown(ctx context.Context, script store.Script, stdout io.Writer, both *tail) (tools.Result, error) {
	box, _, err := t.sandbox(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	if err := t.saveCall(script.Lines[0]); err != nil {
		return tools.Result{}, err
	}
	result, err := runStep(ctx, t, box, func(*backends.Sandbox) (backends.Result, error) {
		return t.runLine(ctx, script, script.Lines[0], t.client.config.Terminal.Timeout, stdout, both)
	})
	if err != nil {
		return tools.Result{}, err
	}
	result.Head, result.Note = []byte(lastBytes(t.client.mask.text(both.String()), maxCheckOutput)), strings.TrimSpace(result.Note+" "+t.gate.takeNews())
	told := toProcess(explainTimeout(result, t.client.config.Terminal.Timeout)).Result()
	return told, t.save(agent.ToolResult{Tool: "terminal", Output: told.Text, Failed: told.Failed})
}

package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
)

// maxAnswer bounds the standard output of a step, in bytes.
const maxAnswer = 1 << 20

// Step is the driver for the command of a pipeline's step. Its answer is the command's standard output.
type Step struct {
	// Script has one line.
	Script store.Script
}

// Plan implements [drive.Driver].
func (Step) Plan() drive.Plan { return drive.Plan{Kind: drive.Script} }

// Drive implements [drive.Driver].
func (s Step) Drive(turnCtx context.Context, env *drive.Env, _ string) drive.Result {
	ctx := turnCtx
	deadline, budget := env.Family.Budget.Deadline(false)
	if budget != nil {
		var cancel context.CancelFunc
		ctx, cancel = awake.WithTimeout(ctx, awake.Until(deadline))
		defer cancel()
	}
	stdout, result, err := s.run(ctx, env)
	for env.Box.StartsAfresh(ctx, err) {
		stdout, result, err = s.run(ctx, env)
	}

	outcome := agent.Outcome{Reason: agent.Completed}
	switch {
	case turnCtx.Err() != nil:
		outcome = agent.Outcome{Reason: agent.Interrupted}
	case budget != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		outcome = agent.Outcome{Reason: agent.Budget, Rule: budget.Rule}
	case errors.As(err, new(box.DeniedError)):
		outcome = agent.Outcome{Reason: agent.StepFailed, Err: fmt.Errorf("its command was %w", err)}
	case err != nil:
		outcome = agent.Outcome{Reason: agent.SandboxError, Err: err}
	case result.Failed:
		outcome = agent.Outcome{Reason: agent.StepFailed, Err: commandError(result.Text)}
	case stdout.Cut:
		outcome = agent.Outcome{Reason: agent.StepFailed, Err: hint.Errorf("its output is over %d MiB", maxAnswer>>20).Hint("send it to a file")}
	}
	outcome.Answer = strings.TrimSpace(strings.ToValidUTF8(string(stdout.Data), "\ufffd"))
	if outcome.Reason == agent.Completed && len(env.Record().Check.Lines) > 0 {
		outcome = VerifyOnce(turnCtx, env, outcome)
	}
	return drive.Result{Outcome: outcome}
}

// run runs the command, and stores it as a call with its result.
func (s Step) run(ctx context.Context, env *drive.Env) (stdout *capture.Head, described tools.Result, err error) {
	stdout = &capture.Head{Limit: maxAnswer}
	sandbox, err := env.Box.Ready(ctx)
	if err != nil {
		return stdout, described, err
	}
	both := &capture.Tail{Limit: 4 * MaxOutput} // with room for a secret that the later cut would halve
	line := box.Line{Script: s.Script, Text: s.Script.Lines[0], Timeout: env.Settings.Terminal.Timeout, Stdout: io.MultiWriter(stdout, both), Stderr: both}
	result, err := runAsCall(ctx, env, sandbox, line.Text, func() (backends.Result, error) { return env.Box.RunLine(ctx, line) })
	if err != nil {
		return stdout, described, err
	}
	result.Head = []byte(capture.LastBytes(env.Mask(both.String()), MaxOutput))
	described = Describe(env, result)
	return stdout, described, saveResult(env, described)
}

// commandError puts the last line of a command's result, which says how it has ended, before the end of its output.
func commandError(result string) error {
	const shown = 20
	lines := strings.Split(result, "\n")
	last := len(lines) - 1
	return errors.New(strings.Join(append([]string{strings.Trim(lines[last], "[]")}, lines[max(0, last-shown):last]...), "\n"))
}

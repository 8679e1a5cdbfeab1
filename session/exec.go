package session

import (
	"context"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
)

// Exit codes for a command that did not end by itself, or whose check has failed.
const (
	exitVerifyFailed = 4
	exitTimeout      = 124
	exitBerthFailed  = 125
	exitInterrupted  = 130
)

// Execution is a session after the user's own command.
type Execution struct {
	Info
	// Output is both streams, cut in the middle if long, unless Exec had writers for them.
	Output string `json:"output"`
	// ExitCode is the command's own, or 4 if [Start.Verify] failed, 124 after a timeout, 125 if Berth
	// failed, and 130 if it was interrupted.
	ExitCode int `json:"exit_code"`
}

// Exec runs the user's own shell line in a sandbox. It needs no model and
// passes no policy. Its files come back as a model's would. With nil writers,
// the output is returned.
func (c *Client) Exec(ctx context.Context, line string, stdout, stderr io.Writer, start Start) (Execution, error) {
	if strings.TrimSpace(line) == "" {
		return Execution{}, usage("the command is empty\nhint: berth exec -- make test")
	}
	return c.runOwn(ctx, "Run "+c.mask.text(line), start, func(t *turn) (backends.Result, error) {
		return t.execute(t.ctx, backends.Command{Line: []byte(line)}, stdout, stderr)
	})
}

// runOwn is a turn in which the user acts, and no model.
func (c *Client) runOwn(ctx context.Context, task string, start Start, act func(*turn) (backends.Result, error)) (Execution, error) {
	if start.Attempts > 1 {
		return Execution{}, usage("--attempts is for a model's task\nhint: use `berth run`, or leave it out")
	}
	t, err := c.begin(ctx, task, choice{}, start)
	if err != nil {
		return Execution{}, err
	}
	var e Execution
	result, err := act(t)
	outcome := t.judgeCommand(t.outer, &e, result, err)
	if outcome.Reason == agent.Completed && e.ExitCode == 0 && len(start.Verify) > 0 {
		outcome = t.checkOnce(outcome, t.check)
		e.ExitCode = map[agent.StopReason]int{agent.VerifyFailed: exitVerifyFailed, agent.Interrupted: exitInterrupted}[outcome.Reason]
	}
	t.exitCode = new(e.ExitCode)
	if e.Info, err = t.finish(outcome); err != nil {
		e.ExitCode = exitBerthFailed
	}
	return e, err
}

// judgeCommand fills in how the user's command has ended, and returns that as an outcome.
func (t *turn) judgeCommand(ctx context.Context, e *Execution, result backends.Result, err error) agent.Outcome {
	e.Output, e.ExitCode = wholeOutput(result), result.Code
	outcome := agent.Outcome{Reason: agent.Completed}
	switch {
	case ctx.Err() != nil:
		e.ExitCode, outcome.Reason = exitInterrupted, agent.Interrupted
	case errors.Is(err, syscall.EPIPE) && !errors.Is(err, backends.ErrLost): // the reader has left, as head does
		e.ExitCode = 128 + int(syscall.SIGPIPE)
	case err != nil:
		outcome = agent.Outcome{Reason: agent.SandboxError, Err: err}
	case result.TimedOut:
		e.ExitCode, outcome.Reason = exitTimeout, agent.Timeout
		t.notify("the command timed out after " + t.client.config.Terminal.Timeout.String() + "; --set terminal.timeout=0 lifts the limit")
	}
	return outcome
}

func (t *turn) execute(ctx context.Context, command backends.Command, stdout, stderr io.Writer) (backends.Result, error) {
	command.Timeout = t.client.config.Terminal.Timeout
	return t.logged(ctx, string(command.Line), func(box *backends.Sandbox) (backends.Result, error) {
		return box.Run(ctx, command, stdout, stderr)
	})
}

// logged runs something of the user's once the sandbox is up, and stores it as a call of line.
func (t *turn) logged(ctx context.Context, line string, run func(*backends.Sandbox) (backends.Result, error)) (backends.Result, error) {
	box, err := t.tools.ready(ctx)
	if err != nil {
		return backends.Result{}, err
	}
	t.background.Wait() // notices come before the output
	if err := t.saveCall(line); err != nil {
		return backends.Result{}, err
	}
	result, err := runStep(ctx, t, box, run)
	if err != nil {
		return result, err
	}
	if result.Note != "" {
		t.notify(result.Note)
	}
	told := toProcess(result).Result()
	if err := t.save(agent.ToolResult{Tool: "terminal", Output: told.Text, Failed: told.Failed}); err != nil {
		return result, err
	}
	return result, t.checkDisks(box)
}

func wholeOutput(r backends.Result) string {
	gap := ""
	if r.Omitted > 0 {
		gap = "\n[... output cut; without --json all of it is printed ...]\n"
	}
	return strings.ToValidUTF8(string(r.Head)+gap+string(r.Tail), "\ufffd")
}

// Package command has the drivers that run commands without a model: the user's own command or shell, a check, and a pipeline's step.
package command

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
)

// Exit codes for a command that did not end by itself, or whose check has failed.
const (
	exitVerifyFailed = 4
	exitTimeout      = 124
	exitInterrupted  = 130
)

// User is the driver for the user's own command or shell, which passes no policy.
type User struct {
	// Line is what the session's log says was run.
	Line string
	// Run runs the command in a sandbox that is up.
	Run func(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox) (backends.Result, error)
	// Streams says that the output goes straight to the user, and so must wait until the events before it are shown.
	Streams bool
	// Verify has the session's check run after a command that succeeds.
	Verify bool

	// Output is set by Drive. It has both streams, cut in the middle if they are long, unless Run has sent them elsewhere.
	Output string
}

// Exec returns the driver for a shell command. With nil writers, [User.Output] gets the output.
func Exec(command backends.Command, stdout, stderr io.Writer) *User {
	run := func(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox) (backends.Result, error) {
		command.Timeout = env.Settings.Terminal.Timeout
		return sandbox.Run(ctx, command, stdout, stderr)
	}
	return &User{Line: string(command.Line), Run: run, Streams: stdout != nil || stderr != nil}
}

// Plan implements [drive.Driver].
func (u *User) Plan() drive.Plan { return drive.Plan{Kind: drive.UserCommand} }

// Drive implements [drive.Driver]. Its result always has an exit code.
func (u *User) Drive(ctx context.Context, env *drive.Env, _ string) drive.Result {
	ran, err := u.run(ctx, env)
	u.Output = wholeOutput(ran)
	outcome, code := judge(ctx, ran, err)
	if outcome.Reason == agent.Timeout {
		env.Ledger().Notify("the command timed out after " + env.Settings.Terminal.Timeout.String() + "; --set terminal.timeout=0 lifts the limit")
	}
	if u.Verify && outcome.Reason == agent.Completed && code == 0 {
		outcome = VerifyOnce(ctx, env, outcome)
		code = map[agent.StopReason]int{agent.VerifyFailed: exitVerifyFailed, agent.Interrupted: exitInterrupted}[outcome.Reason]
	}
	return drive.Result{Outcome: outcome, ExitCode: &code}
}

// run runs the command once the sandbox is up, and stores it as a call with its result.
func (u *User) run(ctx context.Context, env *drive.Env) (backends.Result, error) {
	sandbox, err := env.Box.Ready(ctx)
	if err != nil {
		return backends.Result{}, err
	}
	result, err := runAsCall(ctx, env, sandbox, u.Line, func() (backends.Result, error) {
		if u.Streams {
			env.Book.AwaitObserver(ctx)
		}
		return u.Run(ctx, env, sandbox)
	})
	if err != nil {
		return result, err
	}
	if result.Note != "" {
		env.Ledger().Notify(result.Note)
	}
	return result, errors.Join(saveResult(env, box.ToProcess(result).Result()), env.Box.CheckDisks(sandbox))
}

// judge returns how the user's command has ended, and its exit code.
func judge(ctx context.Context, result backends.Result, err error) (agent.Outcome, int) {
	switch {
	case ctx.Err() != nil:
		return agent.Outcome{Reason: agent.Interrupted}, exitInterrupted
	case errors.Is(err, syscall.EPIPE) && !errors.Is(err, backends.ErrLost): // the reader has left, as head does
		return agent.Outcome{Reason: agent.Completed}, 128 + int(syscall.SIGPIPE)
	case err != nil:
		return agent.Outcome{Reason: agent.SandboxError, Err: err}, result.Code
	case result.TimedOut:
		return agent.Outcome{Reason: agent.Timeout}, exitTimeout
	}
	return agent.Outcome{Reason: agent.Completed}, result.Code
}

func wholeOutput(r backends.Result) string {
	gap := ""
	if r.Omitted > 0 {
		gap = "\n[... output cut; without --json all of it is printed ...]\n"
	}
	return strings.ToValidUTF8(string(r.Head)+gap+string(r.Tail), "\ufffd")
}

// runAsCall stores a line that no model has asked for as a call of the terminal tool, and runs it as one step of the box.
func runAsCall(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox, line string, run func() (backends.Result, error)) (result backends.Result, err error) {
	arguments, _ := json.Marshal(map[string]string{"command": line}) // strings always encode
	if err := env.Ledger().Save(agent.ToolCall{Tool: "terminal", Arguments: arguments}); err != nil {
		return result, err
	}
	err = env.Box.Step(ctx, sandbox, func() (err error) {
		result, err = run()
		return err
	})
	return result, err
}

func saveResult(env *drive.Env, result tools.Result) error {
	return env.Ledger().Save(agent.ToolResult{Tool: "terminal", Output: result.Text, Failed: result.Failed, Cause: result.Cause})
}

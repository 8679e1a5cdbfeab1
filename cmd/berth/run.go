package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/chat"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session"
)

var exitCodes = map[agent.StopReason]int{
	agent.MaxTurns: exitLimit, agent.GuardrailStop: exitLimit, agent.Budget: exitLimit, agent.Timeout: exitLimit,
	agent.Interrupted: exitInterrupted, agent.VerifyFailed: exitUnverified, agent.StepFailed: exitFailed,
	agent.ProviderError: exitFailed, agent.AgentError: exitFailed, agent.SandboxError: exitFailed,
}

func runCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "run TASK",
		Short: "Have the model work on a task to its end",
		Long: `Have the model work on a task, in a sandbox with its own copy of the repository.
The work comes back as the branch berth/<id>, and your checkout stays as it is.

The answer goes to standard output, and progress to standard error.
With - as TASK, the task is read from standard input. With -r or -c and no TASK,
the model goes on with the one it had.`,
		Example: `  berth run "fix the failing test"
  berth run -c "now add a test for the empty string"
  berth run --verify "go test ./..." --attempts 3 --bg "make the parser stream"
  berth run --backend ssh --detach "port the tests to the new API"
  berth run --each tasks.txt --jobs 8
  berth run --image mockup.png "make the page look like this"
  berth run --dirty --json - < task.md`,
	}
	flags := addStartFlags(command)
	flags.addDetachFlag(command)
	flags.addImageFlag(command)
	each := addEachFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("each") || command.Flags().Changed("jobs") {
			return a.runEach(command, args, flags, each)
		}
		task, err := readTask(command.Context(), args)
		if err != nil {
			return err
		}
		return a.run(command, flags, task, func(client *session.Client) (session.Info, error) {
			return runTask(command.Context(), client, task, flags.start)
		})
	}
	return command
}

func readTask(ctx context.Context, args []string) (string, error) {
	if len(args) != 1 || args[0] != "-" {
		return strings.Join(args, " "), nil
	}
	var text []byte
	err := untilDone(ctx, func() (err error) {
		text, err = io.ReadAll(io.LimitReader(os.Stdin, chat.MaxMessage+1))
		if err == nil && len(text) > chat.MaxMessage {
			err = hint.Errorf("the task is longer than %d MiB", chat.MaxMessage>>20).
				Hint("put the material into a file of the repository, and name it in the task")
		}
		return usage(err)
	})
	if err != nil {
		return "", err
	}
	return userfile.Decode(text), nil
}

// run shows a task or a pipeline from its start to its summary. With --bg it leaves that to a second process, which gets the input.
func (a *app) run(command *cobra.Command, flags *startFlags, input string, work func(*session.Client) (session.Info, error)) error {
	if a.needsSecondProcess(flags) {
		return a.launch(command.Context(), command, input)
	}
	live := terminal.NewLive(a.Progress)
	client, err := a.open(command, flags, live.Show)
	if err != nil {
		return err
	}
	defer client.Close()
	flags.start.Attended = a.attended()
	a.Progress.Busy("starting")
	info, err := work(client)
	a.Progress.Stop()
	if info.Session == "" || info.Host != "" && flags.start.Background {
		return err
	}
	shown := a.Out.Same(a.Err) && live.Said() == info.Answer
	a.conclude(info, err, !flags.events && !shown)
	return nil
}

// conclude prints how a turn has ended, and chooses the exit code.
func (a *app) conclude(info session.Info, err error, showAnswer bool) {
	a.printOutcome(info, err, showAnswer)
	a.printSummary(info)
}

func (a *app) printOutcome(info session.Info, err error, showAnswer bool) {
	a.Progress.Stop()
	a.exit = turnExitCode(info, err)
	if a.json {
		err = errors.Join(err, a.Out.PrintJSON(info))
	} else if showAnswer && info.Answer != "" {
		a.Out.Print(view.Answer(info))
		err = errors.Join(err, a.Out.Failure())
	}
	if err != nil {
		a.ShowError(err)
		a.exit = cmp.Or(a.exit, exitFailed)
	}
}

// turnExitCode returns the exit code for a turn that has ended, with an error or without.
func turnExitCode(info session.Info, err error) int {
	if _, wrongSettings := errors.AsType[*session.UsageError](err); wrongSettings {
		return exitUsage
	}
	if err != nil {
		return cmp.Or(exitCodes[*info.StopReason], exitFailed)
	}
	return exitCodes[*info.StopReason]
}

func (a *app) printSummary(info session.Info) { a.Err.Print(view.Summary(info, a.Err.Columns())...) }

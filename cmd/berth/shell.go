package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
)

func shellCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "shell [ID]",
		Short: "Open a shell in a session's sandbox",
		Long: `Open a shell in a session's sandbox, or without ID in a new session's.
What you change there comes back on the branch when the shell ends.
If standard input is no terminal, the shell runs the lines that it holds.
With --agent, that agent's own interface takes the shell's place.

The exit code is the shell's own, and 125 if Berth failed.`,
		Example: `  berth shell last
  berth shell --backend docker --publish 3000
  berth shell last < steps.sh
  berth shell --agent claude`,
	}
	flags := addStartFlags(command, "resume", "attempts", "bg", "events", "toolsets", "max-turns", "yolo")
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > 1, len(args) == 1 && (args[0] == "" || flags.last || flags.start.Resume != ""):
			return hint.Errorf("shell takes one session, or none for a new one").
				Hint("`berth shell last` is for the newest, and `berth exec -- COMMAND` runs one command")
		case a.json, flags.events, flags.background:
			return hint.Errorf("a shell cannot have --json, --events or --bg").Hint("`berth exec` takes them")
		case len(args) == 1:
			flags.start.Resume = args[0]
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, _ []string) error { return a.shell(command, flags) }
	return command
}

func (a *app) shell(command *cobra.Command, flags *startFlags) error {
	// Left to the runtime, this signal would end the program with the terminal still raw.
	ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGQUIT)
	defer stop()
	changed, shell := false, a.Shell(ctx)
	client, err := a.open(command, flags, a.observeOwn(&changed, shell.Show))
	if err != nil {
		return err
	}
	defer client.Close()
	flags.start.Attended = a.attended()
	result, err := client.Shell(ctx, shell, flags.start)
	a.Progress.Stop()
	a.exit = result.ExitCode
	if result.Session != "" && (changed || len(result.LeftOut) > 0) {
		a.printSummary(result.Info)
	}
	return err
}

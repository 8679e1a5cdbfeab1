package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/shell"
)

func execCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "exec [flags] -- COMMAND...",
		Short: "Run your own command in a sandbox",
		Long: `Run your own command in a new session's sandbox, or with -r in an earlier one's.
One argument is a shell line; several are a program and its arguments.
It needs no model, and what it changes comes back as a branch.

The exit code is the command's own, 124 after a timeout, and 125 if Berth failed.`,
		Example: `  berth exec -- go test ./...
  berth exec -r last -- 'git log --oneline | head'`,
		Args: explainArgs(cobra.MinimumNArgs(1), "needs a command", "berth exec -- make test"),
	}
	flags := addStartFlags(command, "agent")
	flags.addDetachFlag(command)
	command.Flags().SetInterspersed(false)
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("agent") {
			return usage(hint.Errorf("--agent is not for `berth exec`, which runs your own command").Hint("`berth run` and `berth shell` take it"))
		}
		if a.needsSecondProcess(flags) {
			return a.launch(command.Context(), command, "")
		}
		if len(args) == 1 {
			return a.exec(command, flags, args[0])
		}
		return a.exec(command, flags, shell.Quote(args...))
	}
	return command
}

func (a *app) exec(command *cobra.Command, flags *startFlags, line string) error {
	changed := false
	client, err := a.open(command, flags, a.observeOwn(&changed, a.Progress.Notices))
	if err != nil {
		return err
	}
	defer client.Close()
	var stdout, stderr io.Writer
	if !a.json && !flags.events && !flags.background {
		stdout, stderr = a.Out.Raw(), a.Err.Raw()
	}
	result, err := client.Exec(command.Context(), line, stdout, stderr, flags.start)
	a.Progress.Stop()
	if result.Session == "" || flags.start.Detach {
		return err
	}
	a.exit = result.ExitCode
	if a.json {
		return errors.Join(err, a.Out.PrintJSON(result))
	}
	if changed || len(result.LeftOut) > 0 {
		a.printSummary(result.Info)
	}
	return err
}

// observeOwn is for the user's own command or shell. It shows its checks, notes whether files have changed, and passes all on.
func (a *app) observeOwn(changed *bool, next func(agent.Record)) func(agent.Record) {
	return func(record agent.Record) {
		if checkpoint, ok := record.Event.(agent.Checkpoint); ok && checkpoint.Number > 0 && checkpoint.Reason != "setup" {
			*changed = true
		}
		if _, ok := record.Event.(agent.Verify); ok {
			a.Progress.ShowEvent(record)
		}
		next(record)
	}
}

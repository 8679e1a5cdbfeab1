package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func updateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "update ID", Short: "Bring a session onto the current branch's tip", Args: oneID,
		Long: `Put a session's work on top of the current branch's tip, and run its check again.
Your checkout is only read, and "berth undo" takes the update back.

The model resolves any conflict in a sandbox. If it cannot, the session stays as it was,
and the exit code is 5. A failed check goes to the model too, if one is set up.
If the check still fails, the exit code is 4.`,
	}
	var options session.UpdateOptions
	command.Flags().BoolVar(&options.NoVerify, "no-verify", false, "run no check")
	addSettingFlags(command)
	_ = command.Flags().MarkHidden("worktree") // it has just been declared
	command.PreRunE = a.readSettingFlags
	command.RunE = func(command *cobra.Command, args []string) error {
		client, err := a.openLive(terminal.NewLive(a.Progress))
		if err != nil {
			return err
		}
		defer client.Close()
		options.Attended = a.attended()
		updated, err := client.Update(command.Context(), args[0], options)
		if updated.Session == "" {
			return err
		}
		return errors.Join(err, a.report(updated, view.Updated(updated, a.Out.Columns())...))
	}
	return command
}

package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// report prints a value as JSON if that was asked for, and else the rows.
func (a *app) report(value any, rows ...view.Row) error {
	a.Progress.Stop()
	if a.json {
		return a.Out.PrintJSON(value)
	}
	a.Out.Print(rows...)
	return a.Out.Failure()
}

func showCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show a session, its checkpoints and its children", Args: oneID,
		RunE: a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
			info, err := client.Show(ctx, args[0])
			if err != nil {
				return err
			}
			return a.report(info, view.Session(info, a.Out.Columns())...)
		}),
	}
}

func logCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "log ID", Short: "Print a session's events", Args: oneID}
	follow := command.Flags().BoolP("follow", "f", false, "go on until the session has ended")
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		return client.Log(ctx, args[0], *follow, func(record agent.Record) error {
			return a.report(record, view.LogEntry(record, a.Out.Columns())...)
		})
	})
	return command
}

package main

import (
	"context"
	"fmt"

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

func lsCommand(a *app) *cobra.Command {
	const shownByDefault = 50
	command := &cobra.Command{Use: "ls", Short: "List sessions, newest first", Args: cobra.NoArgs}
	all := command.Flags().Bool("all", false, "those of every repository")
	limit := command.Flags().IntP("limit", "n", 0, fmt.Sprintf("list at most `N`, or with 0 all (default %d, and all with --json)", shownByDefault))
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, _ []string) error {
		capped := !a.json && !command.Flags().Changed("limit")
		if capped {
			*limit = shownByDefault
		}
		infos, err := client.List(ctx, *all, *limit)
		if err != nil {
			return err
		}
		err = a.report(infos, view.SessionTable(infos, *all, a.Out.Columns())...)
		if len(infos) == 0 && !a.json {
			a.Err.Printf("no sessions here yet; `berth run TASK` starts one\n")
		}
		if capped && len(infos) == shownByDefault {
			a.Err.Printf("these are the newest %d; `berth ls -n 0` lists all\n", shownByDefault)
		}
		return err
	})
	return command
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

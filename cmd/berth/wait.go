package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func waitCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "wait ID...", Short: "Wait for a session, and end as its run would have", Args: oneOrMoreIDs,
		Long: `Wait for a session, and end as its run would have. Given several, wait for all, list
them, and exit with the code of the first in that order whose code is not 0.`,
	}
	anyOne := command.Flags().Bool("any", false, "wait only for the first to end, and end as its run would have")
	command.RunE = a.withClient("waiting", func(ctx context.Context, client *session.Client, args []string) error {
		if len(args) > 1 && !*anyOne {
			return a.waitForAll(ctx, client, args)
		}
		info, err := client.WaitAny(ctx, args...)
		if err != nil {
			return err
		}
		a.Progress.Stop()
		a.Err.Print(view.Notices(info)...)
		return a.concludeStored(info, true)
	})
	return command
}

func (a *app) waitForAll(ctx context.Context, client *session.Client, args []string) error {
	ids, err := client.FullIDs(ctx, args...)
	if err != nil {
		return err
	}
	var infos []session.Info
	for _, id := range ids {
		a.Progress.Busy("waiting for " + id)
		info, err := client.Wait(ctx, id)
		if err != nil {
			return err
		}
		infos = append(infos, info)
	}
	a.Progress.Stop()
	for _, info := range infos {
		err := storedError(info)
		a.exit = cmp.Or(a.exit, storedExitCode(info, err))
		if err != nil && info.StopReason != nil {
			err = fmt.Errorf("%s: %w", info.Session, err)
		}
		a.ShowError(err)
	}
	return a.report(infos, view.SessionTable(infos, false, a.Out.Columns())...)
}

func attachCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "attach ID", Short: "Follow a session, and answer its requests", Args: oneID,
		Long: `Follow a session until it ends, and then end as "berth wait" does. On a terminal,
its requests for approval are asked here; they wait only with approvals.unattended: queue.
Ctrl-C leaves the session running.`,
		RunE: a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
			info, err := client.Attach(ctx, args[0], func(record agent.Record) error {
				a.Progress.Show(view.LogEntry(record, a.Err.Columns())...)
				return nil
			})
			if errors.Is(err, context.Canceled) {
				a.Progress.Note("the session goes on; `berth stop " + args[0] + "` ends it")
				a.exit = exitInterrupted
				return nil
			} else if err != nil {
				return err
			}
			return a.concludeStored(info, !a.Out.Same(a.Err) || info.Pipeline != "" || info.Role != "")
		}),
	}
}

func stopCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "stop ID...", Short: "Stop running sessions and their children, and keep the work so far", Args: oneOrMoreIDs,
		RunE: a.withClient("stopping", func(ctx context.Context, client *session.Client, args []string) error {
			infos, err := client.StopAll(ctx, args...)
			if len(infos) == 0 {
				return err
			}
			if len(args) > 1 {
				return errors.Join(err, a.report(infos, view.SessionTable(infos, false, a.Out.Columns())...))
			}
			info := infos[0]
			if info.StopReason == nil {
				return a.report(info, view.Rowf("%s is not running: it has %s", info.Session, info.State))
			}
			return a.report(info, view.Summary(info, a.Out.Columns())...)
		}),
	}
}

// oneOrMoreIDs checks the arguments of a command that takes sessions.
func oneOrMoreIDs(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return hint.Errorf("%s takes one or more sessions", command.Name()).
			Hint("`%s last` is for the newest, and `berth ls` lists them", command.CommandPath())
	}
	return nil
}

// concludeStored ends as the process that drove the session has.
func (a *app) concludeStored(info session.Info, showAnswer bool) error {
	err := storedError(info)
	if info.StopReason == nil {
		if a.json {
			err = errors.Join(err, a.Out.PrintJSON(info))
		}
		return err
	}
	a.conclude(info, err, showAnswer)
	if info.Exit != nil {
		a.exit = storedExitCode(info, err)
	}
	return nil
}

// storedError returns the error with which a session's last turn has ended, if any.
func storedError(info session.Info) error {
	switch {
	case info.StopReason == nil && info.Role == session.RoleContest:
		return hint.Errorf("the session %s has crashed", info.Session).
			Hint("`berth show %s` lists its attempts, and `berth run -r ID` goes on with one", info.Session)
	case info.StopReason == nil:
		return hint.Errorf("the session %s has crashed", info.Session).
			Hint("`%s` goes on from its last finished step", view.ResumeCommand(info))
	case info.Error == "":
		return nil
	case view.CostUnknown(info):
		return usage(errors.New(info.Error))
	}
	return errors.New(info.Error)
}

// storedExitCode returns the exit code of the process that drove a session, given the session's [storedError].
func storedExitCode(info session.Info, err error) int {
	switch {
	case info.StopReason == nil:
		return exitFailed
	case info.Exit != nil && err != nil:
		return exitExecFailed
	case info.Exit != nil:
		return *info.Exit
	}
	return turnExitCode(info, err)
}

package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func waitCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "wait ID", Short: "Wait for a session, and end as its run would have", Args: oneID,
		RunE: a.withClient("waiting", func(ctx context.Context, client *session.Client, args []string) error {
			info, err := client.Wait(ctx, args[0])
			if err != nil {
				return err
			}
			a.Progress.Stop()
			a.Err.Print(view.Notices(info)...)
			return a.concludeStored(info, true)
		}),
	}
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
		Use: "stop ID", Short: "Stop a running session and its children, and keep the work so far", Args: oneID,
		RunE: a.withClient("stopping", func(ctx context.Context, client *session.Client, args []string) error {
			info, err := client.Stop(ctx, args[0])
			if err != nil {
				return err
			}
			if info.StopReason == nil {
				return a.report(info, view.Rowf("%s is not running: it has %s", info.Session, info.State))
			}
			return a.report(info, view.Summary(info, a.Out.Columns())...)
		}),
	}
}

// concludeStored ends as the process that drove the session has.
func (a *app) concludeStored(info session.Info, showAnswer bool) error {
	var err error
	switch {
	case info.StopReason == nil:
		err = hint.Errorf("the session %s has crashed", info.Session).
			Hint("`%s` goes on from its last finished step", view.ResumeCommand(info))
		if info.Role == session.RoleContest {
			err = hint.Errorf("the session %s has crashed", info.Session).
				Hint("`berth show %s` lists its attempts, and `berth run -r ID` goes on with one", info.Session)
		}
		if a.json {
			err = errors.Join(err, a.Out.PrintJSON(info))
		}
		return err
	case info.Error != "" && view.CostUnknown(info):
		err = usage(errors.New(info.Error))
	case info.Error != "":
		err = errors.New(info.Error)
	}
	a.conclude(info, err, showAnswer)
	if info.Exit != nil && err != nil {
		a.exit = exitExecFailed
	} else if info.Exit != nil {
		a.exit = *info.Exit
	}
	return nil
}

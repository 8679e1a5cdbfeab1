package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func applyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "apply ID", Short: "Bring a session's work into your files, uncommitted", Args: oneID,
		RunE: a.withClient("applying", func(ctx context.Context, client *session.Client, args []string) error {
			landed, err := client.Apply(ctx, args[0])
			return a.reportLanded(landed, err, "applied", "nothing is staged or committed")
		}),
	}
}

func (a *app) reportLanded(landed session.Landed, err error, verb, remark string) error {
	if err != nil {
		return err
	}
	a.Progress.Show(view.FailedCheckWarning(landed.Info)...)
	return a.report(landed, view.Landed(landed, verb, remark, a.Out.Columns())...)
}

func undoCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "undo ID", Short: "Put a session's files back before its last change", Args: oneID,
		Long: `Put a session's files back before its last change, or at a checkpoint that
"berth show" lists. An undo is itself a checkpoint, so a second one takes it back.`,
	}
	to := command.Flags().Int("to", 0, "go back to checkpoint `N`; 0 is the start")
	command.RunE = a.withClient("undoing", func(ctx context.Context, client *session.Client, args []string) error {
		if !command.Flags().Changed("to") {
			*to = session.Previous
		} else if *to < 0 {
			return usage(hint.Errorf("--to is negative").Hint("checkpoints count from 0; `berth show` lists them"))
		}
		info, err := client.Undo(ctx, args[0], *to)
		if err != nil {
			return err
		}
		return a.report(info, view.Undone(info, a.Out.Columns())...)
	})
	return command
}

func pruneCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "prune", Short: "Remove merged and empty sessions' files, and unused environments", Args: cobra.NoArgs}
	all := command.Flags().Bool("all", false, "in every repository")
	command.RunE = a.withClient("pruning", func(ctx context.Context, client *session.Client, _ []string) error {
		removed, err := client.Prune(ctx, *all)
		if len(removed) == 0 && err == nil {
			return a.report(removed, view.Rowf("nothing to remove"))
		}
		return errors.Join(err, a.report(removed, view.Pruned(removed)...))
	})
	return command
}

package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func discardCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "discard ID...", Short: "Remove sessions' worktrees, branches and sandboxes", Args: oneOrMoreIDs,
		RunE: a.withClient("removing", func(ctx context.Context, client *session.Client, args []string) error {
			ids, err := client.FullIDs(ctx, args...)
			if err != nil {
				return err
			}
			removals := []session.Removal{}
			var failures error
			for _, id := range ids {
				if ctx.Err() != nil {
					failures = errors.Join(failures, ctx.Err())
					break
				}
				a.Progress.Busy("removing")
				removal, err := client.Discard(ctx, id)
				failures = errors.Join(failures, err)
				if removal.Session == "" {
					continue
				}
				removals = append(removals, removal)
				if !a.json || len(args) == 1 { // at once, since it says how to get the work back
					failures = errors.Join(failures, a.report(removal, view.Discarded(removal, a.Out.Columns())...))
				}
			}
			if a.json && len(args) > 1 {
				return errors.Join(failures, a.report(removals))
			}
			return failures
		}),
	}
}

package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func mergeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "merge ID...", Short: "Bring the work of sessions into the current branch",
		Long: `Bring the work of sessions into the current branch, in order, by a fast-forward where possible.
Where the branch lacks the commit that a session began on, only the session's
own commits are replayed. The commits are signed if you sign yours. No hooks run.

If a session has a check, and the merged files are not those that have passed it,
they are checked in a sandbox first. A session that fails or conflicts is left out,
and the rest go on. The exit code is then 4 for a failed check, or else 5.`,
		Example: `  berth merge last
  berth merge --squash -m "Make the parser stream" quiet-otter
  berth merge --ready --update`,
	}
	var options session.MergeOptions
	flags := command.Flags()
	flags.SortFlags = false
	ready := flags.Bool("ready", false, "merge every session that is ready and has no review flag, oldest first")
	flags.BoolVar(&options.Update, "update", false, "give a session that conflicts or fails to the model first; --ready then includes such sessions")
	flags.BoolVar(&options.NoVerify, "no-verify", false, "run no check")
	flags.BoolVar(&options.Squash, "squash", false, "make one commit of each session's work")
	flags.StringVarP(&options.Message, "message", "m", "", "end each session's merge in a commit with the message `TEXT`")
	command.Args = func(_ *cobra.Command, ids []string) error {
		switch {
		case *ready && len(ids) > 0:
			return hint.Errorf("--ready chooses the sessions itself").Hint("drop it, or the ids")
		case !*ready && len(ids) == 0:
			return hint.Errorf("merge needs a session").Hint("`berth merge last` is for the newest, and `berth merge --ready` for all that have passed their check")
		case flags.Changed("message") && strings.TrimSpace(options.Message) == "":
			return hint.Errorf("--message is empty").Hint("give it a value, or leave it out")
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, ids []string) error { return a.merge(command.Context(), ids, options) }
	return command
}

// merge merges the sessions with the ids or, without ids, those that are ready.
func (a *app) merge(ctx context.Context, ids []string, options session.MergeOptions) error {
	live := terminal.NewLive(a.Progress)
	client, err := a.openLive(live)
	if err != nil {
		return err
	}
	defer client.Close()
	options.Attended = a.attended()
	options.Started = func(string) { live.Reset() }
	if len(ids) != 1 && !a.json {
		options.Ended = func(result session.MergeResult) {
			a.Progress.Stop()
			a.Out.Print(view.MergeResult(result, a.Out.Columns())...)
		}
	}
	var results []session.MergeResult
	if len(ids) == 0 {
		results, err = client.MergeReady(ctx, options)
	} else {
		results, err = client.MergeAll(ctx, ids, options)
	}
	switch {
	case err != nil && len(results) == 0:
		return err
	case len(ids) == 1:
		return a.reportLanded(results[0].Landed, results[0].Err, "merged", "`berth prune` removes the branches and sandboxes of merged sessions")
	case err == nil:
		a.exit = exitOfQueue(results)
	}
	return errors.Join(err, a.report(results, view.MergeSummary(results, a.Out.Columns())...))
}

// openLive returns a client for a command that may run checks and models, whose events go to live.
func (a *app) openLive(live *terminal.Live) (*session.Client, error) {
	outliveReaders()
	client, err := session.Open(a.clientOptions(live.Show))
	if err == nil {
		a.Progress.SetCompact(client.Compact())
	}
	return client, err
}

// exitOfQueue returns the lowest exit code among those of the sessions that were left out, or 0 if there are none.
func exitOfQueue(results []session.MergeResult) (lowest int) {
	codes := map[session.MergeOutcome]int{
		session.OutcomeError: exitFailed, session.OutcomeFailed: exitUnverified, session.OutcomeFlagged: exitUnverified, session.OutcomeConflict: exitConflict,
	}
	for _, result := range results {
		if code, leftOut := codes[result.Outcome]; leftOut {
			lowest = min(code, cmp.Or(lowest, code))
		}
	}
	return lowest
}

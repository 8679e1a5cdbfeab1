package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func pushCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "push ID", Short: "Send a session's work to a branch of your remote", Args: oneID,
		Long: `Send a session's work to a branch of your remote, with your own git credentials.
It names each commit that goes along, and never sends your uncommitted changes.
It never pushes to the default branch. No hooks run, and LFS content is uploaded.
Where the branch has somebody else's commits, nothing is pushed, and the exit
code is 5.`,
	}
	a.addPush(command, &session.PushOptions{})
	return command
}

func prCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "pr ID", Short: "Push a session's work, and open or update its pull request", Args: oneID,
		Long: `Push a session's work as "berth push" does, and open or update its pull request
on GitHub or Gitea, with the task, the answer, the check and the review flags.
The token comes from the forge's variables, the log-in of gh or tea, or git's
credential helper. Any other forge gets only the push.`,
	}
	options := &session.PushOptions{PullRequest: true}
	command.Flags().BoolVar(&options.Draft, "draft", false, "open the pull request as a draft")
	a.addPush(command, options)
	return command
}

// addPush gives a command the flags and the action that push and pr share.
func (a *app) addPush(command *cobra.Command, options *session.PushOptions) {
	command.Flags().StringVar(&options.Branch, "branch", "", "push to the branch `NAME` (default: that of the last push, or else berth/ID)")
	command.Flags().BoolVar(&options.AllowFlagged, "allow-flagged", false, "push in spite of a flag for a secret or a CI file")
	// No spinner, since git may ask for a password.
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		options.Prompts = a.attended()
		pushed, err := client.Push(ctx, args[0], *options)
		if err != nil {
			return err
		}
		a.Progress.Show(view.FailedCheckWarning(pushed.Info)...)
		return a.report(pushed, view.Pushed(pushed, a.Out.Columns())...)
	})
}

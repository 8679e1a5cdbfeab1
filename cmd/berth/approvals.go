package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func approvalsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "approvals", Short: "List the requests that wait for a person", Args: cobra.NoArgs,
		Long: `List the requests that wait for a person, in all repositories.
An unattended session waits only with approvals.unattended: queue.`,
		RunE: a.withClient("", func(ctx context.Context, client *session.Client, _ []string) error {
			requests, err := client.Approvals(ctx)
			if err != nil {
				return err
			}
			if len(requests) == 0 && !a.json {
				a.Progress.Show(view.Rowf("nothing waits for approval"))
			}
			return a.report(requests, view.Requests(requests, a.Out.Columns())...)
		}),
	}
}

func approveCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "approve REQ", Short: "Let a request that waits go ahead", Args: oneRequest}
	forSession := command.Flags().Bool("session", false, "also the same again, for the rest of its session")
	always := command.Flags().Bool("always", false, "also in later sessions, by a narrow rule in your settings")
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		answer := session.Answer{Allow: true, Scope: session.Once}
		switch {
		case *always && *forSession:
			return usage(hint.Errorf("--session and --always cannot go together").Hint("drop one of them"))
		case *always:
			answer.Scope = session.Always
		case *forSession:
			answer.Scope = session.ForSession
		}
		return a.answer(ctx, client, args[0], answer)
	})
	return command
}

func denyCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "deny REQ", Short: "Refuse a request that waits", Args: oneRequest}
	message := command.Flags().StringP("message", "m", "", "tell the model `TEXT` with the refusal")
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		return a.answer(ctx, client, args[0], session.Answer{Message: *message})
	})
	return command
}

var oneRequest = explainArgs(cobra.ExactArgs(1), "takes the id of one request", "`berth approvals` lists them")

func (a *app) answer(ctx context.Context, client *session.Client, id string, answer session.Answer) error {
	request, err := client.Answer(ctx, id, answer)
	if err != nil {
		return err
	}
	return a.report(request, view.Answered(request, answer, a.Out.Columns()))
}

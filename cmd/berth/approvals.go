package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session"
)

func (a *app) approvalsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "approvals", Short: "List the requests that wait for a person", Args: cobra.NoArgs,
		Long: `List the requests that wait for a person, in all repositories.
An unattended session waits only with approvals.unattended: queue.`,
		RunE: a.withClient("", func(ctx context.Context, client *session.Client, _ []string) error {
			requests, err := client.Approvals(ctx)
			if err != nil {
				return err
			}
			return a.report(requests, func(s *screen) {
				if len(requests) == 0 {
					a.err.printf("nothing waits for approval\n")
				}
				for _, r := range requests {
					s.printf("%s of %s, %s ago\n%s", s.style(bold, "request "+r.ID), r.Session, age(r.Created), describeRequest(s, r))
					s.printf("%s berth approve %s, or berth deny %[2]s\n\n", s.style(dim, "next:  "), r.ID)
				}
			})
		}),
	}
}

func (a *app) approveCommand() *cobra.Command {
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
		return a.answer(ctx, client, args[0], answer, "approved")
	})
	return command
}

func (a *app) denyCommand() *cobra.Command {
	command := &cobra.Command{Use: "deny REQ", Short: "Refuse a request that waits", Args: oneRequest}
	message := command.Flags().StringP("message", "m", "", "tell the model `TEXT` with the refusal")
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		return a.answer(ctx, client, args[0], session.Answer{Message: *message}, "denied")
	})
	return command
}

func oneRequest(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return hint.Errorf("%s takes the id of one request", command.Name()).Hint("`berth approvals` lists them")
	}
	return nil
}

func (a *app) answer(ctx context.Context, client *session.Client, id string, answer session.Answer, verb string) error {
	request, err := client.Answer(ctx, id, answer)
	if err != nil {
		return err
	}
	return a.report(request, func(s *screen) {
		s.printf("%s for %s: %s\n", verb, s.style(bold, request.Session), oneLine(request.Command, s.columns()-30))
	})
}

func requestLine(s *screen, e agent.ApprovalRequested) string {
	return fmt.Sprintf("%s %s: %s\n  `berth approvals` shows it; then `berth approve %s` or `berth deny %[4]s`\n",
		s.style(yellow, "waiting for approval:"), oneLine(e.Command, 100), oneLine(e.Reason, 400), e.ID)
}

func approvalLine(s *screen, e agent.Approval) string {
	label := s.style(yellow, "allowed:")
	if e.Decision == policy.Deny {
		label = s.style(red, "denied:")
	}
	by := strings.TrimSpace(e.By + " " + e.Scope)
	return fmt.Sprintf("%s %s: %s %s\n", label, oneLine(e.Command, 100), oneLine(e.Reason, 400), s.style(dim, "("+by+")"))
}

func printDenied(s *screen, info session.Info) {
	const most = 10
	for below := info.Children; len(below) > 0; below = slices.Concat(below[1:], below[0].Children) {
		for _, d := range below[0].Denied {
			info.Denied = append(slices.Clip(info.Denied), session.Denial{Command: d.Command, Reason: "for " + below[0].Session + ", " + d.Reason})
		}
	}
	for _, d := range info.Denied[:min(len(info.Denied), most)] {
		s.printf("%s %s\n        %s\n", s.style(red, "denied:"), oneLine(d.Command, s.columns()-8), s.style(dim, oneLine(d.Reason, 400)))
	}
	if more := len(info.Denied) - most; more > 0 {
		s.printf("        and %d more; `berth show --json %s` has them\n", more, info.Session)
	}
	if slices.ContainsFunc(info.Denied, func(d session.Denial) bool { return strings.Contains(d.Reason, "nobody is there to ask") }) {
		s.printf("        %s\n", s.style(dim, "with approvals.unattended: queue, such a request waits for `berth approve`"))
	}
}

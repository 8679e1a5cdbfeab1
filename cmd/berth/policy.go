package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/ui/chat"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session"
)

func policyCommand(a *app) *cobra.Command {
	check := &cobra.Command{
		Use:   "check [flags] -- COMMAND...",
		Short: "Say whether a command would run, ask or be denied, and why",
		Long: `Say what a new session would decide about a model's command, and why. Nothing is run.
One argument is a shell line; several are a program and its arguments.
With -, each line of standard input is a JSON string, and gets one JSON object.`,
		Example: `  berth policy check -- 'git push origin topic'
  berth policy check --set terminal.confine=off -- rm -r ../other`,
		Args:    explainArgs(cobra.MinimumNArgs(1), "needs a command", "berth policy check -- git push"),
		PreRunE: a.readSettingFlags,
		RunE:    a.withClient("", a.checkPolicy),
	}
	addSettingFlags(check)
	return group("policy", "Explain the approval policy", check)
}

func (a *app) checkPolicy(ctx context.Context, client *session.Client, args []string) error {
	decide, err := client.Policy(ctx)
	if err != nil {
		return err
	}
	line := args[0]
	if len(args) > 1 {
		line = shell.Quote(args...)
	} else if line == "-" {
		return untilDone(ctx, func() error { return a.checkLines(decide) })
	}
	d := decide(line)
	return a.report(d, view.Verdict(d))
}

// checkLines answers each line as it comes. One that is no JSON string is denied, so that answers stay in step.
func (a *app) checkLines(decide func(string) policy.Decision) error {
	lines, wrong := bufio.NewScanner(os.Stdin), error(nil)
	lines.Buffer(nil, chat.MaxMessage)
	for number := 1; lines.Scan(); number++ {
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(text) == 0 {
			continue
		}
		d, line := policy.Decision{Verdict: policy.Deny, Reason: fmt.Sprintf("line %d is not a JSON string", number)}, ""
		if text[0] == '"' && json.Unmarshal(text, &line) == nil {
			d = decide(line)
		} else if wrong == nil {
			wrong = hint.Errorf("%s", d.Reason).Hint("`jq -R .` quotes each line of a file")
		}
		if err := a.Out.PrintJSON(d); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		wrong = hint.Errorf("cannot read standard input: %w", err).Hint("a line may have %d MiB", chat.MaxMessage>>20)
	}
	return usage(wrong)
}

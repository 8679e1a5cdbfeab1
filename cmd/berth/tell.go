package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func tellCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "tell ID TEXT", Short: "Give a session's model a message, running or not",
		Long: `Give a session's model a message. A running session gets it at its next step.
Any other is resumed in the background, as by "berth run --bg -r ID TEXT".
With - as TEXT, the message is read from standard input.`,
		Example: `  berth tell quiet-otter "leave the public API as it is"`,
		Args:    explainArgs(cobra.MinimumNArgs(2), "takes a session and a message", `berth tell last "add a test too"`),
		RunE: func(command *cobra.Command, args []string) error {
			text, err := readTask(command.Context(), args[1:])
			if err != nil {
				return err
			}
			if !a.detached { // only the session's lock shows whether it must be resumed
				return a.launch(command.Context(), command, text)
			}
			return a.withClient("waiting for the session", func(ctx context.Context, client *session.Client, _ []string) error {
				return a.tell(ctx, client, args[0], text)
			})(command, args)
		},
	}
}

func (a *app) tell(ctx context.Context, client *session.Client, id, text string) error {
	outliveReaders()
	resumed := false
	start := session.Start{Background: true, Started: func(info session.Info) {
		resumed = true
		a.detach(info)
	}}
	info, err := tellSession(ctx, client, id, text, start)
	if err != nil || resumed {
		return err
	}
	err = a.report(info, view.Rowf("%s", info.Session))
	if !a.json {
		a.Err.Print(view.Told(info))
	}
	return err
}

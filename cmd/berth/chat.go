package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/chat"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/session"
)

func chatCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "chat",
		Short: "Talk with the model, which works in a sandbox",
		Long: `Talk with the model, which works in a sandbox with its own copy of the repository.
After each message the work is on the branch berth/<id>. /help lists the commands.
"berth" alone does the same. Without a terminal, each line of standard input is a message.`,
		Example: `  berth
  berth chat -c
  berth chat -Q -q "what does this repository do?"`,
		Args: explainArgs(cobra.NoArgs, "takes no arguments", "berth chat -q TEXT sends one message"),
	}
	a.addChat(command)
	return command
}

// addChat has a command start a chat.
func (a *app) addChat(command *cobra.Command) {
	query := command.Flags().StringP("query", "q", "", "send `TEXT` as the only message; - reads it from standard input")
	quiet := command.Flags().BoolP("quiet", "Q", false, "print the answers alone")
	flags := addStartFlags(command)
	flags.addImageFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if flags.background {
			return usage(hint.Errorf("a chat cannot go to the background").Hint("use `berth run --bg TASK`, or /bg in a chat"))
		}
		return a.chat(command, flags, *query, *quiet)
	}
}

func (a *app) chat(command *cobra.Command, flags *startFlags, query string, quiet bool) error {
	if err := a.readStartFlags(command, flags); err != nil {
		return err
	}
	ctx := command.Context()
	flags.start.Attended = a.attended()
	c, err := chat.Open(ctx, chat.Options{
		Terminal: a.Terminal, Start: flags.start, Quiet: quiet,
		Plain: query != "" || quiet || a.json || flags.events || !a.Out.CanRedraw() || !terminal.HasKeyboard(),

		ClientOptions: func(show func(agent.Record)) session.Options { return a.clientOptions(a.observer(flags, show)) },
		Answered:      func(info session.Info, err error, shown bool) { a.printOutcome(info, err, !flags.events && !shown) },
		Failed:        func(ctx context.Context, err error) { a.exit = exitCode(ctx, err) },
	})
	if err != nil {
		return err
	}
	defer c.Close()
	if query == "" {
		return c.Run(ctx)
	}
	message, err := readTask(ctx, []string{query})
	if err != nil {
		return err
	}
	return c.AnswerOne(ctx, message)
}

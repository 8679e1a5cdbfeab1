package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

// chat is one run of `berth chat`.
type chat struct {
	*app
	flags *startFlags
	show  func(agent.Record)
	// client and session are replaced when the settings are read again.
	client  *session.Client
	session *session.Chat
	// view is nil without a terminal, where plain shows the events.
	view  *chatView
	plain *live
	// quiet leaves only the answers and errors.
	quiet bool

	job *job
	// queue has what was typed during a job, and must wait for its end.
	queue      []string
	leaving    bool
	background backgroundRuns
}

func (a *app) chatCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "chat",
		Short: "Talk with the model, which works in a sandbox",
		Long: `Talk with the model, which works in a sandbox with its own copy of the repository.
After each message the work is on the branch berth/<id>. /help lists the commands.
"berth" alone does the same. Without a terminal, each line of standard input is a message.`,
		Example: `  berth
  berth chat -c
  berth chat -Q -q "what does this repository do?"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return hint.Errorf("chat takes no arguments").Hint("berth chat -q TEXT sends one message")
			}
			return nil
		},
	}
	a.addChat(command)
	return command
}

// addChat has a command start a chat.
func (a *app) addChat(command *cobra.Command) {
	query := command.Flags().StringP("query", "q", "", "send `TEXT` as the only message; - reads it from standard input")
	quiet := command.Flags().BoolP("quiet", "Q", false, "print the answers alone")
	flags := addStartFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if flags.background {
			return usage(hint.Errorf("a chat cannot go to the background").Hint("use `berth run --bg TASK`, or /bg in a chat"))
		}
		c, ctx := &chat{app: a, flags: flags, quiet: *quiet}, command.Context()
		flags.start.Attended = a.attended()
		plain := *query != "" || *quiet || a.json || flags.events || !a.out.terminal || !term.IsTerminal(int(os.Stdin.Fd()))
		if err := c.begin(command, plain); err != nil {
			return err
		}
		defer func() { _ = c.client.Close() }() // all has been stored
		switch {
		case *query != "":
			return c.answerOne(ctx, *query)
		case plain:
			return c.readLines(ctx)
		}
		return c.interact(ctx)
	}
}

func (c *chat) begin(command *cobra.Command, plain bool) (err error) {
	switch c.plain = newLive(c.progress); {
	case c.quiet:
		c.show = func(agent.Record) {}
	case plain:
		c.show = c.plain.show
	default:
		c.err, c.progress = c.out, newProgress(c.out)
		c.view = newChatView(c.progress)
		c.show, c.flags.start.Attended = c.view.show, true
	}
	if c.client, err = c.open(command, c.flags, c.show); err != nil {
		return err
	}
	if c.session, err = c.client.Chat(command.Context(), c.flags.start); err != nil {
		return errors.Join(err, c.client.Close())
	}
	return nil
}

// reopen reads the settings again, with more flags. between is called once they have
// been accepted. After an error the chat goes on as it was.
func (c *chat) reopen(ctx context.Context, set []string, between func() error) error {
	options, start := c.options(c.observer(c.flags, c.show)), c.flags.start
	options.Set = slices.Concat(options.Set, set)
	if id := c.session.ID(); id != "" {
		start.Resume, start.From, start.Dirty, start.Fork = id, "", false, ""
	}
	client, err := session.Open(options)
	if err != nil {
		return err
	}
	next, err := client.Chat(ctx, start)
	if err == nil {
		err = between()
	}
	if err != nil {
		return errors.Join(err, client.Close())
	}
	err = errors.Join(c.session.Close(), c.client.Close())
	c.client, c.session, c.set = client, next, options.Set
	c.progress.setCompact(client.Compact())
	return err
}

func (c *chat) answerOne(ctx context.Context, text string) error {
	text, err := readTask(ctx, []string{text})
	if err != nil {
		return err
	}
	info, err := c.session.Say(ctx, text)
	if info.Session == "" {
		return err
	}
	c.printAnswer(info, err)
	return c.end(ctx)
}

// printAnswer is for a chat without a view, which has not shown it on standard output.
func (c *chat) printAnswer(info session.Info, err error) {
	shown := c.out.same(c.err) && c.plain.said == info.Answer
	c.printOutcome(info, err, !c.flags.events && !shown)
}

// end closes the session, and sums it up.
func (c *chat) end(ctx context.Context) error {
	var err error
	if ctx.Err() == nil {
		err = c.session.LastChance(ctx)
	}
	err = errors.Join(err, c.session.Close())
	c.progress.stop()
	c.background.leave(c.progress)
	id := c.session.ID()
	if id == "" {
		return err
	}
	info, showErr := c.client.Show(context.WithoutCancel(ctx), id)
	switch {
	case showErr != nil || info.StopReason == nil: // another process has it
	case c.quiet:
		printSaved(c.err, info)
	default:
		printEnding(c.err, info)
		printNext(c.err, append(reviewCommands(info), "berth chat -r "+id)...)
	}
	return err
}

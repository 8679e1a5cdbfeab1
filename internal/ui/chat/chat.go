// Package chat is a conversation at the terminal, or on plain lines of input: messages, slash commands and the user's own commands.
package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// MaxMessage is the most bytes that one message or task may have.
const MaxMessage = 16 << 20

// Options say how a chat is run.
type Options struct {
	Terminal *terminal.Terminal
	Start    session.Start
	// Plain reads whole lines and shows events as a run does, without the line editor and Markdown.
	Plain bool
	// Quiet shows only the answers and errors.
	Quiet bool

	// ClientOptions returns the options for a client whose events are to go to show.
	ClientOptions func(show func(agent.Record)) session.Options
	// Answered prints how a turn has ended, where the chat has no transcript. Shown says that the user has seen the answer.
	Answered func(info session.Info, err error, shown bool)
	// Failed sets the exit code for an error, where the chat has no transcript.
	Failed func(ctx context.Context, err error)
}

// A Chat is one run of `berth chat`.
type Chat struct {
	Options
	progress *terminal.Progress
	live     *terminal.Live
	// transcript is nil in a plain chat.
	transcript *transcript

	// observe shows the events of whichever client the chat has.
	observe func(agent.Record)

	// console is nil in a plain chat too.
	console *terminal.Console

	// Only the chat's own goroutine changes the fields below. It replaces the connection between jobs, so a job may use that.
	connection
	job   *job
	queue queue
	// planning says that messages ask for a plan. offer is the question that the user's next line may answer, if any.
	planning   bool
	offer      *offer
	leaving    bool
	background backgroundRuns
}

// A connection is a client with its session. The chat gets another when the settings are read again, and by /resume.
type connection struct {
	settings session.Options
	client   *session.Client
	session  *session.Chat
}

func (c connection) close() error { return errors.Join(c.session.Close(), c.client.Close()) }

// Open reads the settings, and returns a chat that has not begun its session yet. The caller closes it.
func Open(ctx context.Context, options Options) (c *Chat, err error) {
	if !options.Plain {
		options.Terminal.UseOnlyOut()
	}
	c = &Chat{Options: options, progress: options.Terminal.Progress}
	c.live = terminal.NewLive(c.progress)
	show := c.live.Show
	switch {
	case options.Quiet:
		show = func(agent.Record) {}
	case !options.Plain:
		c.transcript = &transcript{progress: c.progress, live: c.live, output: commandOutput{progress: c.progress}}
		c.Start.Attended = true
		show = c.transcript.show
	}
	c.observe = show
	if c.connection, err = connect(ctx, c.ClientOptions(show), c.Start); err != nil {
		return nil, err
	}
	c.progress.SetCompact(c.client.Compact())
	c.background.watching, c.background.giveUp = context.WithCancel(context.WithoutCancel(ctx))
	return c, nil
}

func connect(ctx context.Context, settings session.Options, start session.Start) (connection, error) {
	client, err := session.Open(settings)
	if err != nil {
		return connection{}, err
	}
	chat, err := client.Chat(ctx, start)
	if err != nil {
		return connection{}, errors.Join(err, client.Close())
	}
	return connection{settings, client, chat}, nil
}

// Close lets go of the client. All has been stored by then.
func (c *Chat) Close() { _ = c.client.Close() }

// Run takes the user's messages and commands until the user leaves, and then sums the session up.
func (c *Chat) Run(ctx context.Context) error {
	if c.Plain {
		return c.readLines(ctx)
	}
	return c.interact(ctx)
}

// AnswerOne sends one message, and then sums the session up.
func (c *Chat) AnswerOne(ctx context.Context, text string) error {
	c.session.NoteSeen(text)
	info, err := c.session.Say(ctx, text)
	if info.Session == "" {
		return err
	}
	c.printAnswer(info, err)
	return c.end(ctx)
}

// reopen reads the settings again, with more overrides, and returns the model's name. The chat goes on with them after the job.
// between is called once the settings have been accepted. After an error in either, the chat goes on as it was.
func (c *Chat) reopen(ctx context.Context, j *job, set []string, between func() error) (model string, err error) {
	settings, start := c.settings, c.Start
	settings.Set = slices.Concat(settings.Set, set)
	if id := c.session.ID(); id != "" {
		start = start.Resuming(id)
	}
	next, err := connect(ctx, settings, start)
	if err != nil {
		return "", err
	}
	if err := between(); err != nil {
		return "", errors.Join(err, next.close())
	}
	j.next = func(context.Context) { c.adopt(next) }
	return next.session.Status().Model, c.close()
}

// adopt goes on with another connection, in the same mode. The old connection has been closed.
func (c *Chat) adopt(next connection) {
	c.connection = next
	c.session.SetPlanning(c.planning)
	c.progress.SetCompact(c.client.Compact())
}

func (c *Chat) printAnswer(info session.Info, err error) {
	c.Answered(info, err, c.Terminal.Out.Same(c.Terminal.Err) && c.live.Said() == info.Answer)
}

// end closes the session, and sums it up.
func (c *Chat) end(ctx context.Context) error {
	err := c.closeSession(ctx)
	c.background.leave(c.progress)
	c.sumUp(ctx)
	return err
}

func (c *Chat) closeSession(ctx context.Context) error {
	var err error
	if ctx.Err() == nil {
		err = c.session.LastChance(ctx)
	}
	err = errors.Join(err, c.session.Close())
	c.progress.Stop()
	return err
}

func (c *Chat) sumUp(ctx context.Context) {
	id := c.session.ID()
	if id == "" {
		return
	}
	info, err := c.client.Show(context.WithoutCancel(ctx), id)
	switch {
	case err != nil || info.StopReason == nil: // another process has the session
	case c.Quiet:
		c.progress.Show(view.Saved(info)...)
	default:
		c.progress.Show(view.ChatSummary(info, c.width())...)
	}
}

func (c *Chat) width() int { return c.progress.Screen().Columns() }

func (c *Chat) remark(format string, args ...any) {
	if !c.Quiet {
		c.progress.Show(view.Remark(fmt.Sprintf(format, args...)))
	}
}

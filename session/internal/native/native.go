// Package native has the driver for Berth's own loop. It gives the loop its prompt, its tools and its limits, and tells it what has changed between turns.
package native

import (
	"context"
	"errors"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/attach"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/hooks"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/mcptools"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/usage"
)

// A Driver has a model work in a session.
type Driver struct {
	// Kind is Task, Chat or Driven. A Driven turn has no model.
	Kind    drive.Kind
	Model   models.Choice
	Servers *mcptools.Pool
	// Subagents is nil if the model may not delegate.
	Subagents Subagents
	// Inbox, if set, returns what the user has said since it was last called. Of each message, the text and the images count.
	Inbox func() []model.Message
	// Seen has the paths that the user has had in sight. A driver of the kind Chat needs it.
	Seen *attach.Seen
	// Images go with the task of a driver of the kind Task.
	Images []model.Image
}

// Subagents does the tasks that a model hands on.
type Subagents interface {
	// Delegate has a child do each task, and brings their work into the sandbox.
	Delegate(ctx context.Context, env *drive.Env, tasks []delegate.Task) ([]delegate.Report, error)
	// SettleOrphans ends the children that a crash has cut short, and returns what the model must know of their work.
	SettleOrphans(ctx context.Context, env *drive.Env) string
}

// Plan implements [drive.Driver].
func (d *Driver) Plan() drive.Plan {
	// Stored with the session, as the task is, the pictures survive a crash before their message is stored.
	prepare := func(_ context.Context, env *drive.Env) error {
		if env.Resumed && d.Kind != drive.Driven { // what was told earlier comes before the new task
			env.NoteAddresses(env.Ledger().TakeTold())
		}
		return env.Ledger().AddPendingImages(d.Images)
	}
	return drive.Plan{Kind: d.Kind, Model: d.Model, Prepare: prepare}
}

// Drive implements [drive.Driver]. The model gets the task that is pending in the session's record.
func (d *Driver) Drive(ctx context.Context, env *drive.Env, task string) drive.Result {
	if !env.IsChild() { // a child's task may be a model's words
		env.NoteAddresses(task)
	}
	conversation, err := d.Open(ctx, env)
	defer conversation.loop.Budget.Release()
	if err != nil {
		return drive.Failed(err)
	}
	return conversation.Work(ctx)
}

// A Conversation is the model's loop in one turn. A chat uses it for many messages.
type Conversation struct {
	driver *Driver
	env    *drive.Env
	// turnCtx is the context of the whole turn, which in a chat outlives each message.
	turnCtx context.Context
	loop    *loop.Agent
	// hooks is nil for a session whose work meets none.
	hooks *hooks.Runner
	// greeted says that the model has heard how this turn's sandbox stands.
	greeted bool
	// workAtMessage is the checkpoint of the last work before the latest message.
	workAtMessage string
	// messageCtx is the context of the work on the latest message.
	messageCtx context.Context
	scratch    scratch
}

// Open sets the loop up, with the stored conversation of a resumed session. It returns a conversation even beside an error.
func (d *Driver) Open(ctx context.Context, env *drive.Env) (*Conversation, error) {
	c := &Conversation{driver: d, env: env, turnCtx: ctx}
	c.loop = c.newLoop()
	if !env.Resumed {
		return c, nil
	}
	return c, restore(env.Book, env.Record(), c.loop)
}

// restore gives a loop a session's stored conversation.
func restore(book *ledger.Book, record store.Session, a *loop.Agent) error {
	add := func(message model.Message) {
		a.Conversation.Add(message)
		a.Tools.Recall(message)
	}
	return book.Conversation(record, add, func(state compress.State) {
		a.Conversation.Restore(state)
		if len(state.Messages) == 0 {
			a.Tools.Forget()
		}
	})
}

// StoredTokens returns the size of a session's stored conversation, or 0 if that cannot be read.
func StoredTokens(book *ledger.Book, settings *config.Config, record store.Session) int {
	a := &loop.Agent{Conversation: compress.New(CompressionOptions(settings), "", nil), Tools: tools.New(tools.Options{})}
	if restore(book, record, a) != nil || len(a.Conversation.Messages()) == 0 {
		return 0
	}
	return a.Conversation.Tokens()
}

// Loop returns the model's loop, for what a chat does between messages.
func (c *Conversation) Loop() *loop.Agent { return c.loop }

// Work has the model work on the pending task and its pictures, to its end. It goes on with a message that
// has been told since the model's last step, as during the check. After a limit or a failure, such a message waits for the next turn.
func (c *Conversation) Work(ctx context.Context) drive.Result {
	l := c.env.Ledger()
	for {
		l.Listen()
		result := c.workOnPending(ctx)
		l.StopListening()
		if !hasAnswered(result) || ctx.Err() != nil || len(c.env.Book.Unheard(l.Record())) == 0 {
			return result
		}
		known := len(l.Checkpoints())
		l.Edit(func(r *store.Session) { r.Known = known })
	}
}

func hasAnswered(result drive.Result) bool {
	return result.Reason == agent.Completed || result.Reason == agent.VerifyFailed
}

func (c *Conversation) workOnPending(ctx context.Context) (result drive.Result) {
	env := c.env
	c.messageCtx = ctx
	defer c.scratch.close()
	message, stopped := c.nextMessage(ctx)
	if stopped.Reason != "" {
		result.Outcome = stopped
	} else {
		c.workAtMessage = env.Ledger().LastWork()
		result.Outcome = c.loop.Turn(ctx, message.Text, message.Images...)
		result.ModelKnows = true
		c.greeted = true
		if c.hooks != nil && !hasAnswered(result) {
			c.hooks.Postpone()
		}
	}
	if result.Reason == agent.Completed && !env.Box.HasStarted() { // the answer has come before the end of the setup
		result.Outcome = c.loop.Await(ctx, env.Box.Started(), result.Outcome)
		if onlyMessageStopped := ctx.Err() != nil && c.turnCtx.Err() == nil; onlyMessageStopped && !env.Box.HasStarted() {
			result.Reason = agent.Interrupted
		}
	}
	if err := env.Journal.Settle(); err != nil {
		result.Outcome = agent.Outcome{Reason: agent.SandboxError, Answer: result.Answer, Err: err}
	}
	if errors.Is(result.Err, guard.ErrNoPrice) {
		result.Err = usage.Wrap(result.Err)
	}
	return result
}

// Reset begins a fresh conversation on the same files, after the model's last chance to save. By names the rule, or the user, that asks for it.
func (c *Conversation) Reset(ctx context.Context, by string) error {
	c.loop.LastChance(ctx)
	c.env.Journal.Emit(agent.Reset{By: by})
	if err := c.env.Journal.Settle(); err != nil {
		return err
	}
	c.env.Family.Knowledge.Renew()
	c.loop = c.newLoop()
	return nil
}

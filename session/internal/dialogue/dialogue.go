// Package dialogue has the driver for a model's work, whichever agent does that work. It gives the agent
// the user's messages, tells it what has changed between turns, and sets up its limits and its check.
package dialogue

import (
	"context"
	"errors"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/attach"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/hooks"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/usage"
)

// An Agent is Berth's own loop, or a hosted agent.
type Agent interface {
	// Name is empty for Berth's own loop.
	Name() string
	// Prepare refuses a turn in which the agent cannot work, before anything is started.
	Prepare(env *drive.Env) error
	// Open sets the agent up for a conversation, until the turn's context ends. It returns a worker even beside an error.
	Open(ctx context.Context, c *Conversation) (Worker, error)
}

// A Worker is an agent in one turn. Its methods serve one goroutine at a time.
type Worker interface {
	// Turn gives the agent a message, and lets it work until it has answered and its work is checked, or it is stopped.
	Turn(ctx context.Context, text string, images ...model.Image) agent.Outcome
	// Await waits for other work of the turn. It returns the outcome, with the stop reason replaced if a limit on time has ended the wait.
	Await(ctx context.Context, done <-chan struct{}, outcome agent.Outcome) agent.Outcome
	// HasBegun reports whether the conversation has any message.
	HasBegun() bool
	// Size returns the conversation's size in tokens, and the most that the model takes.
	Size() (tokens, window int)
	// Reset begins a fresh conversation. It calls store when the old conversation has had its last event.
	Reset(ctx context.Context, store func() error) error
	// Close comes before the end of the turn, while the sandbox is still up.
	Close()
}

// A Driver has an agent work in a session.
type Driver struct {
	// Kind is Task, Chat or Driven. A Driven turn has no model.
	Kind  drive.Kind
	Agent Agent
	Model models.Choice
	// Unchecked leaves the check and the hooks to the session above.
	Unchecked bool
	// SettleOrphans, if set, ends the children that a crash has cut short, and returns what the model must know of their work.
	SettleOrphans func(ctx context.Context, env *drive.Env) string
	// Inbox, if set, returns what the user has said since it was last called. Of each message, the text and the images count.
	Inbox func() []model.Message
	// Seen has the paths that the user has had in sight. A driver of the kind Chat needs it.
	Seen *attach.Seen
	// Images go with the task of a driver of the kind Task.
	Images []model.Image
}

// Plan implements [drive.Driver].
func (d *Driver) Plan() drive.Plan {
	// Stored with the session, as the task is, the pictures survive a crash before their message is stored.
	prepare := func(_ context.Context, env *drive.Env) error {
		if err := d.Agent.Prepare(env); err != nil {
			return err
		}
		if env.Resumed && d.Kind != drive.Driven { // what was told earlier comes before the new task
			env.NoteAddresses(env.Ledger().TakeTold())
		}
		return env.Ledger().AddPendingImages(d.Images)
	}
	return drive.Plan{Kind: d.Kind, Agent: d.Agent.Name(), Model: d.Model, Prepare: prepare}
}

// Drive implements [drive.Driver]. The model gets the task that is pending in the session's record.
func (d *Driver) Drive(ctx context.Context, env *drive.Env, task string) drive.Result {
	if !env.IsChild() { // a child's task may be a model's words
		env.NoteAddresses(task)
	}
	conversation, err := d.Open(ctx, env)
	defer conversation.Worker.Close() //nolint:staticcheck // Open returns a worker even beside an error
	if err != nil {
		return drive.Failed(err)
	}
	return conversation.Work(ctx)
}

// A Conversation is an agent's work in one turn. A chat uses it for many messages.
type Conversation struct {
	Env    *drive.Env
	Model  models.Choice
	Worker Worker

	driver *Driver
	// turnCtx is the context of the whole turn, which in a chat outlives each message.
	turnCtx context.Context
	// hooks is nil for a session whose work meets none.
	hooks *hooks.Runner
	// greeted says that the model has heard how this turn's sandbox stands.
	greeted bool
	// workAtMessage is the checkpoint of the last work before the latest message.
	workAtMessage string
	// messageCtx is the context of the work on the latest message.
	messageCtx context.Context
}

// Open sets the agent up. It returns a conversation even beside an error, and the caller closes its worker.
func (d *Driver) Open(ctx context.Context, env *drive.Env) (c *Conversation, err error) {
	c = &Conversation{Env: env, Model: d.Model, driver: d, turnCtx: ctx}
	c.Worker, err = d.Agent.Open(ctx, c)
	return c, err
}

// Work has the model work on the pending task and its pictures, to its end. It goes on with a message that
// has been told since the model's last step, as during the check. After a limit or a failure, such a message waits for the next turn.
func (c *Conversation) Work(ctx context.Context) drive.Result {
	l := c.Env.Ledger()
	for {
		l.Listen()
		result := c.workOnPending(ctx)
		l.StopListening()
		if !hasAnswered(result) || ctx.Err() != nil || len(c.Env.Book.Unheard(l.Record())) == 0 {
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
	env := c.Env
	c.messageCtx = ctx
	message, stopped := c.nextMessage(ctx)
	if stopped.Reason != "" {
		result.Outcome = stopped
	} else {
		c.workAtMessage = env.Ledger().LastWork()
		result.Outcome = c.Worker.Turn(ctx, message.Text, message.Images...)
		result.ModelKnows = true
		c.greeted = true
		if c.hooks != nil && !hasAnswered(result) {
			c.hooks.Postpone()
		}
	}
	if result.Reason == agent.Completed && !env.Box.HasStarted() { // the answer has come before the end of the setup
		result.Outcome = c.Worker.Await(ctx, env.Box.Started(), result.Outcome)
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

// Reset begins a fresh conversation on the same files. By names the rule, or the user, that asks for it.
func (c *Conversation) Reset(ctx context.Context, by string) error {
	return c.Worker.Reset(ctx, func() error {
		c.Env.Journal.Emit(agent.Reset{By: by})
		return c.Env.Journal.Settle()
	})
}

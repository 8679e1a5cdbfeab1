package session

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// Chat is a session whose sandbox stays up from one message to the next, with
// its shell's state and its background commands. The session is made or taken
// at first use. In between, another process may take it, as `berth merge` does;
// the next use takes it back, with a new sandbox.
//
// Its methods may be called at the same time. Those that take a context wait for each other.
type Chat struct {
	client *Client
	start  Start
	chosen choice
	// barred says why another agent may run nothing in the session.
	barred error

	// busy is held during each use, and guards these. The turn is nil while the session is let go.
	busy    sync.Mutex
	turn    *turn
	loop    *agent.Agent
	journal *journal
	// spoken says that the user has said something since the model's last chance to save.
	spoken bool

	mu     sync.Mutex
	status Status
	inbox  []string
}

// Status is how a chat stands.
type Status struct {
	// Session is empty until there is one.
	Session, Model, Backend string
	// Tokens is the size of the conversation, and Window what the model takes.
	Tokens, Window int
	// Usage includes that of its children.
	Usage model.Usage
	// InPlace says that it works in the user's own folder.
	InPlace bool
	// NoRepository says that it was begun outside one, so that there is nothing to merge into.
	NoRepository bool
}

// Chat checks the settings, and starts nothing yet. The caller closes it.
func (c *Client) Chat(ctx context.Context, start Start) (_ *Chat, err error) {
	if start.Attempts > 1 {
		return nil, usage("--attempts is not for a chat\nhint: use `berth run`")
	}
	if err := errors.Join(start.check(false, false), c.checkToolsets(start.Toolsets)); err != nil {
		return nil, err
	}
	start.chat = true
	chat := &Chat{client: c, start: start, status: Status{Backend: c.config.Terminal.Backend, InPlace: !c.config.Worktree && start.Fork == ""}}
	if start.Resume != "" {
		record, err := c.find(ctx, start.Resume)
		if err = cmp.Or(err, requireFiles(record), requireOwnWork(record)); err != nil {
			return nil, err
		}
		if start.Driven {
			if err := c.requireApart(record); err != nil {
				return nil, err
			}
			chat.barred = c.requireSameSandbox(record)
		}
		chat.start.Resume, chat.status = record.ID, Status{Session: record.ID, Backend: record.Backend, Usage: c.usageOfAll(record), InPlace: record.InPlace}
		chat.status.Tokens, chat.status.NoRepository = c.tokensOf(record), record.Private
	} else if repo, err := worktree.Find(ctx, c.dir); err == nil {
		repo.Close()
	} else {
		chat.status.NoRepository = errors.Is(err, worktree.ErrNoRepository) // the first use reports any other
	}
	if !start.Driven {
		if chat.chosen, err = c.chooseModel(ctx, cmp.Or(chat.start.Resume, start.Fork)); err != nil {
			return nil, err
		}
		chat.status.Model, chat.status.Window = chat.chosen.Model, chat.chosen.routes[0].Window.Known()
	}
	return chat, nil
}

// Status returns how the chat stood at the end of its last use.
func (c *Chat) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

// ID returns the session's, which is empty before the first use of a new one.
func (c *Chat) ID() string { return c.Status().Session }

// Say has the model work on a message, and puts the work on the branch. Its results are as those of [Client.Run].
func (c *Chat) Say(ctx context.Context, text string) (Info, error) {
	if text = c.client.mask.typed(text); text == "" || c.start.Driven {
		return Info{}, usage("the message is empty, or there is no model to hear it\nhint: say what to do")
	}
	return c.use(ctx, text, func(ctx context.Context, t *turn) agent.Outcome {
		text := c.client.mask.text(text) // the session may know more secrets
		if rule := resetRule(c.client.config.SessionReset, t.snapshot().SaidAt, time.Now()); rule != "" {
			t.notify("this is a fresh conversation on the same files, as session_reset says (" + rule + ")")
			if err := c.reset(ctx, rule); err != nil {
				return agent.Outcome{Reason: agent.SandboxError, Err: err}
			}
		}
		if err := t.change(func(r *store.Session) { r.Answer, r.Pending = "", strings.TrimSpace(r.Pending+"\n\n"+text) }); err != nil {
			return agent.Outcome{Reason: agent.SandboxError, Err: err}
		}
		c.spoken = true
		t.noteAddresses(text)
		return t.work(ctx, c.loop, c.journal)
	})
}

// Steer leaves a message that the model gets at its next step.
func (c *Chat) Steer(text string) {
	text = c.client.mask.typed(text)
	c.mu.Lock()
	defer c.mu.Unlock()
	if text != "" {
		c.inbox = append(c.inbox, text)
	}
}

// Unheard takes back the messages of Steer that the model has not had.
func (c *Chat) Unheard() (messages []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages, c.inbox = c.inbox, nil
	return messages
}

// Exec runs the user's own line in the sandbox, as [Client.Exec] does, but in a shell apart from the model's.
func (c *Chat) Exec(ctx context.Context, line string, output io.Writer) (e Execution, err error) {
	e.Info, err = c.use(ctx, "Run "+c.client.mask.typed(line), func(ctx context.Context, t *turn) agent.Outcome {
		result, err := t.execute(ctx, backends.Command{Line: []byte(line), Isolated: true}, output, output)
		return t.judgeCommand(ctx, &e, result, err)
	})
	return e, err
}

// Tools returns those that [Chat.Call] takes.
func (c *Chat) Tools() []model.Tool {
	return tools.New(tools.Options{Toolsets: c.client.drivenToolsets(c.start.Toolsets), Timeout: c.client.config.Terminal.Timeout}).Describe()
}

// Call runs one call of another agent's, through the gate. What it changes gets a checkpoint.
func (c *Chat) Call(ctx context.Context, name, arguments string) (result tools.Result, err error) {
	if c.barred != nil {
		return result, c.barred
	}
	_, err = c.use(ctx, cmp.Or(c.start.Title, "Work of another agent"), func(ctx context.Context, _ *turn) agent.Outcome {
		result = c.loop.Do(ctx, model.Call{Name: name, Arguments: arguments})
		return agent.Outcome{Reason: agent.Completed}
	})
	return result, err
}

// Refresh makes or takes the session, and has it take in what has changed in its sandbox and in the user's folders.
func (c *Chat) Refresh(ctx context.Context) (Info, error) {
	return c.use(ctx, cmp.Or(c.start.Title, "Work of another agent"), func(ctx context.Context, t *turn) agent.Outcome {
		if _, err := t.tools.ready(ctx); err != nil && ctx.Err() != nil {
			return agent.Outcome{Reason: agent.Interrupted}
		}
		return agent.Outcome{Reason: agent.Completed}
	})
}

// Undo does as [Client.Undo]. The sandbox starts anew.
func (c *Chat) Undo(ctx context.Context, to int) (Info, error) {
	c.busy.Lock()
	defer c.busy.Unlock()
	if err := cmp.Or(c.requireSession(), c.letGo()); err != nil {
		return Info{}, err
	}
	return c.client.Undo(ctx, c.ID(), to)
}

// Merge does as [Client.Merge], and leaves the sandbox up where it can.
func (c *Chat) Merge(ctx context.Context, squash bool) (Landed, error) {
	c.busy.Lock()
	defer c.busy.Unlock()
	if t := c.turn; t != nil && t.paused && !t.layout.Borrowed && t.takeInEdits(ctx) == nil {
		defer t.gate.shut()()
		return t.land(ctx, merging(ctx, squash))
	}
	if err := cmp.Or(c.requireSession(), c.letGo()); err != nil {
		return Landed{}, err
	}
	return c.client.Merge(ctx, c.ID(), squash)
}

func (c *Chat) requireSession() error {
	if c.ID() == "" {
		return usage("there is no session yet\nhint: it begins with your first message")
	}
	return nil
}

// Close ends the sandbox, with all its work on the branch.
func (c *Chat) Close() error {
	c.busy.Lock()
	defer c.busy.Unlock()
	return c.letGo()
}

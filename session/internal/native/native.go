// Package native is Berth's own agent in a session. It gives the loop its prompt and its tools.
package native

import (
	"context"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/mcptools"
)

// Agent is Berth's own loop, as a [dialogue.Agent].
type Agent struct {
	Servers *mcptools.Pool
	// Delegate has a child do each task, and brings their work into the sandbox. It is nil if the model may not delegate.
	Delegate func(ctx context.Context, env *drive.Env, tasks []delegate.Task) ([]delegate.Report, error)
}

// Name implements [dialogue.Agent].
func (Agent) Name() string { return "" }

// Prepare implements [dialogue.Agent].
func (Agent) Prepare(*drive.Env) error { return nil }

// Open implements [dialogue.Agent]. A resumed session's loop gets the stored conversation.
func (a Agent) Open(ctx context.Context, c *dialogue.Conversation) (dialogue.Worker, error) {
	w := &Worker{agent: a, conversation: c, turnCtx: ctx}
	w.Agent = w.newLoop()
	if !c.Env.Resumed {
		return w, nil
	}
	return w, restore(c.Env.Book, c.Env.Record(), w.Agent)
}

// A Worker is the loop in one turn. A chat uses the loop itself for what it does between messages.
type Worker struct {
	*loop.Agent
	agent        Agent
	conversation *dialogue.Conversation
	// turnCtx is the context of the whole turn, which in a chat outlives each message.
	turnCtx context.Context
	scratch scratch
}

// Turn implements [dialogue.Worker].
func (w *Worker) Turn(ctx context.Context, text string, images ...model.Image) agent.Outcome {
	defer w.scratch.close()
	if env := w.conversation.Env; env.Gate.Planning() && !env.IsChild() {
		text += planNote
	}
	return w.Agent.Turn(ctx, text, images...)
}

// HasBegun implements [dialogue.Worker].
func (w *Worker) HasBegun() bool { return len(w.Conversation.Messages()) > 0 }

// Size implements [dialogue.Worker].
func (w *Worker) Size() (tokens, window int) {
	return w.Conversation.Tokens(), w.Routes[0].Window.Known()
}

// Reset implements [dialogue.Worker]. The model first has its last chance to save.
func (w *Worker) Reset(ctx context.Context, store func() error) error {
	w.LastChance(ctx)
	if err := store(); err != nil {
		return err
	}
	w.conversation.Env.Family.Knowledge.Renew()
	w.Agent = w.newLoop()
	return nil
}

// Close implements [dialogue.Worker].
func (w *Worker) Close() { w.Budget.Release() }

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

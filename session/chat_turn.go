package session

import (
	"context"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
)

// use does some work in the session, and leaves its sandbox up unless the sandbox has failed or the turn has been stopped.
func (c *Chat) use(ctx context.Context, task string, do func(context.Context, *drive.Env) drive.Result) (info Info, err error) {
	defer c.client.leave(&err)
	c.busy.Lock()
	defer c.busy.Unlock()
	t, err := c.runningTurn(ctx, task)
	if err != nil {
		return info, err
	}
	env := t.Env
	defer env.Box.Hurry(ctx)()
	env.Gate.SetPlanning(c.planning.Load())
	working, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(t.Context(), cancel)
	result := do(working, env)
	release()
	cancel()
	if err := env.Journal.Settle(); err != nil {
		result.Outcome = drive.Failed(err).Outcome
	}

	defer c.noteStatus(env)
	mustEnd := result.Reason == agent.SandboxError || !env.Box.HasStarted() || t.Context().Err() != nil
	if mustEnd || t.Pause(result) != nil {
		return c.finish(result)
	}
	return c.client.describeTree(env.Record()), c.client.book.Mask.Error(result.Err)
}

// runningTurn resumes the turn that has been paused, or else begins a new turn.
func (c *Chat) runningTurn(ctx context.Context, task string) (*activeTurn, error) {
	if t := c.turn; t != nil && t.Context().Err() == nil && t.Resume(ctx, task) == nil {
		if loop := c.loop(); loop != nil {
			loop.Budget = t.Env.Family.Budget
		}
		return t, nil
	}
	if err := c.endTurn(); err != nil {
		c.client.book.Show(c.ID(), agent.Notice(hint.OneLine(err)))
	}
	// The turn outlives this use, whose context may only stop the turn's beginning.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	release := context.AfterFunc(ctx, stop)
	defer release()
	t, err := c.client.begin(life, task, c.start, c.driver)
	if err != nil {
		return nil, err
	}
	c.noteSession(t.Env.Session.ID())
	if c.conversation, err = c.driver.Open(t.Context(), t.Env); err != nil {
		_, err = t.finish(drive.Failed(err))
		return nil, err
	}
	c.turn = t
	go c.yieldWhenAsked(t)
	return t, nil
}

// noteSession has every later turn resume the session.
func (c *Chat) noteSession(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start = c.start.Resuming(id)
	c.status.Session = id
}

func (c *Chat) noteStatus(env *drive.Env) {
	record := env.Record()
	total, _ := env.Book.TotalUsage(record) // it has the session's own usage in any case
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.Backend = string(record.Backend)
	c.status.Usage = total
	if env.Kind == drive.Chat {
		c.status.Tokens, c.status.Window = c.conversation.Worker.Size()
	}
}

// endTurn ends the paused turn, if the chat has a turn.
func (c *Chat) endTurn() error {
	t := c.turn
	if t == nil {
		return nil
	}
	reason := agent.Completed
	if t.Context().Err() != nil {
		reason = agent.Interrupted
	}
	_, err := c.finish(drive.Ended(reason))
	return err
}

// finish ends the chat's agent, and then its turn.
func (c *Chat) finish(result drive.Result) (Info, error) {
	t := c.turn
	c.turn = nil
	c.conversation.Worker.Close()
	return t.finish(result)
}

// yieldWhenAsked ends a turn that another process wants or has stopped, as soon as the turn is not in use.
func (c *Chat) yieldWhenAsked(t *activeTurn) {
	l := t.Env.Ledger()
	l.AwaitSignal(t.Context(), ledger.Yield)
	c.busy.Lock()
	defer c.busy.Unlock()
	if c.turn != t {
		return
	}
	l.Notify("another command has taken the session, so its background commands have ended")
	if err := c.endTurn(); err != nil {
		l.Notify(hint.OneLine(err))
	}
}

package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
)

// Run has the model work on a task to its end. In a resumed session, the empty
// task means the one before. When ctx is done it stops, and keeps the work so
// far. Once a session has started, Info describes it also when there is an
// error, which is then the provider's or the sandbox's.
func (c *Client) Run(ctx context.Context, task string, start Start) (Info, error) {
	task = c.mask.typed(task)
	if task == "" && start.Resume == "" {
		return Info{}, usage("the task is empty\nhint: say what to do: berth run \"fix the failing test\"")
	}
	chosen, err := c.chooseModel(ctx, cmp.Or(start.Resume, start.Fork))
	if err != nil {
		return Info{}, err
	}
	if start.Attempts > 1 {
		return c.contest(ctx, task, chosen, start)
	}
	t, err := c.begin(ctx, task, chosen, start)
	if err != nil {
		return Info{}, err
	}
	t.noteAddresses(task)
	return t.finish(t.converse())
}

// converse has the model work on the turn's task.
func (t *turn) converse() agent.Outcome {
	journal := newJournal(t)
	loop := t.newAgent(journal)
	defer loop.Budget.Release()
	if err := t.recall(loop); err != nil {
		return agent.Outcome{Reason: agent.SandboxError, Err: err}
	}
	return t.work(t.ctx, loop, journal)
}

// work gives the loop the pending task.
func (t *turn) work(ctx context.Context, loop *agent.Agent, journal *journal) agent.Outcome {
	news, outcome := t.news(ctx, loop)
	if outcome.Reason == "" {
		t.checkedAt = t.lastWork()
		outcome = loop.Turn(ctx, cmp.Or(t.snapshot().Pending, "Go on with the task.")+news)
		t.modelKnows, t.greeted = true, true
	}
	if outcome.Reason == agent.Completed && !t.hasStarted() { // the answer has come before the end of the setup
		if outcome = loop.Await(ctx, t.started, outcome); !t.hasStarted() && ctx.Err() != nil && t.ctx.Err() == nil {
			outcome.Reason = agent.Interrupted
		}
	}
	if err := journal.Settle(); err != nil {
		outcome.Reason, outcome.Rule, outcome.Err = agent.SandboxError, "", err
	}
	if errors.Is(outcome.Err, guard.ErrNoPrice) {
		outcome.Err = &UsageError{outcome.Err}
	}
	return outcome
}

// news returns what the model must know of the time since its last answer, or else why the wait for that has ended.
func (t *turn) news(ctx context.Context, loop *agent.Agent) (news string, stopped agent.Outcome) {
	if len(loop.Conversation.Messages()) == 0 {
		return "", stopped
	}
	// It shows only once the sandbox has its files.
	ready := t.filled
	if t.snapshot().HasChildren {
		ready = t.started
	}
	if stopped = loop.Await(ctx, ready, stopped); stopped.Reason != "" {
		return "", stopped
	} else if ctx.Err() != nil {
		return "", agent.Outcome{Reason: agent.Interrupted}
	}
	if news = t.changedSince(); !t.greeted {
		news = " This session was resumed. " + t.lost() + news + t.settleOrphans(ctx)
	}
	if news != "" {
		news = "\n\n[Berth]" + news
	}
	return news, stopped
}

// recall gives the loop the conversation so far.
func (t *turn) recall(loop *agent.Agent) error {
	if !t.resumed {
		return nil
	}
	return t.client.recall(t.snapshot(), loop)
}

func (c *Client) recall(record store.Session, loop *agent.Agent) error {
	return c.store.Conversation(&record, agent.Compression{}.Type(), agent.Reset{}.Type(), func(text []byte, replaces bool) error {
		if replaces {
			var state compress.State
			err := json.Unmarshal(text, &state)
			if loop.Conversation.Restore(state); len(state.Messages) == 0 {
				loop.Tools.Forget()
			}
			return err
		}
		var message model.Message
		err := json.Unmarshal(text, &message)
		loop.Conversation.Add(message)
		loop.Tools.Recall(message)
		return err
	})
}

func (t *turn) changedSince() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var paths []string
	more := ""
	for _, c := range t.checkpoints[min(t.record.Known, len(t.checkpoints)):] {
		paths = append(paths, c.Paths...)
		if c.Files > len(c.Paths) {
			more = " and more"
		}
	}
	slices.Sort(paths)
	const most = 100
	if paths = slices.Compact(paths); len(paths) > most {
		paths, more = paths[:most], " and more"
	}
	if len(paths) == 0 {
		return ""
	}
	return fmt.Sprintf(" These files may have changed since you saw them, by the user's edit, command or undo: %q%s.", paths, more)
}

// Package agent is the loop: ask the model, run its tool calls, and go on
// until it answers in words or a limit is reached. It knows nothing of
// sandboxes or git, and tells all that it does through events.
package agent

import (
	"context"
	"errors"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/fallback"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// Journal keeps the record of a session.
type Journal interface {
	// Emit adds an event, without waiting for it to be stored.
	Emit(Event)
	// Settle waits until all events are stored, each tool's result together
	// with the files that the tool changed.
	Settle() error
}

// Gate is the one place that every call passes.
type Gate interface {
	// Admit allows or denies a request. It may wait for a person first.
	Admit(context.Context, policy.Request) policy.Decision
}

// Workspace is what Berth itself knows of the files. It is asked only while the journal is settled.
type Workspace interface {
	// Version changes whenever the files do. With fresh, it covers the call whose result is not yet emitted.
	Version(fresh bool) string
	// Changed has a line for each file that the session has changed.
	Changed() []string
}

// Agent holds one conversation. A turn needs Routes, Conversation, Tools, Gate,
// Journal, Workspace and Budget; the other fields may be zero.
type Agent struct {
	// Routes are the main model and its fallbacks.
	Routes []Route
	// Retries are the further attempts on one of them.
	Retries      int
	Conversation *compress.Conversation
	System       string
	CacheKey     string

	Tools     tools.Set
	Gate      Gate
	Journal   Journal
	Workspace Workspace
	Verifier  Verifier

	// MaxTurns limits the model calls with tools in one turn. Zero means no limit.
	MaxTurns   int
	Guardrails guard.Options
	Budget     *guard.Budget
	Watchdog   Watchdog
	Reminders  Reminders
	// Inbox, if set, returns what the user has said since it was last called.
	Inbox func() []string
	// Losses, if set, returns what has become of a step since the model got its result, if that
	// result no longer holds. It is asked after each call, and before the turn ends with an answer.
	Losses func(context.Context) string

	chain *fallback.Chain
	guard *guard.Guard
	// version is that of the files as the guard knows them.
	version string
	// checks counts those of this turn.
	checks int
}

// maxContinuations bounds how often a model is asked to finish a reply that was cut off.
const maxContinuations = 3

// Turn works on a user's message to its end.
func (a *Agent) Turn(ctx context.Context, text string) Outcome {
	if a.chain == nil {
		a.chain = fallback.New(len(a.Routes), a.Retries)
	}
	a.guard, a.checks = guard.New(a.Guardrails), 0
	a.answerOpenCalls(unknownOutcome)
	a.hear(text)

	working, cancel := a.watched(ctx, false)
	defer cancel()
	answer, err := a.work(working)
	a.answerOpenCalls(notRun)
	if err != nil && working.Err() != nil {
		err = context.Cause(working)
	}
	return a.conclude(ctx, answer, err)
}

// work returns the model's answer, or else why there is none.
func (a *Agent) work(ctx context.Context) (answer string, err error) {
	for step, continued := 1, 0; a.MaxTurns == 0 || step <= a.MaxTurns; step++ {
		if finding := a.Budget.Short(a.nextRequest()); finding != nil {
			return "", budgetLimit(finding)
		}
		a.readInbox()
		reply, err := a.ask(ctx, false)
		switch {
		case err != nil:
			return "", err
		case len(reply.Message.Calls) > 0:
			answer, continued = "", 0
			if err := a.actOn(ctx, reply.Message.Calls); err != nil {
				return "", err
			}
		case reply.Truncated && continued < maxContinuations:
			answer, continued = answer+reply.Message.Text, continued+1
			a.tell(model.Message{Text: continueReply, Origin: model.FromBerth})
		case step != a.MaxTurns && (a.readInbox() || a.tellLosses(ctx)):
			answer, continued = "", 0
		default:
			if reply.Truncated {
				a.Journal.Emit(Notice("the answer is cut off at the model's limit on output; model.max_tokens raises that"))
			}
			if again, err := a.verify(ctx); !again {
				return answer + reply.Message.Text, err
			}
			answer, continued = "", 0
		}
	}
	return "", turnLimit(a.MaxTurns)
}

// readInbox reports whether the user has said more.
func (a *Agent) readInbox() bool {
	if a.Inbox == nil {
		return false
	}
	messages := a.Inbox()
	for _, text := range messages {
		a.hear(text)
	}
	return len(messages) > 0
}

// tellLosses reports whether the model has answered without knowing of a loss.
func (a *Agent) tellLosses(ctx context.Context) bool {
	if a.Losses == nil || a.Journal.Settle() != nil {
		return false
	}
	news := a.Losses(ctx)
	if news != "" {
		a.guard.Progress() // doing the step again is no loop
		a.tell(model.Message{Text: "[Berth] " + news, Origin: model.FromBerth})
	}
	return news != ""
}

func (a *Agent) actOn(ctx context.Context, calls []model.Call) error {
	a.guard.NextReply()
	for _, call := range calls {
		// No call starts before the step ahead of it is safe, and its own request too.
		if err := errors.Join(a.Journal.Settle(), ctx.Err()); err != nil {
			return sandboxError{err}
		}
		if err := a.act(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

func (a *Agent) tell(message model.Message) {
	message.Role = model.User
	a.Conversation.Add(message)
	a.Journal.Emit(Message{Role: model.User, Text: message.Text, Entry: message})
}

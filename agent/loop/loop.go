// Package loop is the agent's loop: ask the model, run its tool calls, and repeat until the model answers in
// words or a limit is reached. Start at [Agent.Turn]. The loop knows nothing of sandboxes or git, and reports
// all that it does as events.
package loop

import (
	"context"
	"fmt"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/fallback"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// A Journal stores a session's events.
type Journal interface {
	// Emit adds an event, without waiting for it to be stored.
	Emit(agent.Event)
	// Settle waits until all events are stored, and with each tool's result the files that the tool changed.
	Settle() error
}

// A Gate decides about every tool call before the call runs.
type Gate interface {
	// Admit allows or denies a request. It may wait for a person first.
	Admit(context.Context, policy.Request) policy.Decision
}

// A Workspace reports on the session's files. It is asked only while the journal is settled.
type Workspace interface {
	// Version returns a text that changes whenever the files change. With fresh, it also covers the call that has
	// just run, whose result is not emitted yet.
	Version(fresh bool) string
	// Changed returns a line for each file that the session has changed.
	Changed() []string
}

// An Agent holds one conversation with a model. A turn needs Routes, Conversation, Tools, Gate, Journal,
// Workspace and Budget. The other fields may be zero.
type Agent struct {
	// Routes are the main model and its fallbacks.
	Routes []Route
	// Retries is how often a failed request is sent again on one route.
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
	// Inbox, if set, returns what the user has said since it was last called. Of each message, the text and the images count.
	Inbox func() []model.Message
	// Losses, if set, reports a step whose changes were lost after the model got its result, as when a sandbox
	// dies. It is asked after each call, and before the turn ends with an answer.
	Losses func(context.Context) string

	chain *fallback.Chain
	guard *guard.Guard
	// version is the version of the files that the guard last heard of.
	version string
}

// maxContinuations bounds how often a model is asked to finish a reply that was cut off.
const maxContinuations = 3

// Turn gives the model a message from the user, with any pictures, and lets it work until it answers or is stopped.
func (a *Agent) Turn(ctx context.Context, text string, images ...model.Image) agent.Outcome {
	if a.chain == nil {
		a.chain = fallback.New(len(a.Routes), a.Retries)
	}
	a.guard = guard.New(a.Guardrails)
	a.Verifier.Begin()
	a.answerOpenCalls(unknownOutcome)
	a.addUserMessage(text, images)

	working, cancel := a.Watchdog.Start(ctx, a.Budget, false)
	defer cancel()
	answer, err := a.work(working)
	a.answerOpenCalls(notRun)
	if err != nil && working.Err() != nil {
		err = context.Cause(working)
	}
	return Conclude(ctx, answer, err, a.summarise)
}

// work is the loop itself. It returns the model's answer, or an error that says why there is none.
func (a *Agent) work(ctx context.Context) (answer string, err error) {
	for step, continued := 1, 0; a.MaxTurns == 0 || step <= a.MaxTurns; step++ {
		if err := ReserveBudget(ctx, a.Budget, a.Journal, a.nextRequest()); err != nil {
			return "", err
		}
		a.readInbox()
		a.boundImages(ctx)
		reply, err := a.ask(ctx, false)
		switch {
		case err != nil:
			return "", err
		case len(reply.Message.Calls) > 0:
			answer, continued = "", 0
			if err := a.runCalls(ctx, reply.Message.Calls); err != nil {
				return "", err
			}
		case reply.Truncated && continued < maxContinuations:
			answer, continued = answer+reply.Message.Text, continued+1
			a.tell(model.Message{Text: continueReply, Origin: model.FromBerth})
		case step != a.MaxTurns && (a.readInbox() || a.tellLosses(ctx)):
			answer, continued = "", 0
		case reply.Truncated:
			return answer + reply.Message.Text, &model.Error{Kind: model.NoAnswer, Hint: "raise model.max_tokens",
				Message: fmt.Sprintf("the answer is still cut off at the limit on output after %d requests to go on", maxContinuations)}
		default:
			if again, err := a.verify(ctx, answer+reply.Message.Text); !again {
				return answer + reply.Message.Text, err
			}
			answer, continued = "", 0
		}
	}
	return "", TurnLimit(a.MaxTurns)
}

// readInbox adds the messages that the user has sent during the turn, and reports whether there were any.
func (a *Agent) readInbox() bool {
	if a.Inbox == nil {
		return false
	}
	messages := a.Inbox()
	for _, message := range messages {
		a.addUserMessage(message.Text, message.Images)
	}
	return len(messages) > 0
}

// tellLosses tells the model of a lost step that it did not know of when it answered, and reports whether
// there was such a step.
func (a *Agent) tellLosses(ctx context.Context) bool {
	if a.Losses == nil || a.Journal.Settle() != nil {
		return false
	}
	news := a.Losses(ctx)
	if news != "" {
		a.guard.Progress() // repeating the lost step is not going round in circles
		a.tell(model.Message{Text: "[Berth] " + news, Origin: model.FromBerth})
	}
	return news != ""
}

// tell adds a message in the user's role to the conversation.
func (a *Agent) tell(message model.Message) {
	message.Role = model.User
	a.Conversation.Add(message)
	a.Journal.Emit(agent.Message{Role: model.User, Text: message.Text, Images: message.Images, Entry: message})
}

// Package agent is the loop: ask the model, run its tool calls, and go on
// until it answers in words or a limit is reached. It knows nothing of
// sandboxes or git, and tells all that it does through events.
package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// StopReason says why a turn ended.
type StopReason string

// The reasons why a turn ends.
const (
	Completed     StopReason = "completed"
	MaxTurns      StopReason = "max_turns"
	Timeout       StopReason = "timeout"
	ProviderError StopReason = "provider_error"
	SandboxError  StopReason = "sandbox_error"
	Interrupted   StopReason = "interrupted"
)

// Outcome is the end of a turn.
type Outcome struct {
	Reason StopReason
	Answer string
	// Err is the cause of a ProviderError or a SandboxError.
	Err error
}

// Journal keeps the record of a session.
type Journal interface {
	// Emit adds an event, without waiting for it to be stored.
	Emit(Event)
	// Settle waits until all events are stored, each tool's result together
	// with the files that the tool changed.
	Settle() error
}

// Agent holds one conversation.
type Agent struct {
	Model   model.Model
	Tools   tools.Set
	Gate    policy.Gate
	Journal Journal

	System   string
	CacheKey string
	// MaxTurns limits the model calls with tools in one turn. Zero means no limit.
	MaxTurns int
	// History is the conversation so far, which Turn adds to.
	History []model.Message
}

// maxContinuations bounds how often a model is asked to finish a reply that was cut off.
const maxContinuations = 3

// Turn works on a user's message to its end.
func (a *Agent) Turn(ctx context.Context, text string) Outcome {
	a.answerOpenCalls(unknownOutcome)
	a.tell(text)
	answer, continued := "", 0
	for step := 1; a.MaxTurns == 0 || step <= a.MaxTurns; step++ {
		reply, err := a.ask(ctx, false)
		if err != nil {
			return failed(ctx, ProviderError, err)
		}
		if len(reply.Message.Calls) == 0 {
			answer += reply.Message.Text
			if !reply.Truncated || continued == maxContinuations {
				return Outcome{Reason: Completed, Answer: answer}
			}
			continued++
			a.tell(continueReply)
			continue
		}
		answer, continued = "", 0
		for _, call := range reply.Message.Calls {
			// No call starts before the step ahead of it is safe, and its own request too.
			if err := errors.Join(a.Journal.Settle(), ctx.Err()); err != nil {
				a.answerOpenCalls(notRun)
				return failed(ctx, SandboxError, err)
			}
			a.act(ctx, call)
		}
	}
	return a.summarise(ctx)
}

func failed(ctx context.Context, reason StopReason, err error) Outcome {
	if ctx.Err() != nil {
		return Outcome{Reason: Interrupted}
	}
	return Outcome{Reason: reason, Err: err}
}

// summarise ends a turn at its limit, with or without the model's last word.
func (a *Agent) summarise(ctx context.Context) Outcome {
	a.tell(fmt.Sprintf(askForSummary, a.MaxTurns))
	reply, err := a.ask(ctx, true)
	a.answerOpenCalls(notRun)
	switch {
	case err != nil && ctx.Err() != nil:
		return Outcome{Reason: Interrupted}
	case err != nil || reply.Message.Text == "":
		return Outcome{Reason: MaxTurns, Answer: fmt.Sprintf("Stopped at the limit of %d turns. The model gave no summary.", a.MaxTurns)}
	}
	return Outcome{Reason: MaxTurns, Answer: reply.Message.Text}
}

func (a *Agent) tell(text string) {
	message := model.Message{Role: model.User, Text: text}
	a.History = append(a.History, message)
	a.Journal.Emit(Message{Role: model.User, Text: text, Entry: message})
}

func (a *Agent) ask(ctx context.Context, textOnly bool) (model.Reply, error) {
	a.Journal.Emit(Waiting{For: "waiting for the model"})
	reply, err := a.Model.Complete(ctx, model.Request{
		System: a.System, Messages: a.History, Tools: a.Tools.Describe(), TextOnly: textOnly, CacheKey: a.CacheKey,
		OnText: func(text string) { a.Journal.Emit(Text(text)) },
		OnRetry: func(attempt int, cause error, wait time.Duration) {
			a.Journal.Emit(ModelRetry{Attempt: attempt, Error: cause.Error(), WaitSeconds: wait.Seconds()})
		},
	})
	if err == nil {
		a.History = append(a.History, reply.Message)
		a.Journal.Emit(Message{Role: model.Assistant, Text: reply.Message.Text, Usage: &reply.Usage, Summary: textOnly, Entry: reply.Message})
	}
	return reply, err
}

func (a *Agent) act(ctx context.Context, call model.Call) {
	a.Journal.Emit(newToolCall(call))
	action, err := a.Tools.Prepare(call)
	if err != nil {
		a.answer(call, tools.Failure(err))
		return
	}
	if decision := a.Gate.Decide(action.Request); decision.Verdict != policy.Allow {
		a.answer(call, tools.Failure(fmt.Errorf("this call was denied: %s", decision.Reason)))
		return
	}
	a.answer(call, action.Run(ctx))
}

func (a *Agent) answer(call model.Call, result tools.Result) {
	message := model.Message{Role: model.ToolResult, CallID: call.ID, Text: result.Text, Failed: result.Failed}
	a.History = append(a.History, message)
	a.Journal.Emit(ToolResult{ID: call.ID, Tool: call.Name, Output: result.Text, Failed: result.Failed, Entry: message})
}

// answerOpenCalls gives a result to each call that has none, as every provider demands.
func (a *Agent) answerOpenCalls(why string) {
	last := len(a.History) - 1
	for last >= 0 && a.History[last].Role == model.ToolResult {
		last--
	}
	if last < 0 {
		return
	}
	calls, answered := a.History[last].Calls, len(a.History)-1-last
	for _, call := range calls[min(answered, len(calls)):] {
		a.answer(call, tools.Result{Text: why, Failed: true})
		why = notRun // calls run in order, so only the first can have started
	}
}

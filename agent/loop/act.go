package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// handleCall runs a call, or refuses it, and adds its result to the conversation. It returns a [*limit] if a
// guardrail ends the turn.
func (a *Agent) handleCall(ctx context.Context, call model.Call) error {
	a.noteProgress(false)
	a.Journal.Emit(newToolCall(call))
	var result tools.Result
	var repeat *guard.Finding
	refusal := a.guard.Admit(call)
	if refusal == nil {
		result = a.run(ctx, call)
		repeat = a.guard.Observe(call, result)
	} else {
		result = tools.Failure(errors.New("not run. " + refusal.Text))
	}

	// A call that changed the files is no repetition. Finding that out means waiting for the checkpoint, so it is
	// done only for a call that looks like a repetition.
	if repeat != nil && (ctx.Err() != nil || a.Journal.Settle() != nil || a.noteProgress(true)) {
		repeat = nil
	}
	low := a.Budget.Low()
	for _, finding := range []*guard.Finding{repeat, low} {
		if finding != nil && finding.Action == guard.Warn {
			result.Text += "\n\n[Berth] Warning: " + finding.Text
		}
	}
	result.Text += a.remindOfSkills(call)
	a.answer(call, result)
	return a.report(call, refusal, repeat, low)
}

// Do runs and records a call that is no part of the conversation, such as another agent's call.
func (a *Agent) Do(ctx context.Context, call model.Call) tools.Result {
	a.Journal.Emit(newToolCall(call))
	result := a.run(ctx, call)
	a.Journal.Emit(agent.ToolResult{Tool: call.Name, Output: result.Text, Images: result.Images, Failed: result.Failed, Cause: result.Cause})
	return result
}

// run checks a call's arguments, asks the gate, and then runs the tool.
func (a *Agent) run(ctx context.Context, call model.Call) tools.Result {
	action, err := a.Tools.Prepare(call)
	if err != nil {
		return tools.Failure(err)
	}
	if decision := a.Gate.Admit(ctx, action.Request); decision.Verdict != policy.Allow {
		return tools.Failure(fmt.Errorf(denied, decision.Reason))
	}
	result := action.Run(ctx)
	if a.Losses != nil {
		if news := a.Losses(ctx); news != "" {
			result.Text += "\n\n[Berth] " + news
		}
	}
	return result
}

// noteProgress reports whether the files have changed since it was last called, and tells the guard if so.
func (a *Agent) noteProgress(fresh bool) bool {
	before := a.version
	a.version = a.Workspace.Version(fresh)
	if a.version != before {
		a.guard.Progress()
	}
	return a.version != before
}

// report emits the guardrails' findings about a call. It returns a [*limit] if one of them ends the turn.
func (a *Agent) report(call model.Call, refusal, repeat, low *guard.Finding) (reached error) {
	for _, f := range []*guard.Finding{repeat, refusal} {
		if f != nil {
			a.Journal.Emit(agent.Guardrail{Rule: f.Rule, Action: string(f.Action), Tool: call.Name, Count: f.Count, Text: f.Text})
		}
		if f != nil && f.Action == guard.Stop {
			reached = &limit{agent.GuardrailStop, f.Rule, f.Text}
		}
	}
	if low != nil {
		a.Journal.Emit(agent.Notice("the model has been told that little of agent." + low.Rule + " is left"))
	}
	return reached
}

// answer adds a call's result to the conversation.
func (a *Agent) answer(call model.Call, result tools.Result) {
	message := model.Message{Role: model.ToolResult, CallID: call.ID, Text: result.Text, Images: result.Images, Failed: result.Failed}
	a.Conversation.Add(message)
	a.Journal.Emit(agent.ToolResult{ID: call.ID, Tool: call.Name, Output: result.Text, Images: result.Images, Failed: result.Failed, Cause: result.Cause, Entry: message})
}

// answerOpenCalls gives a failed result to each call that has none, since providers refuse a conversation with
// an unanswered call.
func (a *Agent) answerOpenCalls(why string) {
	history := a.Conversation.Messages()
	last := len(history) - 1
	for last >= 0 && history[last].Role == model.ToolResult {
		last--
	}
	if last < 0 {
		return
	}
	calls, answered := history[last].Calls, len(history)-1-last
	for _, call := range calls[min(answered, len(calls)):] {
		a.answer(call, tools.Result{Text: why, Failed: true, Cause: why})
		why = notRun // calls run in order, so only the first can have started
	}
}

// newToolCall returns the event for a call. Arguments that are not JSON become a JSON string.
func newToolCall(call model.Call) agent.ToolCall {
	arguments := []byte(call.Arguments)
	if !json.Valid(arguments) {
		arguments, _ = json.Marshal(call.Arguments) // a string always encodes
	}
	return agent.ToolCall{ID: call.ID, Tool: call.Name, Arguments: arguments}
}

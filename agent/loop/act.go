package loop

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// record has the guardrails judge a step's result, and adds the result to the conversation. It returns a [*Limit]
// if a guardrail ends the turn.
func (a *Agent) record(ctx context.Context, s *step) error {
	call, result := s.call, s.result
	var repeat *guard.Finding
	if s.refusal == nil {
		repeat = a.guard.Observe(call, result)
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
	return a.report(call, s.refusal, repeat, low)
}

// Do runs and records a call that is no part of the conversation, such as another agent's call.
func (a *Agent) Do(ctx context.Context, call model.Call) tools.Result {
	a.Journal.Emit(newToolCall(call))
	s := &step{call: call}
	a.admit(ctx, s)
	a.runAll(ctx, []*step{s})
	result := s.result
	a.Journal.Emit(agent.ToolResult{Tool: call.Name, Output: result.Text, Images: result.Images, Failed: result.Failed, Cause: result.Cause})
	return result
}

// admit checks a call's arguments and asks the gate. The step then has either something to run, or its result.
func (a *Agent) admit(ctx context.Context, s *step) {
	action, err := a.Tools.Prepare(s.call)
	if err != nil {
		s.result = tools.Failure(err)
	} else if decision := a.Gate.Admit(ctx, action.Request); decision.Verdict != policy.Allow {
		s.result = tools.Failure(fmt.Errorf(denied, decision.Reason))
	} else {
		s.run = action.Run
	}
}

// withNews adds to a result what the model has yet to hear of its work. No call may be running.
func (a *Agent) withNews(ctx context.Context, result tools.Result) tools.Result {
	result.Text += a.Tools.Warning()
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

// report emits the guardrails' findings about a call. It returns a [*Limit] if one of them ends the turn.
func (a *Agent) report(call model.Call, refusal, repeat, low *guard.Finding) (reached error) {
	for _, f := range []*guard.Finding{repeat, refusal} {
		if f != nil {
			a.Journal.Emit(agent.Guardrail{Rule: f.Rule, Action: string(f.Action), Tool: call.Name, Count: f.Count, Text: f.Text})
		}
		if f != nil && f.Action == guard.Stop {
			reached = &Limit{agent.GuardrailStop, f.Rule, f.Text}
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
	open := calls[min(answered, len(calls)):]
	for i, call := range open {
		if i == a.batchSize(open) { // only the first batch can have started
			why = notRun
		}
		a.answer(call, tools.Result{Text: why, Failed: true, Cause: why})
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

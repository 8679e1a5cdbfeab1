package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// act gives a call its result. It returns a [*limit] if a guardrail ends the turn.
func (a *Agent) act(ctx context.Context, call model.Call) error {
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

	// Only now is it worth waiting to learn whether this very call has changed the files.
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

// Do runs a call that comes from outside the conversation, and records it.
func (a *Agent) Do(ctx context.Context, call model.Call) tools.Result {
	a.Journal.Emit(newToolCall(call))
	result := a.run(ctx, call)
	a.Journal.Emit(ToolResult{Tool: call.Name, Output: result.Text, Failed: result.Failed, Cause: result.Cause})
	return result
}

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

// noteProgress tells the guard if the files have changed, and reports that.
func (a *Agent) noteProgress(fresh bool) bool {
	before := a.version
	a.version = a.Workspace.Version(fresh)
	if a.version != before {
		a.guard.Progress()
	}
	return a.version != before
}

func (a *Agent) report(call model.Call, refusal, repeat, low *guard.Finding) (reached error) {
	for _, f := range []*guard.Finding{repeat, refusal} {
		if f != nil {
			a.Journal.Emit(Guardrail{Rule: f.Rule, Action: string(f.Action), Tool: call.Name, Count: f.Count, Text: f.Text})
		}
		if f != nil && f.Action == guard.Stop {
			reached = &limit{GuardrailStop, f.Rule, f.Text}
		}
	}
	if low != nil {
		a.Journal.Emit(Notice("the model has been told that little of agent." + low.Rule + " is left"))
	}
	return reached
}

func (a *Agent) answer(call model.Call, result tools.Result) {
	message := model.Message{Role: model.ToolResult, CallID: call.ID, Text: result.Text, Failed: result.Failed}
	a.Conversation.Add(message)
	a.Journal.Emit(ToolResult{ID: call.ID, Tool: call.Name, Output: result.Text, Failed: result.Failed, Cause: result.Cause, Entry: message})
}

// answerOpenCalls gives a result to each call that has none, as every provider demands.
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

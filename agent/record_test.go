package agent_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
)

func TestEveryStoredEventSurvivesJSON(t *testing.T) {
	usage := model.Usage{Input: 3, Output: 2, Cached: 1, Cost: new(0.5)}
	for _, event := range []agent.Event{
		agent.SessionStarted{Model: "m", Backend: "local", Confined: true, Network: "none", Base: "abc", Resumed: true, Summariser: "s"},
		agent.Message{Role: model.Assistant, Text: "text", Usage: &usage, Summary: true},
		agent.ToolCall{ID: "1", Tool: "todo", Arguments: json.RawMessage(`{}`)},
		agent.ToolResult{ID: "1", Tool: "todo", Output: "output", Failed: true},
		agent.ModelRetry{Attempt: 1, Error: "cause", WaitSeconds: 2},
		agent.ModelFallback{From: "a", FromProvider: "p", To: "b", ToProvider: "q", Error: "cause"},
		agent.Compression{Outcome: "digested", Before: 4, After: 1, Trigger: 3, Window: 5, Summariser: "s", Usage: usage, Error: "cause"},
		agent.Guardrail{Rule: "exact_failure", Action: "warn", Tool: "terminal", Count: 2, Text: "text"},
		agent.Checkpoint{Number: 1, Commit: "abc", Reason: "work", Files: 1, Paths: []string{"a"}},
		agent.Notice("text"), agent.Reset{By: "user"}, agent.LastChance{}, agent.ReplyDiscarded{}, agent.Saved{Kind: "memory"}, agent.Verify{Passed: true},
		agent.ApprovalRequested{ID: "1"}, agent.Approval{Command: "c"}, agent.ChildStarted{Child: "c"}, agent.ChildFinished{Child: "c"}, agent.Step{Step: "s"},
		agent.SessionFinished{StopReason: agent.Budget, StopDetail: "max_seconds", Answer: "done", Branch: "b"},
	} {
		want := agent.Record{Session: "quiet-otter", Time: time.Unix(1, 0).UTC(), Event: event}
		var got agent.Record
		data, err := json.Marshal(want)
		if err = errors.Join(err, json.Unmarshal(data, &got)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s came back as %+v, %v", data, got, err)
		}
	}
}

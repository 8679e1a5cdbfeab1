package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// rig is all that a loop calls. It notes the order in which that happens.
type rig struct {
	tools.Sandbox
	replies []model.Message
	broken  error
	order   []string
}

func (r *rig) Complete(context.Context, model.Request) (model.Reply, error) {
	if len(r.replies) == 0 {
		return model.Reply{}, errors.New("no reply")
	}
	reply := model.Reply{Message: r.replies[0]}
	r.replies = r.replies[1:]
	return reply, nil
}

func (r *rig) Run(_ context.Context, line, _ string, _ time.Duration, _ bool) (tools.Process, error) {
	r.order = append(r.order, "run "+line)
	return tools.Process{}, nil
}

func (r *rig) Decide(request policy.Request) policy.Decision {
	r.order = append(r.order, "decide "+request.Command)
	if request.Command == "forbidden" {
		return policy.Decision{Verdict: policy.Deny, Reason: "a rule"}
	}
	return policy.AllowAll{}.Decide(request)
}

func (r *rig) Emit(event agent.Event) {
	if result, ok := event.(agent.ToolResult); ok {
		r.order = append(r.order, result.ID+": "+strings.SplitN(result.Output, ".", 2)[0])
	}
}

func (r *rig) Settle() error {
	r.order = append(r.order, "settle")
	return r.broken
}

func (r *rig) agent() *agent.Agent {
	return &agent.Agent{
		Routes: []agent.Route{{Model: r, Summariser: &compress.Summariser{}}}, Conversation: compress.New(compress.Options{}, "", nil),
		Gate: r, Journal: r, Workspace: r, Tools: tools.New(tools.Options{Sandbox: r, Toolsets: tools.Toolsets()}),
		Budget: guard.NewBudget(guard.Amount{}, guard.Amount{}, guard.Price{}),
	}
}

func (r *rig) Version(bool) string { return "" }
func (r *rig) Changed() []string   { return nil }

func (r *rig) want(t *testing.T, order ...string) {
	t.Helper()
	if diff := cmp.Diff(order, r.order); diff != "" {
		t.Errorf("the order differs (-want +got):\n%s", diff)
	}
}

// calls returns a message that runs commands, each with itself as its id.
func calls(commands ...string) model.Message {
	message := model.Message{Role: model.Assistant}
	for _, command := range commands {
		message.Calls = append(message.Calls, model.Call{ID: command, Name: "terminal", Arguments: `{"command": "` + command + `"}`})
	}
	return message
}

var done = model.Message{Role: model.Assistant, Text: "done"}

func TestEachCallWaitsForTheJournalAndPassesTheGate(t *testing.T) {
	r := &rig{replies: []model.Message{calls("forbidden", "fine"), done}}
	if outcome := r.agent().Turn(t.Context(), "task"); outcome != (agent.Outcome{Reason: agent.Completed, Answer: "done"}) {
		t.Errorf("outcome is %+v", outcome)
	}
	r.want(t, "settle", "decide forbidden", "forbidden: Error: this call was denied: a rule",
		"settle", "decide fine", "run fine", "fine: [exit code 0]")
}

func TestNothingRunsThatCannotBeRecorded(t *testing.T) {
	r := &rig{replies: []model.Message{calls("a")}, broken: errors.New("the disk is full")}
	if outcome := r.agent().Turn(t.Context(), "task"); outcome.Reason != agent.SandboxError || !errors.Is(outcome.Err, r.broken) {
		t.Errorf("outcome is %+v", outcome)
	}
	r.want(t, "settle", "a: Not run: the turn ended before this call started")
}

func TestACallInFlightAtACrashIsNotRepeated(t *testing.T) {
	r := &rig{replies: []model.Message{done}}
	a := r.agent()
	a.Conversation.Restore(compress.State{Messages: []model.Message{{Role: model.User, Text: "task"}, calls("a", "b", "c"), {Role: model.ToolResult, CallID: "a"}}})
	a.Turn(t.Context(), "go on")
	r.want(t, "b: Interrupted: Berth stopped during this call, so its outcome is unknown", "c: Not run: the turn ended before this call started")
}

func TestTheLimitHoldsWhateverTheLastReplyIs(t *testing.T) {
	for name, replies := range map[string][]model.Message{"a failure": {calls("a")}, "another call": {calls("a"), calls("b")}} {
		r := &rig{replies: replies}
		a := r.agent()
		a.MaxTurns = 1
		outcome := a.Turn(t.Context(), "task")
		if outcome.Reason != agent.MaxTurns || !strings.Contains(outcome.Answer, "no summary") || strings.Contains(strings.Join(r.order, ","), "run b") {
			t.Errorf("%s: outcome is %+v after %q", name, outcome, r.order)
		}
	}
}

func TestEveryKeptEventSurvivesJSON(t *testing.T) {
	for _, event := range []agent.Event{
		agent.SessionStarted{Model: "m", Backend: "local", Confined: true, Network: "none", Base: "abc"},
		agent.Message{Role: model.Assistant, Text: "text", Usage: &model.Usage{Input: 3, Output: 2, Cached: 1}},
		agent.ToolCall{ID: "1", Tool: "todo", Arguments: json.RawMessage(`{}`)},
		agent.ToolResult{ID: "1", Tool: "todo", Output: "output", Failed: true},
		agent.ModelRetry{Attempt: 1, Error: "cause", WaitSeconds: 2},
		agent.Checkpoint{Number: 1, Commit: "abc", Reason: "work", Files: 1, Paths: []string{"a"}},
		agent.SessionFinished{StopReason: agent.Completed, Answer: "done"},
	} {
		want := agent.Record{Session: "quiet-otter", Time: time.Unix(1, 0).UTC(), Event: event}
		var got agent.Record
		data, err := json.Marshal(want)
		if err = errors.Join(err, json.Unmarshal(data, &got)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s came back as %+v, %v", data, got, err)
		}
	}
}

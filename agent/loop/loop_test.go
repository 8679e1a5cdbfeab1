package loop_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

func TestEachCallWaitsForTheJournalAndPassesTheGate(t *testing.T) {
	r := newRig(calls("forbidden", "fine"), done)
	if outcome := r.Turn(t.Context(), "task"); outcome != (agent.Outcome{Reason: agent.Completed, Answer: "done"}) {
		t.Errorf("outcome is %+v", outcome)
	}
	r.want(t, "settle", "decide forbidden", "forbidden: Error: denied, and not run: a rule",
		"settle", "decide fine", "run fine", "fine: [exit code 0]")
}

func TestNothingRunsThatCannotBeRecorded(t *testing.T) {
	r := newRig(calls("a"))
	r.broken = errors.New("the disk is full")
	if outcome := r.Turn(t.Context(), "task"); outcome.Reason != agent.SandboxError || !errors.Is(outcome.Err, r.broken) {
		t.Errorf("outcome is %+v", outcome)
	}
	r.want(t, "settle", "a: Not run: the turn ended before this call started")
}

func TestACallInFlightAtACrashIsNotRepeated(t *testing.T) {
	r := newRig(done)
	r.Conversation.Restore(compress.State{Messages: []model.Message{{Role: model.User, Text: "task"}, calls("a", "b", "c"), {Role: model.ToolResult, CallID: "a"}}})
	r.Turn(t.Context(), "go on")
	r.want(t, "b: Interrupted: Berth stopped during this call, so its outcome is unknown", "c: Not run: the turn ended before this call started")
}

func TestTheLimitHoldsWhateverTheLastReplyIs(t *testing.T) {
	for name, replies := range map[string][]model.Message{"a failure": {calls("a")}, "another call": {calls("a"), calls("b")}} {
		r := newRig(replies...)
		r.MaxTurns = 1
		outcome := r.Turn(t.Context(), "task")
		if outcome.Reason != agent.MaxTurns || !strings.Contains(outcome.Answer, "no summary") || strings.Contains(strings.Join(r.order, ","), "run b") {
			t.Errorf("%s: outcome is %+v after %q", name, outcome, r.order)
		}
	}
}

func TestAReplyThatIsCutOffIsContinuedAFewTimes(t *testing.T) {
	r := newRig()
	r.main.script = func(context.Context, model.Request) (model.Reply, error) {
		return model.Reply{Message: model.Message{Role: model.Assistant, Text: "so"}, Truncated: true}, nil
	}
	outcome := r.Turn(t.Context(), "task")
	expect.Equal(t, "reason", outcome.Reason, agent.ProviderError)
	expect.Equal(t, "the part that came", outcome.Answer, "sosososo")
	expect.Equal(t, "requests", len(r.main.requests), 4)
}

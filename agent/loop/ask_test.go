package loop_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

var completed = agent.Outcome{Reason: agent.Completed, Answer: "done"}

func TestErrorsAreSorted(t *testing.T) {
	for failure, attempts := range map[model.Error]int{
		{Kind: model.Unavailable}: 3, {Kind: model.Unreachable}: 3, {Kind: model.Stalled}: 3, {Kind: model.BadReply}: 3,
		{Kind: model.Unavailable, RetryAfter: time.Minute}: 3, {Kind: model.Unavailable, RetryAfter: 2 * time.Minute}: 1,
		{Kind: model.BadKey}: 1, {Kind: model.NotFound}: 1, {Kind: model.Refused}: 1,
		{Kind: model.Overflow}: 1, // of a request that cannot be smaller
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig()
			failure.Message = "the cause"
			r.main.script = failing(99, failure, nil)
			r.route("spare", inTurn(calls("a"), done))
			expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), completed)
			expect.Equal(t, fmt.Sprintf("attempts and retries after %#v", failure), [2]int{len(r.main.requests), len(eventsOf[agent.ModelRetry](r))}, [2]int{attempts, attempts - 1})
			expect.Equal(t, "switches", fmt.Sprint(eventsOf[agent.ModelFallback](r)), fmt.Sprint([]agent.ModelFallback{{From: "main", To: "spare", Error: "the cause"}}))
		})
	}
}

func TestWhenAllModelsFailEachCauseIsNamed(t *testing.T) {
	r := newRig()
	r.main.script = failing(1, model.Error{Kind: model.BadKey, Message: "a bad key"}, nil)
	r.route("spare", failing(1, model.Error{Kind: model.NotFound, Message: "no such model"}, nil))
	outcome := r.Turn(t.Context(), "task")
	expect.Equal(t, "outcome", fmt.Sprint(outcome.Reason, ": ", outcome.Err), "provider_error: a bad key\nno such model")
}

func TestABrokenFallbackIsNoWorseThanNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.main.script = failing(2, model.Error{Kind: model.Unavailable, RetryAfter: 90 * time.Second}, inTurn(done))
		r.route("spare", failing(99, model.Error{Kind: model.BadKey}, nil))
		expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), completed)
	})
}

func TestTheMainModelIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.main.script = failing(4, model.Error{Kind: model.Unavailable}, inTurn(done))
		spare := r.route("spare", forEver("sleep 50s"))
		expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), completed)
		expect.Equal(t, "steps in a rest of one minute, and of two", len(spare.requests), 2+3)
		switches := eventsOf[agent.ModelFallback](r)
		expect.Equal(t, "the last switch", switches[len(switches)-1], agent.ModelFallback{From: "spare", To: "main"})
	})
}

func TestHistoryIsNotGivenUpForAModelThatNeverAnswers(t *testing.T) {
	for name, failure := range map[string]model.Error{"a small fallback": {Kind: model.BadKey}, "overflows": {Kind: model.Overflow}} {
		r := grown(failing(99, failure, nil))
		r.route("spare", failing(99, model.Error{Kind: model.BadKey}, nil))
		r.Routes[1].Window.Tokens = 8000
		expect.Equal(t, name, r.Turn(t.Context(), "task").Reason, agent.ProviderError)
		expect.Equal(t, name+": messages", len(r.Conversation.Messages()), 1+2*20)
		compressions := eventsOf[agent.Compression](r)
		expect.Equal(t, name+": messages in the record", len(compressions[len(compressions)-1].State.Messages), 1+2*20)
	}
}

// grown returns a rig whose model gives the script a long conversation.
func grown(then script) *rig {
	r := newRig()
	first := inTurn(slices.Repeat([]model.Message{calls("print")}, 20)...)
	r.main.script = func(ctx context.Context, req model.Request) (model.Reply, error) {
		if len(r.main.requests) <= 20 {
			return first(ctx, req)
		}
		return then(ctx, req)
	}
	return r
}

func TestAnOverflowIsCompressedAndSentAgain(t *testing.T) {
	r := grown(failing(1, model.Error{Kind: model.Overflow, Window: 16_000}, inTurn(done)))
	r.Tools.Recall(model.Message{Calls: []model.Call{{Name: "todo", Arguments: `{"todos": [{"content": "fix it"}]}`}}})
	expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), completed)
	expect.Contains(t, r.main.requests[21].Messages[1].Text, "the summary", "1. [pending] fix it", "M a.go")
	e := eventsOf[agent.Compression](r)[0]
	expect.Equal(t, "the event", fmt.Sprint(e.Outcome, " ", e.Window, e.Trigger, e.Usage.Input, len(e.State.Messages)), "summarised 16000 13600 900 4")
}

func TestOverflowsAreBounded(t *testing.T) {
	r := grown(failing(99, model.Error{Kind: model.Overflow}, nil))
	r.Conversation.Add(model.Message{Role: model.User, Text: fmt.Sprintf("%200000s", "a long task")})
	expect.Equal(t, "reason", r.Turn(t.Context(), "task").Reason, agent.ProviderError)
	expect.Equal(t, "attempts", len(r.main.requests)-20, 4)
}

func TestAFallbackGetsARequestForItsOwnWindow(t *testing.T) {
	r := grown(failing(1, model.Error{Kind: model.BadKey}, nil))
	spare := r.route("spare", inTurn(done))
	r.Routes[1].Window.Tokens = 16_000
	expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), completed)
	expect.Equal(t, "messages", [2]int{len(r.main.requests[20].Messages), len(spare.requests[0].Messages)}, [2]int{41, 4})
}

func TestTheSummariserIsPaidFromTheBudget(t *testing.T) {
	r := grown(failing(1, model.Error{Kind: model.Overflow, Window: 16_000}, inTurn(calls("a"), done)))
	r.Budget = guard.NewBudget(guard.Amount{Tokens: 1000}, guard.Amount{}, guard.Price{})
	expect.Equal(t, "rule", r.Turn(t.Context(), "task").Rule, "max_tokens_total")
}

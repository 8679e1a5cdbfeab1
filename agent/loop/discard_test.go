package loop_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

var noAnswer = model.Error{Kind: model.NoAnswer, Message: "the reply is empty", Usage: model.Usage{Input: 900, Output: 100}}

func TestAReplyThatIsNoAnswerGetsANudge(t *testing.T) {
	r := newRig()
	r.main.script = failing(1, noAnswer, inTurn(done))
	expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), completed)
	expect.Contains(t, r.main.requests[1].Messages[1].Text, "neither an answer nor a valid tool call")
}

func TestEveryReplyThatIsNoAnswerIsCounted(t *testing.T) {
	r := newRig()
	r.main.script = failing(99, noAnswer, nil)
	expect.Equal(t, "reason", r.Turn(t.Context(), "task").Reason, agent.ProviderError)
	expect.Equal(t, "attempts", len(r.main.requests), 3)
	expect.Equal(t, "counted replies", len(eventsOf[agent.ReplyDiscarded](r)), 3)
}

func TestNudgesStayWithinTheBudget(t *testing.T) {
	r := newRig()
	r.Retries = 50
	r.Budget = guard.NewBudget(guard.Amount{Tokens: 5000}, guard.Amount{}, guard.Price{})
	r.main.script = failing(99, noAnswer, nil)
	expect.Equal(t, "rule", r.Turn(t.Context(), "task").Rule, "max_tokens_total")
	expect.Equal(t, "attempts, with the summary", len(r.main.requests), 4)
}

func TestWritesToTheCacheCostMore(t *testing.T) {
	for hourWrites, want := range map[int]float64{0: 5, 1e6: 8} {
		r := newRig()
		r.Budget = guard.NewBudget(guard.Amount{}, guard.Amount{}, guard.Price{Input: 4})
		r.main.script = func(context.Context, model.Request) (model.Reply, error) {
			return model.Reply{Message: done, Usage: model.Usage{Input: 1e6, CacheWrites: 1e6, HourWrites: hourWrites}}, nil
		}
		r.Turn(t.Context(), "task")
		expect.Equal(t, "dollars", *eventsOf[agent.Message](r)[1].Usage.Cost, want)
	}
}

// loadedWith answers as a server that reports its window.
func loadedWith(window int) script {
	return func(context.Context, model.Request) (model.Reply, error) {
		return model.Reply{Message: done, Usage: model.Usage{Input: 900}, Window: window}, nil
	}
}

func TestAReplyToACutPromptIsAskedForAgain(t *testing.T) {
	r := grown(loadedWith(16_000))
	r.Routes[0].Window.Tokens = 200_000
	expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), completed)
	expect.Equal(t, "discarded replies", len(eventsOf[agent.ReplyDiscarded](r)), 1)
	expect.Equal(t, "messages in the second request", len(r.main.requests[21].Messages), 4)
	expect.Contains(t, fmt.Sprint(eventsOf[agent.Notice](r)), "a window of 16000 tokens")
}

func TestAWindowThatCannotHoldThePromptIsAnErrorWithTheCure(t *testing.T) {
	for _, server := range []script{loadedWith(128), failing(99, model.Error{Kind: model.NoAnswer, Window: 128}, nil)} {
		r := newRig()
		r.main.script = server
		outcome := r.Turn(t.Context(), strings.Repeat("a long task ", 100))
		expect.Equal(t, "reason", outcome.Reason, agent.ProviderError)
		expect.Contains(t, outcome.Err.Error(), "128 tokens", "OLLAMA_CONTEXT_LENGTH")
	}
}

func TestAFallingCountIsNoticedOnce(t *testing.T) {
	for counts, notices := range map[[4]int]int{{1000, 3000, 5000, 7000}: 0, {1000, 3000, 2900, 2800}: 1} {
		replies := []model.Message{calls("print"), calls("print"), calls("print"), done}
		for i := range replies {
			replies[i].Tokens = counts[i]
		}
		r := newRig(replies...)
		expect.Equal(t, "outcome", r.Turn(t.Context(), strings.Repeat("task", 800)), completed)
		expect.Equal(t, fmt.Sprint("notices for ", counts), strings.Count(fmt.Sprint(eventsOf[agent.Notice](r)), "cutting the prompt"), notices)
	}
}

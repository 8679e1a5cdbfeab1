package e2e

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// endless works until it is stopped. The provider reports that cost for each reply, unless it is zero.
func endless(cost float64) scripted.Script {
	script := summingUp(func(request scripted.Request) scripted.Reply {
		if request.Step() == 0 {
			return keep
		}
		return printing(request.Step(), 100)
	})
	return func(request scripted.Request) scripted.Reply {
		reply := script(request)
		reply.Cost = cost
		return reply
	}
}

// wantOneWarning checks that the model heard of the budget once, and with a step or more left.
func (w *world) wantOneWarning(model *scripted.Server) {
	w.Helper()
	const warning = "Little of this session's budget is left"
	results := toolResults(model)
	expect.Equal(w, "warnings", strings.Count(strings.Join(results, ""), warning), 1)
	expect.Lacks(w, results[0]+results[len(results)-1], warning)
}

func (w *world) wantNearlyAllOf(limit, used float64) {
	w.Helper()
	if used > limit || used < limit*0.8 {
		w.Errorf("used %g of %g", used, limit)
	}
}

func TestABudgetOfTokensHoldsAcrossResumes(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		const reason = "budget max_tokens_total"
		model := w.serve(endless(0))
		w.configure("agent.max_tokens_total=60000")
		run := w.berth("run", "--json", "the task")
		session := w.wantStop(run, reason)
		expect.Equal(w, "summary", session.Answer, lastWord)
		expect.Contains(w, run.stderr, "--set agent.max_tokens_total=")
		w.wantNearlyAllOf(60_000, float64(session.Usage.Input+session.Usage.Output))
		w.wantOneWarning(model)

		for range 2 {
			again := w.wantStop(w.berth("run", "--json", "-c"), reason)
			expect.Equal(w, "turns", again.Turns, session.Turns)
			w.wantNearlyAllOf(60_000, float64(again.Usage.Input+again.Usage.Output))
		}
		session = w.wantStop(w.berth("run", "--json", "-c", "--set", "agent.max_tokens_total=120000"), reason)
		w.wantNearlyAllOf(120_000, float64(session.Usage.Input+session.Usage.Output))
		w.wantNoRefusals(model)
	})
}

func TestABudgetOfMoneyByPrice(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		model := w.serve(endless(0))
		w.configure("model.price.input=10", "model.price.output=50")
		for _, dollars := range []float64{0.6, 1.2} {
			run := w.berth("run", "--json", "--set", fmt.Sprint("agent.max_cost_usd=", dollars), "--continue="+fmt.Sprint(dollars > 1), "the task")
			used := w.wantStop(run, "budget max_cost_usd").Usage
			w.wantNearlyAllOf(dollars, used.Cost)
			expect.Equal(w, "millionths of a dollar", int(math.Round(used.Cost*1e6)), 10*used.Input+50*used.Output)
			expect.Contains(w, run.stderr, fmt.Sprintf("$%.4f", used.Cost))
		}
		expect.Contains(w, strings.Join(toolResults(model), ""), "of $0.6.", "of $1.2.")
	})
}

func TestABudgetOfMoneyByTheProvidersOwnFigure(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"chat_completions", "codex_responses"} {
		w := newWorld(t, "a", "1\n")
		model := w.serve(endless(0.25))
		w.configure("model.api_mode="+mode, "agent.max_cost_usd=5", "model.price.input=0.001")
		session := w.wantStop(w.berth("run", "--json", "the task"), "budget max_cost_usd")
		expect.Equal(t, "cost", session.Usage.Cost, 0.25*float64(len(model.Requests())))
		expect.Equal(t, "summary", session.Answer, lastWord)
		w.wantNearlyAllOf(5, session.Usage.Cost)
		w.wantOneWarning(model)
	}
}

func TestABudgetOfMoneyThatCannotBeCountedIsAnError(t *testing.T) {
	t.Parallel()
	// Only a reply shows whether an endpoint that may report costs does.
	for mode, requests := range map[string]int{"anthropic_messages": 0, "chat_completions": 1} {
		w := newWorld(t, "a", "1\n")
		model := w.serve(endless(0))
		w.configure("model.api_mode="+mode, "agent.max_cost_usd=5")
		run := w.berth("run", "the task").want(2)
		expect.Contains(t, run.stderr, "agent.max_cost_usd", "hint: set model.price.input")
		expect.Lacks(t, run.stderr, "› terminal", "max_cost_usd=MORE", "stopped at its budget")
		expect.Equal(t, "requests over "+mode, len(model.Requests()), requests)
	}
}

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// growingTo stays below the trigger of a 64,000-token window, leaps to a request
// of so many tokens in one step, and ends after three small ones.
func growingTo(tokens int) scripted.Script {
	var leapt sync.Once
	var leap int
	return func(request scripted.Request) scripted.Reply {
		step, size := lastStep(request)+1, tokensIn(request)
		if size >= 50_000 {
			leapt.Do(func() { leap = step })
		}
		switch {
		case leap == 0:
			return printing(step, 2400)
		case step == leap:
			return together(printings(step, step+3, (tokens-size)/4)...)
		case step <= leap+3:
			return printing(step, 10)
		}
		return scripted.Say("done")
	}
}

func TestNoSummariserEndsATurnOrOverfillsTheWindow(t *testing.T) {
	t.Parallel()
	answers, silent, gone, empty := scripted.Say("The notes."), scripted.Reply{Stall: true}, scripted.Reply{Status: http.StatusNotFound}, scripted.Reply{}
	for name, c := range map[string]struct {
		tokens         int
		summariser     scripted.Reply
		outcome, cause string
	}{
		"57000 answers": {57_000, answers, "summarised", ""},
		"57000 silent":  {57_000, silent, "unchanged", "stalled"},
		"57000 404":     {57_000, gone, "unchanged", "404"},
		"57000 empty":   {57_000, empty, "unchanged", "empty"},
		"83000 answers": {83_000, answers, "summarised", ""},
		"83000 silent":  {83_000, silent, "digested", "stalled"},
		"83000 404":     {83_000, gone, "digested", "404"},
		"83000 empty":   {83_000, empty, "digested", "empty"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inEachFormat(t, func(w *world) {
				model, summariser := w.serveWindow(64_000, growingTo(c.tokens)), w.serveSummariser(0, scripted.Steps(c.summariser))
				if c.summariser.Stall {
					w.configure("compression.context_timeout_seconds=1")
				}
				run := w.berth("run", "the task").want(0)
				w.wantNoRefusals(model, summariser)
				compressions := w.events("compression")
				if len(compressions) != 1 || len(summariser.Requests()) > 1 {
					w.Fatalf("the summariser was asked %d times, for %+v", len(summariser.Requests()), compressions)
				}
				e := compressions[0]
				if e.Outcome != c.outcome || e.Trigger != 54_400 || e.Window != 64_000 || max(e.Before-c.tokens, c.tokens-e.Before) > c.tokens/20 {
					w.Errorf("the compression was %+v", e)
				}
				expect.Contains(w, e.Error, c.cause)
				expect.Contains(w, run.stderr, "compression: ", c.cause)
				last := lastRequest(model)
				expect.Equal(w, "sent as it was", tokensIn(last) > e.Trigger, c.outcome == "unchanged")
				expect.Contains(w, userText(last), "the task", c.summariser.Text)
				expect.Equal(w, "steps listed without a model", strings.Contains(userText(last), "step-5"), c.outcome == "digested")
			})
		})
	}
}

func TestASmallSummariserGetsTheHistoryInParts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serveWindow(32_000, inTurn(thenDone(printings(1, 50, 500))...))
	summariser := w.serveSummariser(6000, func(request scripted.Request) scripted.Reply {
		return scripted.Say("Saw " + strings.Join(slices.Compact(stepNumber.FindAllString(userText(request), -1)), " ") + " so far.")
	})
	w.berth("run", "the task").want(0)
	w.wantNoRefusals(model, summariser)
	compressions := w.events("compression")
	if len(compressions) != 1 || len(summariser.Requests()) < 3 {
		t.Fatalf("%d parts for %+v", len(summariser.Requests()), compressions)
	}
	expect.Contains(t, userText(lastRequest(model)), "Saw step-2 step-3 ", " step-15 step-16 ", " step-24 step-25 ")
}

func TestCallsStayWithTheirResultsWhereverTheCutFalls(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		var calls []scripted.Reply
		for step := range 12 {
			reply := together(printings(10*step, 10*step+2+step%3, 500)...)
			reply.Reasoning = "a thought"
			calls = append(calls, reply)
		}
		model := w.serveWindow(12_000, inTurn(thenDone(calls)...))
		w.configure("compression.protect_first_n=3", "compression.protect_last_n=7", "agent.reasoning_effort=low", "model.max_tokens=2000")
		w.berth("run", "the task").want(0)
		w.wantNoRefusals(model)
		expect.Equal(w, "compressed several times", len(w.events("compression")) > 2, true)
	})
}

func TestAResultLargerThanTheWindowIsCut(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		model := w.serveWindow(8000, inTurn(printing(1, 12_000), scripted.Say("done")))
		w.berth("run", "the task").want(0)
		w.wantNoRefusals(model)
		expect.Contains(w, toolResults(model)[0], "Berth cut", "step-1\n[exit code 0]")
		expect.Equal(w, "the store has it whole", len(w.events("tool_result")[0].Output) > 48_000, true)
	})
}

func TestAnOverflowThatTheEstimateMissedLowersTheWindow(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		model := w.serveWindow(16_000, inTurn(thenDone(printings(1, 40, 1000))...))
		w.configure("model.context_length=200000")
		run := w.berth("run", "the task").want(0)
		if refusals := model.Refusals(); len(refusals) == 0 || len(refusals) > 2 {
			w.Errorf("refusals: %q", refusals)
		}
		expect.Equal(w, "results", len(w.events("tool_result")), 40)
		expect.Contains(w, run.stderr, "attempt 1 failed", "compression: summarised")
	})
}

func TestAnOverflowThatNothingMendsEndsTheTurn(t *testing.T) {
	t.Parallel()
	for enabled, most := range map[string]int{"true": 4, "false": 1} {
		w := newWorld(t, "a", "1\n")
		model := w.serve(inTurn(keep, printing(1, 10_000), scripted.Reply{Status: http.StatusBadRequest, Text: "prompt is too long"}))
		run := w.berth("run", "--json", "--set", "compression.enabled="+enabled, "the task").want(1)
		expect.Equal(t, "the work", w.onBranch(run.info(), "kept"), "kept")
		expect.Contains(t, run.stderr, "hint: ", "model.context_length")
		if attempts := len(model.Requests()) - 2; attempts > most {
			t.Errorf("%d attempts with compression.enabled %s", attempts, enabled)
		}
	}
}

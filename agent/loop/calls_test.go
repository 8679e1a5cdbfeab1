package loop_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/pictures"
	"github.com/berth/berth/policy"
)

// A reader has the tools look, which only reads, and change. Their calls wait until the test lets them end.
type reader struct {
	*rig
	started chan heldCall
}

type heldCall struct {
	name string
	end  chan struct{}
}

func newReader(replies ...model.Message) *reader {
	r := &reader{newRig(replies...), make(chan heldCall, 100)}
	call := func(ctx context.Context, arguments json.RawMessage) (string, []model.Image, bool) {
		held := heldCall{tools.Summary("look", arguments), make(chan struct{})}
		r.started <- held
		select {
		case <-held.end:
			return "saw " + held.name, nil, false
		case <-ctx.Done():
			return "stopped", nil, true
		}
	}
	r.Tools = tools.New(tools.Options{Toolsets: []string{"s"}, External: []tools.External{
		{Tool: model.Tool{Name: "look"}, Toolset: "s", ReadOnly: true, Call: call},
		{Tool: model.Tool{Name: "change"}, Toolset: "s", Call: call},
	}})
	return r
}

// looks returns a reply with a call for each word. A word in capitals is a change.
func looks(words string) model.Message {
	message := model.Message{Role: model.Assistant}
	for i, word := range strings.Fields(words) {
		tool := "look"
		if word != strings.ToLower(word) {
			tool = "change"
		}
		message.Calls = append(message.Calls, model.Call{ID: fmt.Sprint("c", i), Name: tool, Arguments: `{"name":"` + word + `"}`})
	}
	return message
}

// underWay waits until nothing more can happen, and returns the calls that have started since it was last called.
func (r *reader) underWay() (calls []heldCall) {
	synctest.Wait()
	for len(r.started) > 0 {
		calls = append(calls, <-r.started)
	}
	slices.SortFunc(calls, func(a, b heldCall) int { return strings.Compare(a.name, b.name) })
	return calls
}

// batches has a turn run, and ends the calls that are under way together, the last first. It returns their names, batch by batch.
func (r *reader) batches(ctx context.Context) (names string, outcome agent.Outcome) {
	go func() { outcome = r.Turn(ctx, "task") }()
	for calls := r.underWay(); len(calls) > 0; calls = r.underWay() {
		for _, call := range calls {
			names += call.name
		}
		names += " "
		for _, call := range slices.Backward(calls) {
			close(call.end)
			synctest.Wait()
		}
	}
	return strings.TrimSpace(names), outcome
}

// results returns how each result begins.
func (r *reader) results() string {
	var texts []string
	for _, m := range r.Conversation.Messages() {
		if m.Role == model.ToolResult {
			words := strings.Fields(m.Text)
			texts = append(texts, strings.Join(words[:2], " "))
		}
	}
	return strings.Join(texts, ", ")
}

type gateFunc func(policy.Request) policy.Verdict

func (g gateFunc) Admit(_ context.Context, request policy.Request) policy.Decision {
	return policy.Decision{Verdict: g(request)}
}

// denying returns a gate that denies the call with a name, after calling then.
func denying(name string, then func()) loop.Gate {
	return gateFunc(func(request policy.Request) policy.Verdict {
		if tools.Summary("look", []byte(request.External.Arguments)) != name {
			return policy.Allow
		}
		then()
		return policy.Deny
	})
}

func TestCallsThatOnlyReadRunSideBySide(t *testing.T) {
	for words, want := range map[string]string{"a b c": "abc", "a b X c d Y Z e": "ab X cd Y Z e", "a b c d e f g h i j": "abcdefgh ij"} {
		synctest.Test(t, func(t *testing.T) {
			r := newReader(looks(words), done)
			batches, outcome := r.batches(t.Context())
			expect.Equal(t, "batches", batches, want)
			expect.Equal(t, "results", r.results(), "saw "+strings.Join(strings.Fields(words), ", saw "))
			expect.Equal(t, "the outcome", outcome.Reason, agent.Completed)
		})
	}
}

func TestTheGateDecidesAboutEachCallOfABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(looks("a b c"), done)
		r.Gate = denying("b", func() { expect.Equal(t, "calls that are shown", len(eventsOf[agent.ToolCall](r.rig)), 2) })
		batches, _ := r.batches(t.Context())
		expect.Equal(t, "batches", batches, "ac")
		expect.Equal(t, "results", r.results(), "saw a, Error: denied,, saw c")
	})
}

func TestLimitsHoldWithinABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(looks("a b c"), done)
		r.Guardrails.ToolLimits = map[string]int{"look": 2}
		batches, _ := r.batches(t.Context())
		expect.Equal(t, "batches", batches, "ab")
		expect.Equal(t, "results", r.results(), "saw a, saw b, Error: not")
	})
}

func TestAGuardrailStopsOnceAndKeepsWhatHasRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(looks("a a a b X"), done)
		r.Guardrails.StopAfter = guard.Counts{NoProgress: 2}
		_, outcome := r.batches(t.Context())
		expect.Equal(t, "the rule", outcome.Rule, "idempotent_no_progress")
		expect.Equal(t, "findings", len(eventsOf[agent.Guardrail](r.rig)), 1)
		expect.Equal(t, "results", r.results(), "saw a, saw a, saw a, saw b, Not run:")
	})
}

func TestAnInterruptKeepsTheResultsThatAreThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(looks("a b c X"))
		ctx, interrupt := context.WithCancel(t.Context())
		ended := make(chan agent.Outcome)
		go func() { ended <- r.Turn(ctx, "task") }()
		close(r.underWay()[1].end)
		synctest.Wait()
		interrupt()
		expect.Equal(t, "the outcome", (<-ended).Reason, agent.Interrupted)
		expect.Equal(t, "results", r.results(), "Error: stopped, saw b, Error: stopped, Not run:")
	})
}

func TestAnInterruptAtAQuestionStartsNoCall(t *testing.T) {
	r := newReader(looks("a b c"))
	ctx, interrupt := context.WithCancel(t.Context())
	r.Gate = denying("b", interrupt)
	expect.Equal(t, "the outcome", r.Turn(ctx, "task").Reason, agent.Interrupted)
	expect.Equal(t, "results", r.results(), "Not run:, Error: denied,, Not run:")
	expect.Equal(t, "calls that have started", len(r.started), 0)
}

func TestAfterACrashTheWholeBatchIsInterrupted(t *testing.T) {
	r := newReader(done)
	r.Conversation.Restore(compress.State{Messages: []model.Message{{Role: model.User, Text: "task"}, looks("a b X c")}})
	r.Turn(t.Context(), "go on")
	expect.Equal(t, "results", r.results(), "Interrupted: Berth, Interrupted: Berth, Not run:, Not run:")
}

func TestTheUsersPicturesReachTheModelWithinTheBound(t *testing.T) {
	r := newRig(calls("a"), calls("b"), done)
	var next byte
	ten := func() (images []model.Image) {
		for range 10 {
			next++
			images = append(images, pictures.Image(fmt.Sprint("p", next), 1, 1, next))
		}
		return images
	}
	r.Inbox = func() []model.Message {
		if len(r.main.requests) == 0 || next == 30 {
			return nil
		}
		return []model.Message{{Text: "and these", Images: ten()}}
	}
	r.Turn(t.Context(), "task", ten()...)
	var counts []int
	for _, request := range r.main.requests {
		count := 0
		for _, m := range request.Messages {
			count += len(slices.DeleteFunc(slices.Clone(m.Images), model.Image.Gone))
		}
		counts = append(counts, count)
	}
	expect.Equal(t, "pictures in each request", fmt.Sprint(counts), "[10 20 10]")
	expect.Contains(t, fmt.Sprint(eventsOf[agent.Notice](r)), "no longer gets these pictures of yours: p1, p2,", "p20")
	expect.Equal(t, "the drop is stored", eventsOf[agent.Compression](r)[0].State != nil, true)
}

package compress

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

var defaults = Options{Enabled: true, Threshold: 0.5, TailShare: 0.2, First: 3, Last: 20}

// An answer is a summariser's to its nth request, counted from 1.
type answer func(ctx context.Context, n int) (string, error)

func numbered(_ context.Context, n int) (string, error) { return fmt.Sprintf("summary %d.", n), nil }

func saying(text string) answer {
	return func(context.Context, int) (string, error) { return text, nil }
}

func gone(context.Context, int) (string, error) {
	return "", &model.Error{Kind: model.NotFound, Message: "no such model"}
}

func silent(ctx context.Context, _ int) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

// rig is a conversation together with its summariser.
type rig struct {
	*Conversation
	t      *testing.T
	target Target
	steps  int

	answer answer
	// refuse, if set, may object to a request of so many estimated tokens.
	refuse  func(tokens int) *model.Error
	refused int
	prompts []string
}

func newRig(t *testing.T, window int, options Options) *rig {
	tools := []model.Tool{{Name: "terminal", Description: "Runs a command."}}
	r := &rig{Conversation: New(options, words(500), tools), t: t, answer: numbered}
	r.target = Target{
		Window: &Window{Tokens: window}, Summariser: &Summariser{Model: r, Window: &Window{Tokens: window}},
		Records: func() string { return "the records" }, Waiting: func(int, int) {},
	}
	r.say("the task")
	return r
}

func (r *rig) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if r.refuse != nil {
		if failure := r.refuse(estimate(req.System) + sizeOf(req.Messages...)); failure != nil {
			r.refused++
			return model.Reply{}, failure
		}
	}
	r.prompts = append(r.prompts, req.Messages[0].Text)
	text, err := r.answer(ctx, len(r.prompts))
	return model.Reply{Message: model.Message{Text: text}, Usage: model.Usage{Input: 10, Output: 1}}, err
}

// overflowPast refuses what a tokeniser of that density makes larger than window.
func overflowPast(window, density int, figures bool) func(int) *model.Error {
	return func(tokens int) *model.Error {
		switch tokens *= density; {
		case tokens <= window:
			return nil
		case figures:
			return &model.Error{Kind: model.Overflow, Window: window, Tokens: tokens}
		}
		return &model.Error{Kind: model.Overflow}
	}
}

// words returns a text of so many tokens.
func words(tokens int) string { return strings.Repeat("the ", tokens) }

func (r *rig) say(text string) { r.Add(model.Message{Role: model.User, Text: text}) }

// step adds a call and its result, whose texts have so many tokens.
func (r *rig) step(said, result int) {
	r.steps++
	id := fmt.Sprint("c", r.steps)
	r.Add(model.Message{Role: model.Assistant, Text: words(said), Calls: []model.Call{{ID: id, Name: "terminal", Arguments: `{"command":"` + id + `"}`}}})
	r.Add(model.Message{Role: model.ToolResult, CallID: id, Text: words(result) + "end of " + id + "."})
}

func (r *rig) trigger() int { return r.options.Trigger(r.target.Window.Tokens, r.target.Window.Output) }
func (r *rig) limit() int   { return largest(r.target.Window.Tokens, r.target.Window.Output) }

func (r *rig) growPast(tokens int) {
	for r.Tokens() <= tokens {
		r.step(0, 300)
	}
}

// fit holds every compression to the promise that the request fits.
func (r *rig) fit() *Report {
	r.t.Helper()
	report, err := r.Fit(r.t.Context(), r.target)
	expect.NoError(r.t, err)
	if r.target.Window.Tokens > 0 && r.Tokens() > r.limit() {
		r.t.Fatalf("%d tokens are left, of which %d fit", r.Tokens(), r.limit())
	}
	return report
}

// compress fits a conversation that is past its trigger.
func (r *rig) compress(want Outcome) *Report {
	r.t.Helper()
	report := r.fit()
	if report == nil || report.Outcome != want {
		r.t.Fatalf("the report is %+v, want the outcome %s", report, want)
	}
	return report
}

func (r *rig) recap() string {
	if i := slices.IndexFunc(r.Messages(), func(m model.Message) bool { return m.Origin == model.Recap }); i >= 0 {
		return r.Messages()[i].Text
	}
	return ""
}

func (r *rig) has(text string) bool {
	return slices.ContainsFunc(r.Messages(), func(m model.Message) bool { return m.Text == text })
}

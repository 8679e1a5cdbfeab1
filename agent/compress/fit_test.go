package compress

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

func TestTrigger(t *testing.T) {
	for window, want := range map[int]int{32_000: 27_200, 64_000: 54_400, 80_000: 64_000, 128_000: 96_000, 200_000: 150_000, 1_000_000: 500_000} {
		expect.Equal(t, fmt.Sprint(window), defaults.Trigger(window, 0), want)
	}
	expect.Equal(t, "a high threshold", Options{Threshold: 0.99}.Trigger(200_000, 0), 170_000)
	expect.Equal(t, "threshold_tokens", Options{ThresholdTokens: 9000}.Trigger(200_000, 0), 9000)
	expect.Equal(t, "threshold_tokens is only a bound", Options{ThresholdTokens: 190_000}.Trigger(200_000, 0), 150_000)
	expect.Equal(t, "room for the reply", defaults.Trigger(200_000, 64_000), 136_000)
}

func TestNothingHappensBelowTheTriggerOrWhenSwitchedOff(t *testing.T) {
	r := newRig(t, 32_000, defaults)
	r.growPast(r.trigger() - 500)
	expect.Equal(t, "below the trigger", r.fit(), nil)
	r.growPast(r.trigger())
	r.options.Enabled = false
	expect.Equal(t, "switched off", r.fit(), nil)
	expect.Equal(t, "after an overflow", r.Overflowed(t.Context(), r.target.Window, &model.Error{}), false)
}

func same(t *testing.T, what string, got, want []model.Message) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func TestProtectedMessagesStayAsTheyAre(t *testing.T) {
	for name, c := range map[string]struct{ first, said, result int }{
		"small ones": {0, 0, 400}, "large results": {0, 0, 2000}, "long replies": {0, 1900, 0}, "a long opening": {9000, 0, 400},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 32_000, defaults)
			r.step(c.first, 1000)
			r.growPast(r.trigger())
			for range 10 {
				r.step(c.said, c.result)
			}
			before := slices.Clone(r.Messages())
			r.compress(Summarised)
			same(t, "the first", r.Messages()[:3], before[:3])
			same(t, "the last", r.Messages()[max(len(r.Messages())-20, 0):], before[len(before)-20:])
		})
	}
}

func TestTheTailIsItsShareOfTheTrigger(t *testing.T) {
	r := newRig(t, 200_000, defaults)
	r.growPast(r.trigger())
	r.compress(Summarised)
	if tail := sizeOf(r.Messages()[4:]...); tail < 29_500 || tail > 30_500 {
		t.Errorf("the tail has %d tokens, want a fifth of 150,000", tail)
	}
}

func TestProtectedOutputThatOverflowsIsCutOldestFirst(t *testing.T) {
	r := newRig(t, 32_000, defaults)
	for range 8 {
		r.step(0, 4000)
	}
	r.compress(Cut)
	var cut []bool
	for _, m := range r.Messages() {
		if m.Role == model.ToolResult {
			cut = append(cut, strings.Contains(m.Text, "Berth cut"))
			expect.Contains(t, m.Text, "end of "+m.CallID)
		}
	}
	expect.Equal(t, "which are cut", fmt.Sprint(cut), "[true true true true false false false false]")
	expect.Equal(t, "requests for a summary", len(r.prompts), 0)
}

func TestArgumentsAreCutWithoutChangingTheRest(t *testing.T) {
	cut := clipArguments(`{"path":"a<b>.go","id":12345678901234567891,"content":"`+strings.Repeat("a <- b && c; ", 9000)+`"}`, 400)
	expect.Contains(t, cut, `"path":"a<b>.go"`, `"id":12345678901234567891`, `"a <- b && c; `, "Berth cut")
}

func TestARuleOutlivesManyCompressions(t *testing.T) {
	r := newRig(t, 32_000, defaults)
	r.growPast(5000)
	r.say("never touch vendor/")
	r.Add(model.Message{Role: model.User, Origin: model.FromBerth, Text: "go on"})
	for n := 1; n <= 4; n++ {
		r.growPast(r.trigger())
		r.compress(Summarised)
		expect.Equal(t, "the rule, and Berth's own words", fmt.Sprint(r.has("never touch vendor/"), r.has("go on")), "true false")
		expect.Contains(t, r.recap(), fmt.Sprintf("summary %d.", n), "the records")
	}
	expect.Contains(t, r.prompts[3], "<earlier_summary>\nsummary 3.\n", "never touch vendor/")
	expect.Lacks(t, r.prompts[3], "summary 2.", "the records", "end of c2.")
}

func TestALongRunDoesNotThrash(t *testing.T) {
	const window, steps = 32_000, 300
	for _, result := range []int{100, 1000, 1800, 2000, 2200, 2500, 5000, 40_000} {
		r := newRig(t, window, defaults)
		r.answer = saying(words(5000))
		for range steps {
			r.step(30, result)
			r.fit()
		}
		// One summary for each sixth of a window that is added, and never one for every other step.
		if most := min(steps*(result+150)*6/window, steps*2/5); len(r.prompts) > most {
			t.Errorf("results of %d tokens: %d summaries in %d steps, want at most %d", result, len(r.prompts), steps, most)
		}
	}
}

func TestAWindowThatNothingFits(t *testing.T) {
	r := newRig(t, 600, defaults)
	r.step(0, 300)
	r.step(0, 300)
	_, err := r.Fit(t.Context(), r.target)
	if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Kind != model.Overflow {
		t.Fatalf("got %v", err)
	}
	expect.Contains(t, err.Error(), "a window of 600 tokens is too small", "\nhint: ")
	expect.Equal(t, "requests for a summary", len(r.prompts), 0)
}

func TestARequestThatFitsByTheProvidersCountIsNeverRefused(t *testing.T) {
	r := newRig(t, 4000, defaults)
	r.Conversation = New(defaults, words(4000), nil)
	r.say("the task")
	r.step(0, 600)
	r.step(0, 600)
	r.Add(model.Message{Role: model.Assistant, Tokens: 3500})
	r.say("go on")
	r.compress(Unchanged)
	expect.Equal(t, "a second report", r.fit(), nil)
}

func TestNoMoreOfTheUsersWordsAreCutThanMustBe(t *testing.T) {
	r := newRig(t, 64_000, defaults)
	said := func(n int) string { return fmt.Sprintf("%s rule %d. %s", words(2200), n, words(2200)) }
	for n := range 14 {
		r.say(said(n))
		r.step(0, 10)
	}
	expect.Equal(t, "the report says so", r.fit().CutSaid, true)
	var lost []int
	for n := range 14 {
		if !r.has(said(n)) {
			lost = append(lost, n)
		}
	}
	expect.Equal(t, "the messages that were cut", fmt.Sprint(lost, r.has("the task")), "[0 1] true")
}

package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
)

var defaults = guard.Options{
	WarnAfter: guard.Counts{ExactFailure: 2, SameToolFailure: 3, NoProgress: 2},
	StopAfter: guard.Counts{ExactFailure: 5, SameToolFailure: 8, NoProgress: 5},
}

// play has a word for each call, whose first letter is its tool. With ! it
// fails, with ? its result is new, and with ~ it looks at a live process. A +
// changes the files, * writes one, and & is in the same reply as the call before. It returns a letter for each call's action, and the last rule.
func play(options guard.Options, calls string) string {
	g, actions, rule := guard.New(options), "", ""
	for i, word := range strings.Fields(calls) {
		if word == "+" {
			g.Progress()
			continue
		}
		if !strings.Contains(word, "&") {
			g.NextReply()
		}
		result := tools.Result{Failed: strings.Contains(word, "!"), Waiting: strings.Contains(word, "~"), Wrote: strings.Contains(word, "*")}
		if strings.Contains(word, "?") {
			result.Text = fmt.Sprint(i)
		}
		if f := g.Observe(model.Call{Name: word[:1], Arguments: strings.Trim(word, "!?~&*")}, result); f != nil {
			actions, rule = actions+string(f.Action[:1]), " "+f.Rule
		} else {
			actions += "."
		}
	}
	return actions + rule
}

func TestCounters(t *testing.T) {
	for calls, want := range map[string]string{
		"a! a! a! a! a!":                  ".wwws exact_failure",
		"a!? a!? a!? a!? a!?":             ".wwws exact_failure",
		"a1! a2! a3! a4! a5! a6! a7! a8!": "..wwwwws same_tool_failure",
		"a1! b1 a2! b2 a3!":               "....w same_tool_failure",
		"a a a a a":                       ".wwws idempotent_no_progress",

		"a? a? a? a? a?":        ".....",
		"a! b! c! d! e!":        ".....",
		"a1! a2! a3 a4! a5!":    ".....",
		"a! a a! a a!":          ".....",
		"a! + a! + a! + a + a":  ".....",
		"a! a! a! a! + a! a!":   ".www.w exact_failure",
		"p~ p~ p~ p~ p~":        ".....",
		"s p~ s p~ s p~ s p~ s": ".........",
		"p~ p~ p p":             "...w idempotent_no_progress",

		"a1! a2!& a3!& a4!& a5!& a6!& a7!& a8!& a9!": ".........",
		"a! a!& a!& a!& a!&":                         ".wwws exact_failure",
		"a!? a1 a!? a2 a!? a3 a!? a4 a!?":            ".........",
		"a! a1 a! a2 a! a3 a! a4 a!":                 "..w.w.w.s exact_failure",
		"a! w1* a! w2* a! w3* a! w4* a!":             ".........",
		"a! w* a! w* a! w* a! w* a! w*":              "...wwwwwws idempotent_no_progress",

		strings.Repeat("a b ", 5):       "..wwwwwwss idempotent_no_progress",
		strings.Repeat("a b c! ", 5):    "...wwwwwwwwwsss exact_failure",
		strings.Repeat("a b c d ", 5):   "....wwwwwwwwwwwwssss idempotent_no_progress",
		strings.Repeat("a b c d e ", 2): "..........",
	} {
		expect.Equal(t, calls, play(defaults, calls), want)
	}
}

func TestWarningsAndStopsAreSwitchedApart(t *testing.T) {
	const calls = "a! a! a! a! a! a!"
	expect.Equal(t, "warnings", play(guard.Options{WarnAfter: defaults.WarnAfter}, calls), ".wwwww exact_failure")
	expect.Equal(t, "stops", play(guard.Options{StopAfter: defaults.StopAfter}, calls), "....ss exact_failure")
	expect.Equal(t, "neither", play(guard.Options{}, calls), "......")
}

func TestWhichCallsAreTheSame(t *testing.T) {
	for pair, same := range map[[2]string]bool{
		{`{"a":1,"b":{"c":2,"d":3}}`, `{ "b": {"d":3, "c":2}, "a": 1 }`}: true,
		{`{"a":"é"}`, `{"a":"\u00e9"}`}:                                  true,
		{`{"a":`, `{"a":`}:                                               true,
		{`{"a":`, `{"b":`}:                                               false,
		{`{"a":[1,2]}`, `{"a":[2,1]}`}:                                   false,
		{`{"a":9007199254740992}`, `{"a":9007199254740993}`}:             false,
	} {
		g := guard.New(defaults)
		g.Observe(model.Call{Arguments: pair[0]}, tools.Result{})
		expect.Equal(t, fmt.Sprint(pair), g.Observe(model.Call{Arguments: pair[1]}, tools.Result{}) != nil, same)
	}
}

func TestCapsAndLimits(t *testing.T) {
	search, tasks := model.Call{Name: "web_search"}, model.Call{Name: "delegate_task", Arguments: `{"tasks": "[{\"goal\": \"a\"}, {\"goal\": \"b\"}]"}`}
	for _, c := range []struct {
		options guard.Options
		call    model.Call
		want    string
	}{
		{guard.Options{MaxSearches: 2}, search, "call 3: stop loop_web_search_cap"},
		{guard.Options{MaxSubagents: 5}, tasks, "call 3: stop loop_subagent_cap"},
		{guard.Options{MaxSubagents: 5}, model.Call{Name: "delegate_task", Arguments: "{"}, "call 6: stop loop_subagent_cap"},
		{guard.Options{MaxSearches: 2, ToolLimits: map[string]int{"web_search": 1}}, search, "call 2: refuse tool_limit"},
		{guard.Options{ToolLimits: map[string]int{"web_search": 0}}, search, "call 1: refuse tool_limit"},
		{guard.Options{MaxSubagents: 1, ToolLimits: map[string]int{"terminal": 1}}, search, ""},
	} {
		g, got := guard.New(c.options), ""
		for n := 1; n < 10 && got == ""; n++ {
			g.Progress() // which does not lift them
			if f := g.Admit(c.call); f != nil {
				got = fmt.Sprintf("call %d: %s %s", n, f.Action, f.Rule)
			}
		}
		expect.Equal(t, fmt.Sprintf("%+v", c.options), got, c.want)
	}
}

func TestAModelThatIgnoresAToolsLimitIsStopped(t *testing.T) {
	g, actions := guard.New(guard.Options{ToolLimits: map[string]int{"web_search": 1}}), ""
	for _, calls := range []int{1, 4, 1, 1} {
		g.NextReply()
		g.Progress()
		for range calls {
			if f := g.Admit(model.Call{Name: "web_search"}); f != nil {
				actions += string(f.Action[:1])
			}
		}
	}
	expect.Equal(t, "actions", actions, "rrrrrs")
}

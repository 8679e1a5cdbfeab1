// Package guard notices a model that goes round in circles, and a session that
// has used up its budget. It only judges: the loop acts on what it finds.
package guard

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
)

// longestCycle is the length of the longest cycle of calls that is noticed as a repetition.
const longestCycle = 4

// mostRefusals is how often a model is told that a tool has reached its limit before the turn is stopped.
const mostRefusals = 2

// Counts has a number for each kind of repetition. As a threshold, zero switches that rule off.
type Counts struct{ ExactFailure, SameToolFailure, NoProgress int }

// Options are the settings under tool_loop_guardrails.
type Options struct {
	WarnAfter, StopAfter Counts
	// MaxSearches and MaxSubagents are caps that stop the turn. Zero means no cap.
	MaxSearches, MaxSubagents int
	// ToolLimits has the number of calls after which a tool is refused, by the tool's name.
	ToolLimits map[string]int
}

// Action is what a finding calls for.
type Action string

// The actions.
const (
	Warn   Action = "warn"
	Refuse Action = "refuse"
	Stop   Action = "stop"
)

// A Finding says that a call has triggered a rule.
type Finding struct {
	Rule   string
	Action Action
	Count  int
	// Text is for the model, and for the user.
	Text string
}

// A Guard watches the calls of one turn, which is all that follows one message of the user's.
type Guard struct {
	options Options
	// recent are the latest calls, oldest first, since the files last changed.
	recent []step
	// uses counts the calls of each tool, and used counts what has a cap of its own.
	uses map[string]int
	used tools.Usage
	// replies counts the model's replies that had calls.
	replies int
	// refused has the replies in which each tool was called past its limit.
	refused map[string][]int
}

// A step is a call that has run. The call and its result are kept as digests.
type step struct {
	tool         string
	call, result [sha256.Size]byte
	counts       Counts
	reply        int
}

// New returns a guard that has seen no call.
func New(options Options) *Guard {
	return &Guard{options: options, uses: map[string]int{}, refused: map[string][]int{}}
}

// Admit counts a call before it runs. If it returns a finding, the call must not run.
func (g *Guard) Admit(call model.Call) *Finding {
	g.uses[call.Name]++
	o := g.options
	if limit, limited := o.ToolLimits[call.Name]; limited && g.uses[call.Name] > limit {
		return g.refuse(call.Name, limit)
	}
	usage := tools.UsageOf(call)
	g.used.Searches += usage.Searches
	g.used.Subagents += usage.Subagents
	switch {
	case usage.Searches > 0 && o.MaxSearches > 0 && g.used.Searches > o.MaxSearches:
		return &Finding{"loop_web_search_cap", Stop, g.used.Searches, fmt.Sprintf("The limit of %d searches has been reached.", o.MaxSearches)}
	case usage.Subagents > 0 && o.MaxSubagents > 0 && g.used.Subagents > o.MaxSubagents:
		return &Finding{"loop_subagent_cap", Stop, g.used.Subagents, fmt.Sprintf("The limit of %d subagents has been reached.", o.MaxSubagents)}
	}
	return nil
}

// refuse refuses a call beyond the tool's limit, and stops a model that keeps making such calls. The calls of
// one reply count once, since the model made them before it saw any refusal.
func (g *Guard) refuse(tool string, limit int) *Finding {
	if !slices.Contains(g.refused[tool], g.replies) {
		g.refused[tool] = append(g.refused[tool], g.replies)
	}
	text := fmt.Sprintf("%s has reached its limit of %d calls.", tool, limit)
	if len(g.refused[tool]) > mostRefusals {
		return &Finding{"tool_limit", Stop, g.uses[tool], text}
	}
	return &Finding{"tool_limit", Refuse, g.uses[tool], text + " Do not call it again: finish with what you have."}
}

// Progress tells the guard that the workspace's files have changed, which clears the counts of repetitions.
func (g *Guard) Progress() { g.recent = nil }

// NextReply says that the model has seen all results so far, and has answered with further calls.
func (g *Guard) NextReply() { g.replies++ }

// Observe counts a call's result, and returns the gravest finding, if any.
func (g *Guard) Observe(call model.Call, result tools.Result) *Finding {
	now := step{tool: call.Name, reply: g.replies, call: identity(call), result: digest(result)}
	sameCall := g.latest(func(s step) bool { return s.call == now.call })
	if result.Wrote && sameCall.call != now.call { // the file may be an ignored one, which no checkpoint shows
		g.Progress()
	}
	switch {
	case result.Waiting: // waiting is no repetition, and neither are the calls that fill the wait
		for i := range g.recent {
			g.recent[i].counts.NoProgress = 0
		}
	case result.Failed:
		now.counts = g.failures(now, sameCall)
	case sameCall.result == now.result:
		now.counts.NoProgress = sameCall.counts.NoProgress + 1
	default:
		now.counts.NoProgress = 1
	}
	g.recent = append(g.recent[max(0, len(g.recent)-longestCycle+1):], now)
	if finding := now.judge(g.options.StopAfter, Stop); finding != nil {
		return finding
	}
	return now.judge(g.options.WarnAfter, Warn)
}

func (g *Guard) failures(now, sameCall step) Counts {
	sameTool := g.latest(func(s step) bool { return s.tool == now.tool })
	counts := Counts{ExactFailure: sameCall.counts.ExactFailure + 1, SameToolFailure: sameTool.counts.SameToolFailure + 1}
	// The calls of one reply count once, since the model has seen none of them fail.
	if sameTool.reply == now.reply {
		counts.SameToolFailure = max(sameTool.counts.SameToolFailure, 1)
	}
	// A different error after a new, successful call is progress: one package was installed, and now the next is
	// missing.
	if last := g.latest(func(step) bool { return true }); sameCall.result != now.result && last.counts.NoProgress == 1 && last.tool == now.tool {
		counts.ExactFailure = 1
	}
	return counts
}

func (g *Guard) latest(matches func(step) bool) step {
	for _, s := range slices.Backward(g.recent) {
		if matches(s) {
			return s
		}
	}
	return step{}
}

func (s step) judge(thresholds Counts, action Action) *Finding {
	for _, r := range []struct {
		name             string
		count, threshold int
		fact, advice     string
	}{
		{"exact_failure", s.counts.ExactFailure, thresholds.ExactFailure,
			"The same %s call has failed %d times", "Read the error, and change something before you try it again."},
		{"same_tool_failure", s.counts.SameToolFailure, thresholds.SameToolFailure,
			"%s has failed %d times in a row", "Find the cause, or take another way."},
		{"idempotent_no_progress", s.counts.NoProgress, thresholds.NoProgress,
			"The same %s call has given the same result %d times", "Use the result that you have, or do something else."},
	} {
		if r.threshold > 0 && r.count >= r.threshold {
			text := fmt.Sprintf(r.fact, s.tool, r.count) + ", with no change to the files."
			if action == Warn {
				text += " " + r.advice
			}
			return &Finding{r.name, action, r.count, text}
		}
	}
	return nil
}

// identity is the same for calls that differ only in the order of their keys, or in spacing.
func identity(call model.Call) [sha256.Size]byte {
	var value any
	decoder := json.NewDecoder(strings.NewReader(call.Arguments))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		value = call.Arguments
	}
	canonical, _ := json.Marshal([]any{call.Name, value}) // it has just been decoded
	return sha256.Sum256(canonical)
}

// digest tells results apart by their text and their pictures.
func digest(result tools.Result) [sha256.Size]byte {
	content := []byte(result.Text)
	for _, image := range result.Images {
		content = append(content, image.ID...)
	}
	return sha256.Sum256(content)
}

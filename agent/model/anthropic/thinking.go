package anthropic

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

// A release is a Claude model's version as a number: 406 for 4.6.
type release int

const (
	unknown release = 0

	firstThinking     release = 307
	firstAdaptive     release = 406
	firstExtraHigh    release = 407
	firstAlwaysThinks release = 501
)

// releaseOf reads names such as claude-3-7-sonnet-20250219, claude-opus-4-6
// and anthropic/claude-sonnet-4.5.
func releaseOf(name string) release {
	_, name, ok := strings.Cut(strings.ToLower(name), "claude")
	if !ok {
		return unknown
	}
	// These lines have always thought, whatever their number.
	if strings.Contains(name, "fable") || strings.Contains(name, "mythos") {
		return firstAlwaysThinks
	}
	var version []release
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-.@[", r) }) {
		if n, err := strconv.Atoi(word); err == nil && n < 100 {
			version = append(version, release(n))
		}
	}
	version = append(version, 0, 0)
	return version[0]*100 + version[1]
}

// addThinking puts the reasoning effort in the form that the model takes, and
// reports whether that is a budget.
func (m *messages) addThinking(f object, history []model.Message, limit int) bool {
	switch effort := m.client.ReasoningEffort; {
	case m.unbound.Load():
		f["thinking"] = object{"type": "adaptive", "display": "summarized",
			"block_binding": object{"prefix_mismatch_behavior": "drop_block"}}
		m.addEffort(f)
	case effort == "" && m.release < firstAlwaysThinks, m.release != unknown && m.release < firstThinking:
	case effort == "none" && m.release < firstAlwaysThinks:
		f["thinking"] = object{"type": "disabled"}
	case m.release >= firstAdaptive:
		// A summary streams, where hidden thinking would be a long silence.
		f["thinking"] = object{"type": "adaptive", "display": "summarized"}
		m.addEffort(f)
	case m.budget(limit) >= leastBudget && m.beganTurn(history):
		f["thinking"] = object{"type": "enabled", "budget_tokens": m.budget(limit)}
		return true
	}
	return false
}

func (m *messages) addEffort(f object) {
	effort := m.client.ReasoningEffort
	switch {
	case effort == "":
		return
	case effort == "none", effort == "minimal":
		effort = "low"
	case effort == "xhigh" && m.release < firstExtraHigh:
		effort = "max"
	}
	f["output_config"] = object{"effort": effort}
}

const leastBudget = 1024

var budgets = map[string]int{"minimal": leastBudget, "low": 4000, "medium": 8000, "high": 16000, "xhigh": 24000, "max": 48000}

// budget leaves a quarter of the output for the answer.
func (m *messages) budget(limit int) int {
	return min(budgets[m.client.ReasoningEffort], limit*3/4)
}

// beganTurn reports whether the current run of tool calls, if there is one,
// began with this model's thinking. If not, a budget is refused until it ends.
func (m *messages) beganTurn(history []model.Message) bool {
	began := true
	for _, msg := range slices.Backward(history) {
		if msg.Role == model.User {
			break
		}
		if msg.Role == model.Assistant {
			began = m.client.Wrote(msg)
		}
	}
	return began
}

// bindingBeta lets a request have thinking dropped that no longer fits the
// prompt before it, as after a change to the system prompt or the tools.
const bindingBeta = "thinking-binding-controls-2026-08-01"

func isBindingError(err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && strings.Contains(failure.Message, wire.BoundElsewhere)
}

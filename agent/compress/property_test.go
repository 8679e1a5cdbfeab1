package compress

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/anthropic"
	"github.com/berth/berth/agent/model/chat"
	"github.com/berth/berth/agent/model/responses"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

var histories = flag.Uint64("histories", 40, "how many random histories to compress")

// The server refuses a request that is over its window, and one that parts a call from its result.
func TestAnyHistoryGivesARequestThatIsAccepted(t *testing.T) {
	for seed := range *histories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed)
			for range 30 {
				h.talk()
				h.prepare()
				h.ask()
			}
		})
	}
}

// history is a conversation in which everything is left to chance.
type history struct {
	*rig
	dice   *rand.Rand
	window int
	// current is the place among the formats of the model that answers.
	formats []model.Model
	current int
	// next is the server's next reply.
	next atomic.Pointer[scripted.Reply]
	// said has the user's messages, of which about one in talkative is large.
	said      []model.Message
	talkative int
}

func oneOf[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func newHistory(t *testing.T, seed uint64) *history {
	dice := rand.New(rand.NewPCG(seed, 0))
	window := 4000 + dice.IntN(oneOf(dice, 1, 4000, 12_000, 70_000))
	h := &history{dice: dice, window: window, talkative: oneOf(dice, 1, 5, 1000, 1000), rig: newRig(t, window, Options{
		Enabled: true, Threshold: dice.Float64(), ThresholdTokens: oneOf(dice, 0, 0, 0, 1, window/2),
		TailShare: oneOf(dice, 0, 0.2, dice.Float64(), 1), First: oneOf(dice, 0, 1, 3, dice.IntN(40)), Last: oneOf(dice, 0, 1, 20, dice.IntN(200)),
	})}
	h.said = slices.Clone(h.Messages())
	h.target.Window.Output = oneOf(dice, 0, 0, window/4)
	h.target.Records = func() string { return h.text(4) }
	h.target.Summariser.Window.Tokens = oneOf(dice, 0, 600, 4000, window)
	h.refuse = overflowPast(oneOf(dice, 3000, window, 1<<20), 1, dice.IntN(2) == 0)

	server := scripted.New(func(scripted.Request) scripted.Reply { return *h.next.Load() })
	server.Window, server.Forget = window, true
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	e := model.Endpoint{Model: "claude-sonnet-4-5", BaseURL: listener.URL + "/v1", ReasoningEffort: oneOf(dice, "", "low")}
	h.formats = []model.Model{chat.New(e), anthropic.New(e), responses.New(e)}
	return h
}

// text is mostly short, and once in so many times up to twice the window.
func (h *history) text(rarity int) string {
	unit := oneOf(h.dice, "plain words ", "plain words ", "if a < b && c {\n\t\"q\\\"}\n", "日本語の文章", "Привет 🙂 ", "\x00\x1b[0m\r", " ")
	size := h.dice.IntN(oneOf(h.dice, 100, 100, h.window/4))
	if h.dice.IntN(rarity) == 0 {
		size = h.dice.IntN(oneOf(h.dice, 2, 8) * h.window)
	}
	return strings.Repeat(unit, size/len(unit))
}

// talk lets the user speak, as is needed after an answer in words.
func (h *history) talk() {
	if h.Messages()[len(h.Messages())-1].Role != model.Assistant && h.dice.IntN(6) > 0 {
		return
	}
	for range oneOf(h.dice, 1, 1, 1, 3, 60/min(h.talkative, 30)) {
		m := model.Message{Role: model.User, Text: fmt.Sprint("rule ", len(h.said))}
		if h.dice.IntN(h.talkative*3) == 0 {
			m.Text += h.text(10)
		}
		if h.dice.IntN(5) == 0 {
			m.Origin = model.FromBerth
		} else {
			h.said = append(h.said, m)
		}
		h.Add(m)
	}
}

// prepare now and then turns to another model, and fits the conversation.
func (h *history) prepare() {
	if h.dice.IntN(5) == 0 {
		h.current, h.target.Window = h.dice.IntN(len(h.formats)), new(*h.target.Window)
	}
	h.answer = oneOf(h.dice, numbered, numbered, saying(h.text(1)), saying(""), gone)
	if h.dice.IntN(2) == 0 {
		h.target.Summariser.rest.Worked()
	}
	report := h.fit()
	if report == nil || report.State == nil {
		return
	}
	for _, m := range h.Messages() {
		if !utf8.ValidString(m.Text) {
			h.t.Fatalf("a character was cut in two in %.200q", m.Text)
		}
	}
	for _, m := range h.said {
		if sizeOf(h.said...) <= (h.unscale(h.limit())-h.fixed)/3 && !h.has(m.Text) {
			h.t.Fatalf("the user's message %.40q is lost", m.Text)
		}
	}
	var state State
	data, err := json.Marshal(report.State)
	expect.NoError(h.t, errors.Join(err, json.Unmarshal(data, &state)))
	h.Restore(state)
	expect.Equal(h.t, "the size after it was stored", h.Tokens(), report.After)
	for _, format := range h.formats {
		h.send(format, scripted.Say("Fine."))
	}
}

func (h *history) send(format model.Model, next scripted.Reply) model.Message {
	next.Plain = true
	h.next.Store(&next)
	reply, err := format.Complete(h.t.Context(), model.Request{System: words(500), Messages: h.Messages()})
	expect.NoError(h.t, err)
	return reply.Message
}

// ask adds a reply and the results of its calls.
func (h *history) ask() {
	next := scripted.Reply{Text: "So. " + h.text(20), NoUsage: h.dice.IntN(4) == 0}
	if h.Messages()[len(h.Messages())-1].Role == model.User || h.dice.IntN(2) == 0 {
		next.Reasoning = "Hm. " + h.text(10)
	}
	for range oneOf(h.dice, 0, 1, 1, 1, 1, 1, 3, h.dice.IntN(30)) {
		h.steps++
		arguments, _ := json.Marshal(map[string]any{"command": oneOf[any](h.dice, h.text(20), []string{h.text(20)})})
		next.Calls = append(next.Calls, scripted.Call{ID: fmt.Sprint("c", h.steps), Name: "terminal", Arguments: string(arguments)})
	}
	reply := h.send(h.formats[h.current], next)
	h.Add(reply)
	for _, call := range reply.Calls {
		h.Add(model.Message{Role: model.ToolResult, CallID: call.ID, Text: h.text(10), Failed: h.dice.IntN(5) == 0})
	}
}

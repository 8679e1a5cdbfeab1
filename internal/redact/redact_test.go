package redact

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/secret"
)

const knownValue = `n0t "plain" <text>\`

func testMasker(t *testing.T) *Masker {
	t.Helper()
	return New(t.TempDir(), func() []secret.Value {
		return []secret.Value{{Name: "OPENAI_API_KEY", Text: knownValue}, {Name: "XAI_API_KEY", Text: "1234567890"}}
	})
}

func encoded(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	expect.NoError(t, err)
	return string(data)
}

func TestReasoningIsKeptWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	m := testMasker(t)
	after := func(thought string) *model.Reasoning {
		return m.Event(agent.Message{Entry: model.Message{Reasoning: &model.Reasoning{Data: []byte(encoded(t, thought))}}}).(agent.Message).Entry.Reasoning
	}
	invented := "a fixture: ghp_" + strings.Repeat("a1B2", 9)
	expect.Equal(t, "with an invented key", string(after(invented).Data), encoded(t, invented))
	expect.Equal(t, "with a known value", after("it is "+knownValue), nil)
}

func TestAllProcessesShareOneSalt(t *testing.T) {
	t.Parallel()
	home, salts := t.TempDir(), make([]string, 8)
	var all sync.WaitGroup
	for i := range salts {
		all.Go(func() { salts[i] = string(saltIn(home)) })
	}
	all.Wait()
	expect.Equal(t, "the salts", strings.Join(salts, ""), strings.Repeat(string(saltIn(home)), len(salts)))
	expect.Lacks(t, string(saltIn(t.TempDir())), salts[0])
}

func TestEventsAreMaskedOnACopy(t *testing.T) {
	t.Parallel()
	m := testMasker(t)
	events := func(text string, number any) []agent.Event {
		arguments := `{"a": [1.50, ` + encoded(t, number) + `], "b" : ` + encoded(t, "x\n"+text) + `}`
		message := model.Message{Text: text, Calls: []model.Call{{ID: "1", Arguments: arguments}, {Arguments: "{" + text}}}
		return []agent.Event{
			agent.Notice(text), agent.ModelRetry{Error: text}, agent.ToolCall{Arguments: json.RawMessage(arguments)}, agent.Checkpoint{Paths: []string{text}},
			agent.Message{Text: text, Entry: message}, agent.Compression{State: &compress.State{Summary: text, Messages: []model.Message{message}}},
		}
	}
	// The conversation is stored beside an event's JSON.
	stored := func(event agent.Event) string {
		switch e := event.(type) {
		case agent.Message:
			return encoded(t, e) + encoded(t, e.Entry)
		case agent.Compression:
			return encoded(t, e) + encoded(t, e.State)
		}
		return encoded(t, event)
	}
	want := events(m.Text(knownValue), m.Text("1234567890"))
	for i, event := range events(knownValue, 1234567890) {
		before := stored(event)
		expect.Equal(t, "masked", stored(m.Event(event)), stored(want[i]))
		expect.Equal(t, "the original", stored(event), before)
		expect.Lacks(t, stored(m.Event(event)), "plain")
	}
}

func TestOnlyTheMaskerOfAScriptCanRunIt(t *testing.T) {
	t.Parallel()
	m := testMasker(t)
	script := m.Script([]string{"true", "login 1234567890"}, true)
	expect.Lacks(t, script.Lines[1], "1234567890")
	expect.Equal(t, "the original", m.Original(script.Lines[1]), "login 1234567890")
	expect.Equal(t, "in this process", m.CanRun(script), true)
	expect.Equal(t, "in a later process", testMasker(t).CanRun(script), false)
}

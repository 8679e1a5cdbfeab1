package session

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/expect"
)

const knownValue = `n0t "plain" <text>\`

func testMasker(t *testing.T) *masker {
	t.Helper()
	settings, err := config.Load(config.Options{Environ: []string{"HOME=" + t.TempDir(), "BERTH_HOME=" + t.TempDir(), "OPENAI_API_KEY=" + knownValue, "XAI_API_KEY=1234567890"}})
	expect.NoError(t, err)
	return newMasker(settings)
}

func encoded(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	expect.NoError(t, err)
	return string(data)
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
	stored := func(event agent.Event) string {
		row, err := toRow(agent.Record{Event: event})
		expect.NoError(t, err)
		return encoded(t, event) + string(row.Message)
	}
	want := events(m.text(knownValue), m.text("1234567890"))
	for i, event := range events(knownValue, 1234567890) {
		before := stored(event)
		expect.Equal(t, "masked", stored(m.event(event)), stored(want[i]))
		expect.Equal(t, "the original", stored(event), before)
		expect.Lacks(t, stored(m.event(event)), "plain")
	}
}

func TestReasoningIsKeptWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	m := testMasker(t)
	after := func(thought string) *model.Reasoning {
		return m.event(agent.Message{Entry: model.Message{Reasoning: &model.Reasoning{Data: []byte(encoded(t, thought))}}}).(agent.Message).Entry.Reasoning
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

package page

import (
	"strings"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
)

func transcriptOf(events ...agent.Event) *transcript {
	t := &transcript{}
	for _, event := range events {
		t.add(agent.Record{Event: event})
	}
	return t
}

func TestACallHasItsOutputAndItsChange(t *testing.T) {
	long := strings.Repeat("é", outputAtOnce)
	entries := transcriptOf(
		agent.ToolCall{ID: "a", Tool: "read_file"}, agent.ToolCall{ID: "b", Tool: "terminal"},
		agent.ToolResult{ID: "a", Output: "read"}, agent.ToolResult{ID: "b", Output: long}, agent.Checkpoint{Number: 1, Reason: "work"},
		agent.Checkpoint{Number: 2, Reason: "edit"},
	).Entries
	expect.Equal(t, "the entries", len(entries), 3)
	expect.Equal(t, "the first output", entries[0].Output, "read")
	expect.Equal(t, "the first call has a change", entries[0].Checkpoint != nil, false)
	expect.Equal(t, "the second call's change", entries[1].Checkpoint.Number, 1)
	expect.Equal(t, "the event with the whole output", entries[1].Whole, 4)
	expect.Equal(t, "the user's edit", entries[2].Kind, "checkpoint")
}

func TestTheStartComesBeforeTheFirstCall(t *testing.T) {
	entries := transcriptOf(
		agent.ToolCall{ID: "a", Tool: "terminal"}, agent.Checkpoint{Reason: "start"}, agent.ToolResult{ID: "a"}, agent.Checkpoint{Number: 1, Reason: "work"},
	).Entries
	expect.Equal(t, "the checkpoints", [2]int{entries[0].Checkpoint.Number, entries[1].Checkpoint.Number}, [2]int{0, 1})
}

func TestAnEarlierPageHasTheResultsOfItsCalls(t *testing.T) {
	earlier := transcriptOf(agent.ToolCall{ID: "a", Tool: "read_file"})
	for _, event := range []agent.Event{agent.ToolCall{ID: "b"}, agent.ToolResult{ID: "b"}, agent.ToolResult{ID: "a", Output: "read"}} {
		expect.NoError(t, earlier.complete(agent.Record{Event: event}))
	}
	expect.Equal(t, "the end", earlier.complete(agent.Record{Event: agent.Notice("a")}), errEnough)
	expect.Equal(t, "the entries", len(earlier.Entries), 1)
	expect.Equal(t, "the output", earlier.Entries[0].Output, "read")
}

func TestALongConversationKeepsItsEnd(t *testing.T) {
	events := make([]agent.Event, entriesAtOnce+5)
	for i := range events {
		events[i] = agent.Notice("a")
	}
	long := transcriptOf(events...)
	expect.Equal(t, "there are earlier entries", long.Earlier, true)
	expect.Equal(t, "the first entry", long.Entries[0].Number, 6)
}

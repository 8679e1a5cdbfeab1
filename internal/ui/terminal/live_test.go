package terminal

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/session"
)

// shown returns what a run with these events prints to a file.
func shown(t *testing.T, compact bool, events ...agent.Event) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	expect.NoError(t, err)
	defer file.Close()
	progress := newProgress(newScreen(file))
	progress.SetCompact(compact)
	live := NewLive(progress)
	for _, event := range events {
		live.Show(agent.Record{Session: "quiet-otter", Event: event})
	}
	progress.Stop()
	text, err := os.ReadFile(file.Name())
	expect.NoError(t, err)
	return string(text)
}

func TestARunHasALineForEachCall(t *testing.T) {
	events := []agent.Event{
		agent.Text("Let me\x1b look"),
		agent.ToolCall{ID: "1", Tool: "terminal", Arguments: []byte(`{"command": "ls"}`)}, agent.ToolResult{ID: "1"},
		agent.ToolCall{ID: "2", Tool: "read_file", Arguments: []byte(`{"path": "a"}`)}, agent.ToolResult{ID: "2", Failed: true, Cause: "no such file"},
	}
	expect.Equal(t, "in full", shown(t, false, events...), "Let me<U+001B> look\n› terminal ls\n› read_file a\n")
	expect.Equal(t, "compact", shown(t, true, events...), "Let me<U+001B> look\n✗ read_file a  no such file\n")
}

func TestOnlyAWordAloneAllowsARequest(t *testing.T) {
	for line, want := range map[string]session.Answer{
		" Y ":             {Allow: true, Scope: session.Once},
		"always":          {Allow: true, Scope: session.Always},
		"no, use the API": {Message: "use the API"},
	} {
		answer, ok := parseAnswer(line)
		expect.Equal(t, line, ok && answer == want, true)
	}
	_, ok := parseAnswer("a different way, please")
	expect.Equal(t, "a sentence is an answer", ok, false)
}

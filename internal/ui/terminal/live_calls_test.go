package terminal

import (
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
)

func TestEachResultFindsItsCallAmongThoseSideBySide(t *testing.T) {
	got := shown(t, true,
		agent.ToolCall{ID: "1", Tool: "read_file", Arguments: []byte(`{"path": "a"}`)},
		agent.ToolCall{ID: "2", Tool: "read_file", Arguments: []byte(`{"path": "b"}`)},
		agent.ToolResult{ID: "1", Failed: true, Cause: "no a"}, agent.ToolResult{ID: "2", Failed: true, Cause: "no b"},
	)
	expect.Equal(t, "the lines", got, "✗ read_file a  no a\n✗ read_file b  no b\n")
}

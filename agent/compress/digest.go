package compress

import (
	"fmt"
	"strings"

	"github.com/berth/berth/agent/model"
)

const digestHeading = "Later steps, listed without a summariser:"

// digest adds a line for each step to an earlier summary, and needs no model.
// What does not fit is taken from the middle, so the newest steps stay.
func digest(earlier string, news []model.Message, tokens int) string {
	var text strings.Builder
	text.WriteString(earlier)
	if !strings.Contains(earlier, digestHeading) {
		text.WriteString("\n\n" + digestHeading)
	}
	calls := map[string]model.Call{}
	for _, m := range news {
		for _, call := range m.Calls {
			calls[call.ID] = call
		}
		switch call := calls[m.CallID]; {
		case m.Role == model.Assistant && m.Text != "":
			fmt.Fprintf(&text, "\n- You said: %s", oneLine(beginning(m.Text, 60)))
		case m.Role == model.ToolResult:
			fmt.Fprintf(&text, "\n- %s %s => %s", call.Name, oneLine(beginning(call.Arguments, 40)), oneLine(ending(m.Text, 25)))
		}
	}
	return clip(strings.TrimSpace(text.String()), tokens)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

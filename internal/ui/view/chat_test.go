package view

import (
	"strings"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/ui/display"
)

func TestOnlyAFailedCommandLeavesItsLastLines(t *testing.T) {
	lines := func(result agent.ToolResult) (texts []string) {
		for _, row := range FailedOutput(result, 80) {
			texts = append(texts, strings.TrimPrefix(row[0].Text, "  │ "))
		}
		return texts
	}
	failed := agent.ToolResult{Tool: "terminal", Failed: true, Cause: "[exit code 1]"}
	failed.Output = strings.Repeat("early\n", 9) + "a\u202e\nb\n[exit code 1]\n\n[Berth] Warning: again"
	expect.Equal(t, "a long output", strings.Join(lines(failed), " "), "... "+strings.Repeat("early ", 8)+"a<U+202E> b")
	failed.Output = failed.Cause
	expect.Equal(t, "lines of a silent command", len(lines(failed)), 0)
	expect.Equal(t, "lines of a success", len(lines(agent.ToolResult{Tool: "terminal", Output: "a\n[exit code 0]"})), 0)
}

func TestTheFooterFitsANarrowWindow(t *testing.T) {
	rows := Rows{StatusLine("plan mode", strings.Repeat("status ", 9), 19), Choices([]string{"src/日本語日本語.go", "src/other.go"}, 19)}
	for _, line := range Tail("\t"+strings.Repeat("日本", 30), 20) {
		rows.addf("%s", line)
	}
	for _, row := range rows {
		var text string
		for _, span := range row {
			text += span.Text
		}
		expect.Equal(t, text+" fits", display.Width(text) < 20, true)
	}
}

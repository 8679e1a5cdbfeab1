package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// text returns rows without their styles.
func text(rows ...view.Row) string {
	var out strings.Builder
	for _, row := range rows {
		for _, span := range row {
			out.WriteString(span.Text)
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func finished(reason agent.StopReason) session.Info {
	return session.Info{
		Session: "quiet-otter", State: session.Finished, StopReason: &reason, Model: "m", Branch: new("berth/quiet-otter"),
		ChangedFiles: []session.ChangedFile{{Path: "a.go", Status: "added", Insertions: 2}}, Insertions: 2,
	}
}

func TestASummarySaysWhatToTypeNext(t *testing.T) {
	expect.Equal(t, "a completed run", text(view.Summary(finished(agent.Completed), 80)...), `
quiet-otter completed
 A a.go | +2 -0
 1 file changed, +2 -0, on berth/quiet-otter
next: berth diff quiet-otter
      berth merge quiet-otter
`)
	expect.Contains(t, text(view.Summary(finished(agent.MaxTurns), 80)...), "stopped at its limit of turns", "berth run -r quiet-otter")
	expect.Equal(t, "a crashed run", text(view.Summary(session.Info{State: session.Crashed}, 80)...), "")
}

func TestNoTextFromASessionCanActOnATerminal(t *testing.T) {
	const active = "a\x1b]52;c;x\a\u202eb"
	info := finished(agent.Budget)
	info.Title, info.Answer, info.Checkout, info.StopDetail = active, active, active, new("max_turns")
	info.ChangedFiles[0].Path = active
	info.Denied = []session.Denial{{Command: active, Reason: active}}
	info.Notices, info.Unheard, info.Conflicts = []string{active}, []string{active}, []string{active}
	rows := slices.Concat(view.Summary(info, 80), view.Session(info, 80), view.SessionTable([]session.Info{info}, true, 80),
		view.Request(session.Request{Command: active, Reason: active}, 80), view.Patch("+"+active, 0, 80), view.Error(hint.Errorf(active).Hint(active)))
	for _, event := range []agent.Event{
		agent.Message{Text: active}, agent.Told{Text: active}, agent.ToolCall{Tool: active}, agent.ToolResult{Output: active}, agent.Notice(active),
		agent.Verify{Command: active, Output: active}, agent.ChildStarted{Title: active}, agent.Checkpoint{Paths: []string{active}},
	} {
		rows = append(rows, view.LogEntry(agent.Record{Event: event}, 80)...)
	}
	expect.Contains(t, text(rows...), "<U+001B>")
	expect.Lacks(t, text(rows...), "\x1b", "\a", "\u202e")
}

func TestEachHintHasALine(t *testing.T) {
	err := fmt.Errorf("cannot start: %w", hint.Errorf("no git").Hint("install git"))
	expect.Equal(t, "the error", text(view.Error(err)...), "berth: cannot start: no git\nhint: install git\n")
}

func TestTheTreeKeepsEachChildBelowItsParent(t *testing.T) {
	var tree view.Tree
	for _, started := range [][2]string{{"top", "a"}, {"top", "b"}, {"a", "a1"}} {
		tree.Update(agent.Record{Session: started[0], Event: agent.ChildStarted{Child: started[1], Title: "t"}})
	}
	tree.Update(agent.Record{Session: "top", Event: agent.ChildFinished{Child: "b"}})
	expect.Equal(t, "an event of the top session is the tree's", tree.Update(agent.Record{Session: "top", Event: agent.Notice("n")}), false)
	var lines []string
	for _, activity := range tree.Activities() {
		lines = append(lines, fmt.Sprint(activity.Depth, " ", activity.Text))
	}
	expect.Equal(t, "the tree", strings.Join(lines, "; "), "0 a  t  starting; 1 a1  t  starting")
}

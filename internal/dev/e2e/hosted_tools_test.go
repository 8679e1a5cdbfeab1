package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// These tests have the real agents use their own tools. Each task begins with a slash, as the agents' own commands do.

func TestClaudeCodesOwnToolsWorkInTheWorkspaceAndInTheForeground(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	const subtask = "a subagent's task"
	model := w.withAgents(func(r scripted.Request) scripted.Reply {
		if strings.Contains(userText(r), subtask) {
			return scripted.Steps(scripted.Use("Bash", args{"command": "touch c"}), scripted.Say("The subagent is done."))(r)
		}
		return scripted.Steps(
			scripted.Use("Write", args{"file_path": "b", "content": "2\n"}),
			scripted.Use("Agent", args{"description": "apart", "prompt": subtask, "isolation": "worktree"}),
			scripted.Use("Agent", args{"description": "in place", "prompt": subtask}),
			scripted.Say("Done."))(r)
	})
	run := w.berth("run", "--json", "--agent", "claude", "--model", "claude-opus-4-6", "/logout is broken").want(0)
	expect.Equal(t, "the work", run.info().changes(), "added b, added c")
	expect.Contains(t, w.berth("log", "last").want(0).stdout, "› edit b\n", "The subagent is done.")
	expect.Lacks(t, string(model.Requests()[0].Body), `"run_in_background":`, `"name":"ScheduleWakeup"`)
	w.wantCounted(run.info(), model)
}

func TestOpencodesOwnToolsAreShownWithTheirFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.withAgents(scripted.Steps(
		scripted.Use("read", args{"filePath": "a"}),
		scripted.Use("edit", args{"filePath": "a", "oldString": "1", "newString": "2"}),
		scripted.Say("Done.")))
	s := w.berth("run", "--json", "--agent", "opencode", "/etc/hosts is not read").want(0).info()
	expect.Equal(t, "the work", s.changes(), "modified a")
	expect.Contains(t, w.berth("log", "last").want(0).stdout, "› read a\n", "› edit a\n")
}

func TestCodexWorksWithAModelThatItKnows(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.withAgents(followOrders)
	s := w.berth("run", "--json", "--agent", "codex", "--model", "gpt-5.5", "/logout is broken. "+do("touch b")).want(0).info()
	expect.Equal(t, "the work", s.changes(), "added b")
	expect.Contains(t, string(lastRequest(model).Body), `"type":"tool_search"`)
	w.wantCounted(s, model)
}

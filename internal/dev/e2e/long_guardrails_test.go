package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
)

// cycle makes the calls over and over, after the work that wantStop looks for.
func cycle(calls ...scripted.Reply) scripted.Script {
	return inTurn(thenDone([]scripted.Reply{keep}, slices.Repeat(calls, 12))...)
}

// findings returns what the guardrails did, as "warn exact_failure 2".
func (w *world) findings() (list []string) {
	w.Helper()
	for _, e := range w.events("guardrail") {
		list = append(list, fmt.Sprint(e.Action, " ", e.Rule, " ", e.Count))
	}
	return list
}

func TestEachKindOfLoopIsWarnedAndThenStopped(t *testing.T) {
	t.Parallel()
	written := func(arguments string) scripted.Reply {
		return scripted.Reply{Calls: []scripted.Call{{Name: "terminal", Arguments: arguments}}}
	}
	read := scripted.Use("read_file", args{"path": "a"})
	for name, c := range map[string]struct {
		calls      []scripted.Reply
		rule       string
		warn, stop int
		// ran counts the calls of the loop.
		ran int
	}{
		"one failing call":        {terminals("exit 1"), "exact_failure", 2, 5, 5},
		"keys in another order":   {[]scripted.Reply{written(`{"command":"exit 1","timeout":99}`), written(`{"timeout": 99, "command": "exit 1"}`)}, "exact_failure", 2, 5, 5},
		"an unknown tool":         {[]scripted.Reply{scripted.Use("shell", nil)}, "exact_failure", 2, 5, 5},
		"one failing tool":        {terminals("exit 1", "exit 2", "exit 3", "exit 4", "exit 5"), "same_tool_failure", 3, 8, 8},
		"one result":              {[]scripted.Reply{read}, "idempotent_no_progress", 2, 5, 5},
		"a write of the same":     {[]scripted.Reply{scripted.Use("write_file", args{"path": "a", "content": "1\n"})}, "idempotent_no_progress", 2, 5, 5},
		"a cycle of two":          {append(terminals("exit 1"), read), "exact_failure", 2, 5, 9},
		"a cycle of four":         {append(terminals("ls", "pwd", "cat a"), read), "idempotent_no_progress", 2, 5, 17},
		"a cycle within one step": {[]scripted.Reply{together(terminals("ls", "pwd", "cat a")...)}, "idempotent_no_progress", 2, 5, 15},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			model := w.serve(cycle(c.calls...))
			run := w.berth("run", "--json", "the task")
			expect.Equal(t, "summary", w.wantStop(run, "guardrail "+c.rule).Answer, lastWord)
			w.wantNoRefusals(model)
			findings, results := w.findings(), toolResults(model)
			expect.Equal(t, "the first finding", findings[0], fmt.Sprint("warn ", c.rule, " ", c.warn))
			expect.Equal(t, "the last finding", findings[len(findings)-1], fmt.Sprint("stop ", c.rule, " ", c.stop))
			expect.Equal(t, "calls", len(results)-1, c.ran)
			expect.Equal(t, "warnings to the model", strings.Count(strings.Join(results, ""), "[Berth] Warning"), len(findings)-1)
			expect.Contains(t, userText(lastRequest(model)), fmt.Sprint(c.stop, " times"))
			expect.Contains(t, w.read(w.berthHome+"/logs/agent.log"), "rule="+c.rule+" action=stop")
		})
	}
}

func TestAStopInTheMiddleOfAStepAnswersEveryCall(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		model := w.serve(inTurn(keep, together(append(slices.Repeat(terminals("exit 1"), 5), terminal("touch never"))...), terminal("exit 1"), scripted.Say("done")))
		expect.Equal(w, "changes", w.wantStop(w.berth("run", "--json", "the task"), "guardrail exact_failure").changes(), "added kept")
		expect.Contains(w, toolResults(model)[6], "Not run")
		w.berth("run", "-c", "try once more").want(0)
		w.wantNoRefusals(model)
		expect.Lacks(w, toolResults(model)[7], "Warning")
	})
}

func TestHonestWorkMeetsNoGuardrail(t *testing.T) {
	t.Parallel()
	var edits []scripted.Reply
	for n := range 10 {
		edits = append(edits, scripted.Use("write_file", args{"path": "a", "content": fmt.Sprint("attempt ", n)}), terminal("echo FAIL; exit 1"))
	}
	job := []scripted.Reply{scripted.Use("terminal", args{"command": "sleep 600", "background": true})}
	poll := scripted.Use("process", args{"action": "poll", "session_id": "proc_1"})
	for name, calls := range map[string][]scripted.Reply{
		"edit and retest":                  edits,
		"a call that changes files":        slices.Repeat(terminals("echo more >> a"), 10),
		"a failing call that changes them": slices.Repeat(terminals("echo more >> a; exit 1"), 10),
		"polling a live process":           slices.Concat(job, slices.Repeat([]scripted.Reply{poll}, 10)),
		"polling with pauses":              slices.Concat(job, slices.Repeat([]scripted.Reply{terminal("sleep 0"), poll}, 10)),
	} {
		for _, flag := range []string{"--worktree", withoutWorktree} {
			t.Run(name+" "+flag, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, "a", "1\n")
				_, results := w.play(calls, flag)
				expect.Equal(t, "findings", strings.Join(w.findings(), ", "), "")
				expect.Lacks(t, strings.Join(results, "\n"), "Warning", "Error")
			})
		}
	}
}

func TestARemoteProjectsFilesCountAsProgress(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onOwnSSH(lab.SSHOptions{})
	w.asAccount("git init -q project")
	edits := slices.Repeat(terminals("echo more >> a", "exit 1"), 8)
	w.serve(inTurn(append(edits, terminal("exit 2"))...))
	session := w.berth("run", "--json", withoutWorktree, "--set=terminal.cwd=~/project", "--max-turns=30", "the task").want(3).info()
	expect.Equal(t, "stop reason", *session.StopReason, "guardrail")
	expect.Equal(t, "edits", w.asAccount("grep -c more project/a"), "8")
	expect.Equal(t, "turns of the loop alone", session.Turns-len(edits) <= 6, true)
}

func TestPollingAProcessThatHasEndedIsALoop(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(inTurn(keep, scripted.Use("terminal", args{"command": "true", "background": true}), scripted.Use("process", args{"action": "wait", "session_id": "proc_1"})))
	w.wantStop(w.berth("run", "--json", "--max-turns", "20", "the task"), "guardrail idempotent_no_progress")
}

func TestHonestWorkThatNoCheckpointShowsIsNotStopped(t *testing.T) {
	t.Parallel()
	probes := scripted.Reply{}
	calls := []scripted.Reply{scripted.Use("terminal", args{"command": "sleep 600", "background": true})}
	for i := range 9 {
		probes.Calls = append(probes.Calls, scripted.Use("read_file", args{"path": fmt.Sprint("absent", i)}).Calls...)
		calls = append(calls, terminal("sleep 0.01; test -f done"))
	}
	for i := range 6 {
		calls = append(calls, scripted.Use("write_file", args{"path": "ignored", "content": fmt.Sprint(i)}), terminal("false"))
	}
	w := newWorld(t, ".gitignore", "ignored\n")
	w.play(append(calls, probes))
	expect.Equal(t, "findings", strings.Join(w.findings(), ", "), "")
}

func TestAToolIsRefusedPastItsLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.settings("tool_loop_guardrails:\n  tool_limits: {terminal: 2}\n")
	session, results := w.play(append(terminals("touch one", "touch two", "touch three"), scripted.Use("read_file", args{"path": "a"})))
	expect.Equal(t, "changes", session.changes(), "added one, added two")
	expect.Contains(t, results[2], "limit of 2 calls", "finish with what you have")
	expect.Lacks(t, results[3], "limit")
	expect.Equal(t, "findings", strings.Join(w.findings(), ", "), "refuse tool_limit 3")

	w.serve(cycle(terminal("ls")))
	w.wantStop(w.berth("run", "--json", "the task"), "guardrail tool_limit")
}

func TestTheSwitchesOfTheGuardrails(t *testing.T) {
	t.Parallel()
	const unstoppable = "non_interactive_hard_stop_enabled: false"
	for _, c := range []struct {
		settings, findings string
		code               int
	}{
		{"warnings_enabled: false", "stop exact_failure 5", 3},
		{"warn_after: {exact_failure: 5, same_tool_failure: 9}, " + unstoppable, "warn exact_failure 5, warn exact_failure 6", 0},
		{"warnings_enabled: false, " + unstoppable, "", 0},
		{"hard_stop_enabled: true, hard_stop_after: {exact_failure: 3}, " + unstoppable, "warn exact_failure 2, stop exact_failure 3", 3},
	} {
		w := newWorld(t, "a", "1\n")
		w.settings("tool_loop_guardrails: {%s}", c.settings)
		w.serve(inTurn(thenDone(slices.Repeat(terminals("exit 1"), 6))...))
		w.berth("run", "the task").want(c.code)
		expect.Equal(t, c.settings, strings.Join(w.findings(), ", "), c.findings)
	}
}

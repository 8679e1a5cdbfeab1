package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestSloppyParallelCallsEachRunOnce(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		calls := scripted.Reply{Sloppy: true, Calls: []scripted.Call{
			{Name: "terminal", Arguments: `{"command": "echo one >> ran"}`},
			{Name: "terminal", Arguments: `{"command": "echo two >> ran"}`, ID: "same"},
			{Name: "terminal", Arguments: `{"command": "echo three >> ran"}`, ID: "same"},
			{Name: "todo"},
		}}
		session, results := w.play([]scripted.Reply{calls})
		expect.Equal(w, "what ran", w.git("show", *session.Branch+":ran"), "one\ntwo\nthree")
		expect.Equal(w, "results", len(results), 4)
	})
}

func TestBadCallsAreNotRun(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		call := func(name, arguments string) scripted.Reply {
			return scripted.Reply{Calls: []scripted.Call{{Name: name, Arguments: arguments}}}
		}
		cut := call("terminal", `{"command": "touch cut`)
		cut.Truncated = true
		session, results := w.play([]scripted.Reply{
			cut, call("terminal", "touch bare"), call("shell", `{"command": "touch unknown"}`), call("write_file", `{"path": "greeting.txt"}`),
		})
		expect.Equal(w, "changes", session.changes(), "")
		expect.Contains(w, results[0], "was not run", "not valid JSON")
		expect.Contains(w, results[1], "was not run", "not valid JSON")
		expect.Contains(w, results[2], `unknown tool "shell"`, "terminal, process")
		expect.Contains(w, results[3], `"content" is required`)
	})
}

func TestAToolThatWasNotOfferedIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serve(scripted.Steps(terminal("touch b"), scripted.Say("done")))
	session := w.berth("run", "--json", "-t", "file", "the task").want(0).info()
	expect.Equal(t, "tools", strings.Join(model.Requests()[0].Tools, " "), "read_file write_file patch search_files")
	expect.Equal(t, "changes", session.changes(), "")
	expect.Contains(t, toolResults(model)[0], "unknown tool")
}

func TestAFailedAttemptIsNeverAFinishedTurn(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]scripted.Reply{
		"an error in the stream": {Text: "half", Error: "overloaded"},
		"an early end":           {Text: "half", Cut: true},
		"an HTML page":           {Raw: "<html><title>Bad gateway</title></html>"},
		"an empty answer":        {},
		"only keep-alives":       {Stall: true},
		"a refused key":          {Status: http.StatusUnauthorized, Text: "no"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.serve(scripted.Steps(terminal("echo 2 > a"), reply))
			run := w.berth("run", "--json", "--set", "agent.api_max_retries=0", "--set", "providers.custom.request_timeout_seconds=3", "the task").want(1)
			session := run.info()
			expect.Equal(t, "stop reason", *session.StopReason, "provider_error")
			expect.Equal(t, "answer", session.Answer, "")
			expect.Equal(t, "the branch", w.git("show", *session.Branch+":a"), "2")
			expect.Contains(t, run.stderr, "berth: ", "127.0.0.1")
		})
	}
}

func TestARetryIsShownAndItsTextIsVoid(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	var attempts atomic.Int32
	w.serve(func(scripted.Request) scripted.Reply {
		if attempts.Add(1) == 1 {
			return scripted.Reply{Text: "half", Cut: true}
		}
		return scripted.Reply{Text: "whole", Plain: true, NoUsage: true}
	})
	run := w.berth("run", "the task").want(0)
	expect.Equal(t, "answer", run.stdout, "whole\n")
	expect.Contains(t, run.stderr, "attempt 1 failed")
	expect.Lacks(t, run.stderr, " 0 tokens in")
	expect.Contains(t, w.berth("log", "--json", "last").stdout, `"type":"model_retry"`)
}

func TestACallAsTextIsNudgedAndCounted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(func(request scripted.Request) scripted.Reply {
		if len(request.Messages) == 1 {
			return scripted.Reply{Text: `<tool_call>{"name": "terminal"}</tool_call>`, Cost: 1}
		}
		return scripted.Reply{Text: "done", Cost: 0.5}
	})
	run := w.berth("run", "--json", "the task").want(0)
	expect.Equal(t, "answer", run.info().Answer, "done")
	expect.Contains(t, strings.ReplaceAll(run.stdout, " ", ""), `"cost_usd":1.5`)
	expect.Contains(t, w.berth("log", "last").stdout, "a reply was discarded", "a tool call as text")
}

func TestAReplyThatWasCutOffIsContinued(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		w.serve(scripted.Steps(scripted.Reply{Text: "The first half", Truncated: true}, scripted.Say(" and the second.")))
		expect.Equal(w, "answer", w.berth("run", "the task").want(0).stdout, "The first half and the second.\n")
	})
}

func TestThePrefixStaysTheSameAcrossStepsAndTurns(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		thought := terminal("echo one > a")
		thought.Reasoning = "a thought"
		model := w.serve(scripted.Steps(thought, terminal("cat a"), scripted.Say("done"), terminal("ls"), scripted.Say("done again")))
		w.berth("run", "the task").want(0)
		w.berth("run", "-c", "more").want(0)

		var before []json.RawMessage
		for i, request := range model.Requests() {
			var body struct {
				System, Instructions, Tools json.RawMessage
				Messages, Input             []json.RawMessage
			}
			expect.NoError(w, json.Unmarshal(request.Body, &body))
			parts := append(append([]json.RawMessage{body.System, body.Instructions, body.Tools}, body.Messages...), body.Input...)
			for j, part := range before {
				if string(part) != string(parts[j]) {
					w.Errorf("request %d changed part %d:\n%s\n%s", i, j, part, parts[j])
				}
			}
			before = parts
		}
		if size := len(model.Requests()[0].Body); size > 10_000 {
			w.Errorf("the first request has %d bytes", size)
		}
	})
}

func TestReasoningStaysWithItsProvider(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	thought := terminal("true")
	thought.Reasoning = "a private thought"
	model := w.serve(scripted.Steps(thought, scripted.Say("done")))
	w.berth("run", "--set", "model.api_mode=anthropic_messages", "--set", "agent.reasoning_effort=high", "the task").want(0)
	expect.Contains(t, string(model.Requests()[1].Body), thought.Reasoning)
	for i, mode := range []string{"codex_responses", "chat_completions"} {
		w.berth("run", "-c", "--set", "model.api_mode="+mode, "more").want(0)
		expect.Lacks(t, string(model.Requests()[2+i].Body), thought.Reasoning)
	}
}

func TestAResumedSessionKeepsItsModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serve(scripted.Steps(scripted.Say("done")))
	w.berth("run", "-m", "first", "the task").want(0)
	w.berth("run", "-c", "more").want(0)
	w.berth("run", "-c", "-m", "second", "more").want(0)
	w.berth("run", "another").want(0)
	var names []string
	for _, request := range model.Requests() {
		names = append(names, request.Model)
	}
	expect.Equal(t, "models", strings.Join(names, " "), "first first second "+scripted.Model)
}

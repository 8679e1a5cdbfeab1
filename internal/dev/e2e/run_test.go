package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

var apiModes = []string{"chat_completions", "anthropic_messages", "codex_responses"}

// inEachFormat runs a test once for each wire format.
func inEachFormat(t *testing.T, test func(*world)) {
	t.Helper()
	for _, mode := range apiModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "greeting.txt", "helo\n")
			w.env = append(w.env, "BERTH_MODEL_API_MODE="+mode)
			test(w)
		})
	}
}

func TestFromTaskToMergedBranch(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		w.serve(scripted.Steps(
			scripted.Use("read_file", args{"path": "greeting.txt"}),
			scripted.Use("patch", args{"path": "greeting.txt", "old_string": "helo", "new_string": "hello"}),
			terminal("grep -x hello greeting.txt"),
			scripted.Say("Mended the spelling."),
		))
		run := w.berth("run", "fix the greeting").want(0)
		session := w.show("last")
		expect.Equal(w, "standard output", run.stdout, "Mended the spelling.\n")
		expect.Contains(w, run.stderr, "read_file greeting.txt", "terminal grep -x hello", "greeting.txt | +1 -1", "4 turns", "tokens", "berth merge "+session.Session)
		expect.Equal(w, "the checkout before the merge", w.read("greeting.txt"), "helo\n")
		expect.Contains(w, w.berth("diff", "last").want(0).stdout, "-helo\n+hello\n")

		w.berth("merge", "last").want(0)
		expect.Equal(w, "the checkout after the merge", w.read("greeting.txt"), "hello\n")
		expect.Equal(w, "status", w.git("status", "--porcelain"), "")
		expect.Contains(w, w.git("log", "-1", "--format=%an%n%B"), "Test User\nMended the spelling\n\nBerth-Session: ")
		expect.Equal(w, "state", w.show("last").State, "merged")
	})
}

func TestJSONHasEveryFieldOfTheContract(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", "b", "2\n")
	w.serve(scripted.Steps(terminal("echo x >> a; rm b; touch c"), scripted.Say("done")))
	var got map[string]any
	w.berth("run", "--json", "the task").want(0).decode(&got)

	id := got["session"].(string)
	network := "allowlist"
	if testenv.Bubblewrap() != nil {
		network = "open"
	}
	file := func(path, status string) any { return map[string]any{"path": path, "status": status} }
	for key, want := range map[string]any{
		"state": "finished", "stop_reason": "completed", "stop_detail": nil, "answer": "done",
		"backend": "local", "confined": testenv.Bubblewrap() == nil, "network": network,
		"branch": "berth/" + id, "worktree": w.berthHome + "/worktrees/" + id,
		"base": w.git("rev-parse", "HEAD"), "head": w.git("rev-parse", "berth/"+id),
		"changed_files": []any{file("a", "modified"), file("b", "deleted"), file("c", "added")},
		"review_flags":  []any{}, "turns": 2.0, "verify": nil, "denied": []any{}, "children": []any{},
	} {
		if value, present := got[key]; !present || !cmp.Equal(value, want) {
			t.Errorf("%s is %#v (present: %v), want %#v", key, value, present, want)
		}
	}
	usage := got["usage"].(map[string]any)
	if usage["input_tokens"].(float64) < 1000 || usage["output_tokens"].(float64) < 1 || usage["cached_tokens"] == nil {
		t.Errorf("usage is %v", usage)
	}
	var listed []map[string]any
	w.berth("ls", "--json").want(0).decode(&listed)
	if diff := cmp.Diff([]map[string]any{got}, listed); diff != "" {
		t.Errorf("ls differs from run:\n%s", diff)
	}
}

func TestEventsAreTheSameLiveAndStored(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(scripted.Steps(terminal("cat a"), terminal("echo 2 > a"), scripted.Say("done")))
	live := w.berth("run", "--events", "the task").want(0).stdout
	expect.Equal(t, "log --json", w.berth("log", "--json", "last").want(0).stdout, live)

	var types []string
	for line := range strings.Lines(live) {
		var event struct {
			Type, Session, Reason string
			Time                  time.Time
		}
		expect.NoError(t, json.Unmarshal([]byte(line), &event))
		if event.Session == "" || event.Time.IsZero() {
			t.Errorf("no session or time in %s", line)
		}
		if event.Reason != "start" { // checkpoint 0 is made beside the first request
			types = append(types, event.Type)
		}
	}
	expect.Equal(t, "types", strings.Join(types, " "),
		"session_started message message tool_call tool_result message tool_call tool_result checkpoint message session_finished")
	expect.Contains(t, w.berth("log", "last").want(0).stdout, "user: the task", "terminal echo 2 > a", "checkpoint 1", "finished: completed")
}

func TestMaxTurnsEndsWithASummary(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		model := w.serve(func(request scripted.Request) scripted.Reply {
			if len(request.Tools) == 0 {
				return scripted.Say("Got this far.")
			}
			return terminal("echo step >> steps")
		})
		session := w.berth("run", "--json", "--max-turns", "3", "go on for ever").want(3).info()
		expect.Equal(w, "stop reason", *session.StopReason, "max_turns")
		expect.Equal(w, "answer", session.Answer, "Got this far.")
		expect.Equal(w, "turns", session.Turns, 3)
		expect.Equal(w, "requests", len(model.Requests()), 4)
		expect.Equal(w, "the branch", w.git("show", *session.Branch+":steps"), "step\nstep\nstep")
	})
}

func TestCtrlCKeepsTheWorkAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(w *world) {
		both := terminal("echo kept > second; echo so far; touch ready; sleep 600")
		both.Calls = append(both.Calls, terminal("touch never").Calls...)
		model := w.serve(scripted.Steps(terminal("echo kept > first"), both, scripted.Say("done")))
		run := w.spawn("run", "--json", "the task")
		w.untilInSandbox("ready")
		expect.NoError(w, run.cmd.Process.Signal(os.Interrupt))
		session := run.wait().want(130).info()
		expect.Equal(w, "stop reason", *session.StopReason, "interrupted")
		expect.Equal(w, "changes", session.changes(), "added first, added ready, added second")

		w.berth("run", "-c").want(0)
		results := toolResults(model)
		expect.Contains(w, results[1], "so far", "interrupted")
		expect.Contains(w, results[2], "Not run")
	})
}

func TestCtrlCWhileTheModelIsSilent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serve(scripted.Steps(terminal("echo 2 > a"), scripted.Reply{Stall: true}))
	run := w.spawn("run", "the task")
	w.until("the second request", func() bool { return len(model.Requests()) == 2 })
	expect.NoError(t, run.cmd.Process.Signal(os.Interrupt))
	expect.Contains(t, run.wait().want(130).stderr, "was interrupted", "berth run -r ")
	expect.Equal(t, "changes", w.show("last").changes(), "modified a")
}

func TestARunningSessionCanBeWatchedButNotTaken(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	release := make(chan struct{})
	w.serve(func(request scripted.Request) scripted.Reply {
		if request.Step() == 0 {
			return terminal("echo 2 > a")
		}
		<-release
		return scripted.Say("all done")
	})
	run := w.spawn("run", "--events", "the task")
	w.until("a checkpoint", func() bool { return strings.Contains(run.stdout.String(), `"reason":"work"`) })
	follow := w.spawn("log", "-f", "last")
	session := w.show("last")
	expect.Equal(t, "state", session.State, "running")
	expect.Equal(t, "changes", session.changes(), "modified a")
	expect.Contains(t, w.berth("diff", "last").want(0).stdout, "-1\n+2\n")
	for _, command := range [][]string{{"run", "-c", "more"}, {"merge", "last"}, {"undo", "last"}, {"discard", "last"}} {
		expect.Contains(t, w.berth(command...).want(2).stderr, "is running")
	}
	close(release)
	run.wait().want(0)
	expect.Contains(t, follow.wait().want(0).stdout, "echo 2 > a", "all done", "finished: completed")
}

func TestAClosedOutputDoesNotCostTheWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(scripted.Steps(terminal("echo 2 > a"), scripted.Say("done")))
	for _, command := range []string{"run --events task", "exec 'echo 2 > a; yes'"} {
		w.sh(program + " " + command + " 2>&1 | head -c 1")
		session := w.show("last")
		expect.Equal(t, command, session.State+" "+*session.StopReason+": "+session.changes(), "finished completed: modified a")
	}
}

// untilInSandbox waits for a file in the workspace of the world's only session.
func (w *world) untilInSandbox(name string) {
	w.Helper()
	w.until(name, func() bool {
		found, _ := filepath.Glob(w.berthHome + "/sessions/*/sandbox/workspace/" + name)
		return len(found) > 0
	})
}

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// inBackground starts a session, which the end of the test stops.
func (w *world) inBackground(command string, arguments ...string) info {
	w.Helper()
	s := w.berth(append([]string{command, "--bg", "--json"}, arguments...)...).want(0).info()
	w.Cleanup(func() { _ = w.command(program, "stop", s.Session).Run() })
	return s
}

func TestABackgroundRunOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.configure("platform_toolsets.background=terminal")
	pause := w.gateway()
	model := w.serve(pause.at(1, doing("touch b", "touch c")))
	_, _, finish := w.onTerminal("run", "--bg", "the task")
	shown := finish(0) // only once nothing holds the terminal
	s := w.show("last")
	expect.Contains(t, shown, "berth attach "+s.Session)
	expect.Equal(t, "the state", s.State, "running")

	pause.await(1)
	waits := []*running{w.spawn("wait", "last"), w.spawn("attach", "last"), w.spawn("log", "-f", "last")}
	pause.open()
	expect.Equal(t, "what wait prints", waits[0].wait().want(0).stdout, "done\n")
	expect.Contains(t, waits[1].wait().want(0).stderr, "touch b", "touch c", "berth merge "+s.Session)
	expect.Contains(t, waits[2].wait().want(0).stdout, "finished: completed")
	expect.Equal(t, "tools", strings.Join(lastRequest(model).Tools, " "), "terminal process")
	w.berth("merge", "last").want(0)
}

func TestWaitEndsAsRunWouldHave(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.configure("agent.api_max_retries=0")
	w.serveCast(cast{"the": doing("touch b", "touch c")})
	for _, arguments := range [][]string{{"the task"}, {"--max-turns=1", "the task"}, {"--verify=false", "the task"}, {"unknown task"}, {"--setup=false", "the task"}} {
		front := w.berth(append([]string{"run", "--json"}, arguments...)...)
		started := w.inBackground("run", arguments...)
		expect.Equal(t, "at first", started.State == "running" && started.StopReason == nil, true)
		back := w.berth("wait", "--json", started.Session).want(front.code)
		expect.Equal(t, "the reason", *back.info().StopReason, *front.info().StopReason)
		expect.Equal(t, "an error", strings.Contains(back.stderr, "berth: "), strings.Contains(front.stderr, "berth: "))
	}
	w.berth("wait", w.inBackground("exec", "exit 7").Session).want(7)

	cmd := w.command(program, "run", "--bg", "-")
	cmd.Stdin = strings.NewReader("the task from a pipe")
	id := strings.TrimSpace(w.start(cmd).wait().want(0).stdout)
	expect.Equal(t, "the task", w.berth("wait", "--json", id).want(0).info().Title, "the task from a pipe")
}

func TestMistakesShowBeforeTheBackground(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	expect.Contains(t, w.berth("run", "--bg", "the task").want(2).stderr, "hint: ")
	w.serve(doing())
	expect.Contains(t, w.berth("run", "--bg", "--from", "nowhere", "the task").want(2).stderr, "no such commit")
	expect.Contains(t, w.berth("run", "--bg", "--backend", "docker", "the task").want(1).stderr, "Docker")
}

func TestStopKeepsTheWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(doing("touch b", w.hang()))
	id := w.inBackground("run", "the task").Session
	w.until("the command", func() bool { return len(processesWith(w.marker())) > 0 })
	s := w.berth("stop", "--json", id).want(0).info()
	expect.Equal(t, "the result", *s.StopReason+", "+s.changes(), "interrupted, added b")
	w.untilNoProcesses(w.marker())
	w.berth("wait", id).want(130)
	w.berth("stop", id).want(0)
	w.berth("run", "-r", id).want(0)
}

func TestWaitForACrash(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	run, _ := w.pausedRun(nil, nil)
	wait := w.spawn("wait", "last")
	run.kill()
	expect.Contains(t, wait.wait().want(1).stderr, "has crashed", "berth run -r ")
}

func TestACrashedSessionThatChangesAfterItsMergeIsCrashedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.crash()
	w.berth("merge", "last").want(0)
	w.berth("undo", "--to", "0", "last").want(0)
	expect.Contains(t, w.berth("ls").want(0).stdout, "crashed")
	w.serve(inTurn(scripted.Say("done")))
	w.berth("run", "-c").want(0)
	expect.Equal(t, "the state", w.show("last").State, "finished")
}

func TestAttachAnswersRequests(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.configure("approvals.unattended=queue", "delegation.subagent_auto_approve=queue")
	w.serveCast(cast{"the": calling(terminal("touch "+outside+"/a"), terminal("touch "+outside+"/b"), delegating("child")), "child": doing("touch " + outside + "/c")})
	id := w.inBackground("run", "the task").Session
	shown, keyboard, finish := w.onTerminal("attach", id)
	w.untilAsked(shown, 1)
	w.press(keyboard, ctrlC)
	expect.Contains(t, finish(130), "the session goes on")
	expect.Equal(t, "the state", w.show(id).State, "waiting")

	shown, keyboard, finish = w.onTerminal("attach", id)
	w.untilAsked(shown, 1)
	w.press(keyboard, "y\r")
	w.untilAsked(shown, 2)
	w.berth("deny", w.nextRequest().ID).want(0)
	w.untilAsked(shown, 3)
	w.press(keyboard, "y\r")
	finish(0)
	expect.Equal(t, "files outside", w.sh("ls "+outside), "a\nc")
}

func TestNotifyHearsOfWaitsAndEnds(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	heard := w.root + "/heard"
	w.configure("delegation.subagent_auto_approve=queue", "notify.command=cat >> "+heard)
	w.serveCast(cast{"the": calling(delegating("child")), "child": doing("touch b "+outside+"/c", "echo '$(touch "+outside+"/injected)' > d")})
	id := w.inBackground("run", "the task '; touch "+outside+"/injected; '").Session
	w.until("the first notice", func() bool { return w.exists(heard) && strings.HasSuffix(w.read(heard), "\n") })
	w.berth("approve", w.nextRequest().ID).want(0)
	w.berth("wait", id).want(0)
	var states []string
	for line := range strings.Lines(w.read(heard)) {
		var s info
		expect.NoError(t, json.Unmarshal([]byte(line), &s))
		states = append(states, s.Session+" "+s.State+" "+s.changes())
	}
	expect.Equal(t, "notices", strings.Join(states, "; "), id+" waiting ; "+id+" finished added b, added d")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "c")

	w.serve(scripted.Steps(scripted.Say("done")))
	expect.Contains(t, w.berth("run", "--set", "notify.command=echo broken; exit 3", "the task").want(0).stderr, "notify.command has failed (exit status 3) broken")
}

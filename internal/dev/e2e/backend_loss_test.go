package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
)

// quickBackends are docker and ssh, for tests that need no git in the sandbox.
var quickBackends = []string{"busybox", "ssh"}

// loseInMidCommand has a model's second command meet a fault. Its check waits for the session to end.
func (w *world) loseInMidCommand(fault func()) (check func()) {
	w.Helper()
	model := w.serve(scripted.Steps(append(terminals(
		"echo 2 >a",
		"echo ran >>~/count; touch ready; "+w.hang(),
		"cat a ~/count 2>/dev/null; ps ax -o args 2>/dev/null || ps; echo 3 >b",
	), scripted.Say("done"))...))
	run := w.spawn("run", "--json", "the task")
	w.untilInAnySandbox("ready")
	fault()
	return func() {
		w.Helper()
		s, told := run.wait().want(0).info(), toolResults(model)
		expect.Contains(w, told[1], "outcome of this call is unknown")
		expect.Contains(w, told[2], "2\n", "The sandbox was lost and started again")
		expect.Equal(w, "a home that has lasted, with one run of the command", strings.Count(told[2], "ran\n") == 1, !strings.Contains(told[2], "Ignored files"))
		expect.Lacks(w, told[2], "ran\nran", w.marker())
		expect.Equal(w, "the branch", w.onBranch(s, "a")+w.onBranch(s, "b"), "23")
		expect.Equal(w, "commands left running", len(processesWith(w.marker())), 0)
		if w.engine != nil {
			w.container()
		}
	}
}

func TestAContainerKilledInMidCommand(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.loseInMidCommand(func() { expect.NoError(w, w.engine.Client.ContainerKill(w.Context(), w.container().ID, "KILL")) })()
}

// With no silence before it, the sandbox cannot tell a reset from a kill.
func TestAConnectionCutInMidCommand(t *testing.T) {
	t.Parallel()
	onBackends(t, quickBackends, []string{"a", "1\n"}, func(w *world) { w.loseInMidCommand(w.throughRelay(0).Cut)() })
}

// takeDown starts a session, and takes the network away in its second command.
func (w *world) takeDown(relay *lab.Relay) *running {
	w.Helper()
	w.serve(scripted.Steps(append(terminals("echo 2 >a", "echo 3 >b; touch ready; "+w.hang(), "echo 4 >c"), scripted.Say("done"))...))
	run := w.spawn("run", "--json", "the task")
	w.untilInAnySandbox("ready")
	relay.Refuse(true)
	relay.Cut()
	return run
}

func TestANetworkThatStaysDown(t *testing.T) {
	t.Parallel()
	onBackends(t, quickBackends, []string{"a", "1\n"}, func(w *world) {
		w.set("reconnect_seconds", "3")
		relay := w.throughRelay(0)
		r := w.takeDown(relay).wait().want(1)
		expect.Contains(w, r.stderr, "terminal.reconnect_seconds", "has stopped waiting", "127.0.0.1", "\nhint: ")
		expect.Equal(w, "changes", r.info().changes(), "modified a")
		relay.Refuse(false)
		expect.Equal(w, "on resuming elsewhere", w.exec("cat a b; ls", "-c", "--backend=local").Output, "2\n3\na\nb\nready\n")
	})
}

func TestANetworkThatComesBackIsWaitedFor(t *testing.T) {
	t.Parallel()
	onBackends(t, quickBackends, []string{"a", "1\n"}, func(w *world) {
		relay := w.throughRelay(0)
		run := w.takeDown(relay)
		w.until("several attempts to connect", func() bool { return relay.Refused() > 4 })
		relay.Refuse(false)
		expect.Equal(w, "changes", run.wait().want(0).info().changes(), "modified a, added b, added c, added ready")
	})
}

func TestExecReportsALostSandbox(t *testing.T) {
	t.Parallel()
	onBackends(t, quickBackends, []string{"a", "1\n"}, func(w *world) {
		relay := w.throughRelay(0)
		run := w.spawn("exec", "echo ran >>count; echo started; "+w.hang())
		w.until("the command", func() bool { return run.stdout.String() != "" })
		relay.Cut()
		expect.Contains(w, run.wait().want(125).stderr, "sandbox was lost")
		expect.Equal(w, "what it had written", w.onBranch(w.show("last"), "count"), "ran")
	})
}

func TestAnUnreachableBackendIsNeverReplaced(t *testing.T) {
	t.Parallel()
	onBackends(t, quickBackends, []string{"a", "1\n"}, func(w *world) {
		relay := w.throughRelay(0)
		s := w.exec("echo 2 >a")
		relay.Refuse(true)
		w.set("confine", "off")
		write := "touch " + w.root + "/ran-here"
		model := w.serve(scripted.Steps(terminal(write), scripted.Say("done")))
		failed := w.berth("run", "--json", "the task").want(1)
		expect.Contains(w, failed.stderr, "127.0.0.1", "\nhint: ")
		expect.Equal(w, "the reason", *failed.info().StopReason, "sandbox_error")
		expect.Contains(w, w.berth("exec", "-r", s.Session, write).want(125).stderr, "127.0.0.1", "\nhint: ")
		expect.Equal(w, "requests to the model", len(model.Requests()), 0)
		expect.Contains(w, w.doctor(1)["backend"], "fail: ", "127.0.0.1")
		expect.Equal(w, "a command ran on this machine", w.exists("../ran-here"), false)
		expect.Equal(w, "what prune says", w.berth("prune").want(0).stdout, "removed "+failed.info().Session+" (empty)\n")
		expect.Equal(w, "the earlier one", w.show(s.Session).State, "finished")
		w.berth("merge", s.Session).want(0)
	})
}

// The container's failure shows only after the engine has answered.
func TestAModelsCallsAreNotRunWithoutTheImage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onDocker(lab.RegistryHost + "/missing") // where the shared engine has no registry
	w.serve(scripted.Steps(terminal("touch "+w.root+"/ran-here"), scripted.Say("done")))
	expect.Contains(w, w.berth("run", "the task").want(1).stderr, "/missing", "\nhint: ")
	expect.Equal(w, "a command ran on this machine", w.exists("../ran-here"), false)
}

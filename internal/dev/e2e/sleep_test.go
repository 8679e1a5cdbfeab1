package e2e

import (
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
)

const (
	// nap is longer than any heartbeat, and than the limits that the tests set.
	nap = 45 * time.Second
	// slowStep outlasts the moment at which a test takes Berth or the network away.
	slowStep = "echo ran >>count; touch ready; sleep 10; echo late >late; echo result"
)

// An absence takes something away from a session, and returns what brings that back.
type absence func(run *running) (back func())

func (w *world) suspended(run *running) (back func()) {
	expect.NoError(w, run.cmd.Process.Signal(syscall.SIGSTOP))
	return func() { expect.NoError(w, run.cmd.Process.Signal(syscall.SIGCONT)) }
}

// cutOff has the network fall silent, and resets its connections before it comes back.
func cutOff(relay *lab.Relay) absence {
	return func(*running) func() {
		relay.Refuse(true)
		relay.Freeze()
		return func() {
			relay.Cut()
			relay.Refuse(false)
		}
	}
}

// lidClosed suspends Berth, whose connections have been reset by the time that it wakes.
func (w *world) lidClosed(relay *lab.Relay) absence {
	return func(run *running) func() {
		wake := w.suspended(run)
		return func() {
			relay.Cut()
			wake()
		}
	}
}

// A sleeper is a session in the middle of an absence.
type sleeper struct{ back, check func() }

// The sessions wait side by side, since the absence is long.
func TestSleepIsNoFailure(t *testing.T) {
	t.Parallel()
	on := func(backend string) *world {
		w := newWorld(t, "a", "1\n")
		w.on(backend)
		w.set("lifetime_seconds", "1")
		return w
	}
	var sleepers []sleeper
	for _, backend := range quickBackends {
		frozen, closed, cut, killed, streamed := on(backend), on(backend), on(backend), on(backend), on(backend)
		sleepers = append(sleepers,
			frozen.awayInMidCommand(frozen.suspended, "agent.max_seconds=40"),
			closed.awayInMidCommand(closed.lidClosed(closed.throughRelay(0))),
			cut.awayInMidCommand(cutOff(cut.throughRelay(0))),
			killed.killedInItsSleep(),
			streamed.awayInExec(streamed.lidClosed(streamed.throughRelay(0))),
		)
	}
	frozen, streamed := on("local"), on("local")
	sleepers = append(sleepers, frozen.awayInMidCommand(frozen.suspended, "agent.max_seconds=40"), streamed.awayInExec(streamed.suspended),
		on("local").asleepInMidRequest(), on("local").asleepWithAHostedAgent(), on("busybox").asleepWithNothingOwed())
	time.Sleep(nap)
	for _, s := range sleepers {
		s.back()
		s.check()
	}
}

func (w *world) awayInMidCommand(away absence, settings ...string) sleeper {
	w.Helper()
	w.configure(append(settings, "agent.gateway_timeout=40")...)
	model := w.serve(scripted.Steps(append(terminals(
		"mkdir below; cd below; export KEPT=kept; sleep 600 >/dev/null 2>&1 & echo $! >~/pid",
		"(cd ..; "+slowStep+")",
		`kill -0 "$(cat ~/pid)" && echo "${PWD##*/} $KEPT alive"`,
	), scripted.Say("done"))...))
	run := w.spawn("run", "--json", "the task")
	w.untilInAnySandbox("ready")
	return sleeper{away(run), func() {
		w.Helper()
		s, told := run.wait().want(0).info(), toolResults(model)
		expect.Contains(w, told[1], "result\n")
		expect.Contains(w, told[2], "below kept alive")
		expect.Lacks(w, strings.Join(told, ""), "lost")
		expect.Equal(w, "the branch", w.onBranch(s, "count")+" "+w.onBranch(s, "late"), "ran late")
	}}
}

// awayInExec has more output than the stream holds while nobody reads.
func (w *world) awayInExec(away absence) sleeper {
	w.Helper()
	const size = 9_000_000
	run := w.spawn("exec", slowStep+"; yes | head -c 9000000; exit 7")
	w.untilInAnySandbox("ready")
	return sleeper{away(run), func() {
		w.Helper()
		expect.Equal(w, "the output is whole", run.wait().want(7).stdout == "result\n"+strings.Repeat("y\n", size/2), true)
		expect.Equal(w, "runs", w.onBranch(w.show("last"), "count"), "ran")
	}}
}

func (w *world) killedInItsSleep() sleeper {
	w.Helper()
	w.serve(scripted.Steps(terminal(slowStep+"; "+w.hang()), scripted.Say("done")))
	run := w.spawn("run", "the task")
	w.untilInAnySandbox("ready")
	w.suspended(run)
	return sleeper{func() { run.kill() }, func() {
		w.Helper()
		expect.Equal(w, "the command still runs", len(processesWith(w.marker())) > 0, true)
		s := w.berth("run", "--json", "-c").want(0).info()
		expect.Equal(w, "the branch", w.onBranch(s, "count")+" "+w.onBranch(s, "late"), "ran late")
		w.untilNoProcesses(w.marker())
		if w.host != nil {
			w.untilNoProcesses(w.remoteRoot)
		}
	}}
}

// holdFirstRequest serves a model that keeps its first request waiting until release is called, and then goes on with the replies.
func (w *world) holdFirstRequest(first scripted.Reply, replies ...scripted.Reply) (_ *scripted.Server, arrived <-chan struct{}, release func()) {
	waiting, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	var once sync.Once
	model := w.serve(func(request scripted.Request) scripted.Reply {
		reply := scripted.Steps(replies...)(request)
		once.Do(func() {
			close(waiting)
			<-released
			reply = first
		})
		return reply
	})
	w.Cleanup(release)
	return model, waiting, release
}

func (w *world) asleepInMidRequest() sleeper {
	w.Helper()
	w.configure("agent.api_max_retries=0")
	_, arrived, release := w.holdFirstRequest(scripted.Reply{Text: "Half", Cut: true}, terminal("echo 2 >a"), scripted.Say("done"))
	run := w.spawn("run", "--json", "the task")
	<-arrived
	wake := w.suspended(run)
	return sleeper{func() { release(); wake() }, func() {
		w.Helper()
		expect.Equal(w, "changes", run.wait().want(0).info().changes(), "modified a")
	}}
}

func (w *world) asleepWithAHostedAgent() sleeper {
	w.Helper()
	w.withPuppet(scripted.Steps(terminal(slowStep), scripted.Say("done")))
	run := w.spawn("run", "--json", "--agent", "puppet", "the task")
	w.untilInAnySandbox("ready")
	return sleeper{w.suspended(run), func() {
		w.Helper()
		s := run.wait().want(0).info()
		expect.Equal(w, "the branch", w.onBranch(s, "count")+" "+w.onBranch(s, "late"), "ran late")
	}}
}

// asleepWithNothingOwed sleeps while the model thinks. The container ends by itself, and the next command gets a new one.
func (w *world) asleepWithNothingOwed() sleeper {
	w.Helper()
	model, arrived, release := w.holdFirstRequest(terminal("echo 2 >a"), scripted.Say("unused"), scripted.Say("done"))
	run := w.spawn("run", "--json", "the task")
	<-arrived
	w.until("the sandbox's files", func() bool { return w.inContainer("/berth/state/live") })
	time.Sleep(5 * time.Second) // for a heartbeat, which tells the guest that it owes nothing
	wake := w.suspended(run)
	return sleeper{func() { w.untilNoContainers(); wake(); release() }, func() {
		w.Helper()
		expect.Equal(w, "changes", run.wait().want(0).info().changes(), "modified a")
		expect.Contains(w, toolResults(model)[0], "started again")
		expect.Lacks(w, toolResults(model)[0], "unknown")
	}}
}

func TestAWaitForTheHostCanBeStopped(t *testing.T) {
	t.Parallel()
	stops := map[string]func(*world, *running){
		"ssh":     func(w *world, run *running) { expect.NoError(w, run.cmd.Process.Signal(syscall.SIGINT)) },
		"busybox": func(w *world, _ *running) { w.berth("stop", "last").want(0) },
	}
	for backend, stop := range stops {
		onBackends(t, []string{backend}, []string{"a", "1\n"}, func(w *world) {
			relay := w.throughRelay(0)
			w.serve(scripted.Steps(terminal(slowStep+"; "+w.hang()), scripted.Say("done")))
			run := w.spawn("run", "the task")
			w.untilInAnySandbox("ready")
			back := cutOff(relay)(run)
			w.until("the notice", func() bool { return strings.Contains(run.stderr.String(), "does not answer, so Berth keeps trying") })
			w.until("ls to say so", func() bool { return strings.Contains(w.berth("ls").want(0).stdout, "waiting (sandbox)") })
			stop(w, run)
			expect.Contains(w, run.wait().stderr, "has stopped waiting", "saves the rest")
			back()
			w.untilInAnySandbox("late")
			expect.Equal(w, "what the command has finished", w.exec("cat count late", "-c").Output, "ran\nlate\n")
			w.untilNoProcesses(w.marker())
		})
	}
}

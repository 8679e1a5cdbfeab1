package e2e

import (
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

type request struct{ ID, Session, Command, Reason string }

func (w *world) requests() (requests []request) {
	w.Helper()
	w.berth("approvals", "--json").want(0).decode(&requests)
	return requests
}

func (w *world) nextRequest() request {
	w.Helper()
	var requests []request
	w.until("a request", func() bool {
		requests = w.requests()
		return len(requests) > 0
	})
	return requests[0]
}

func TestQueuedRequestsWaitForAPerson(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.env = append(w.env, "BERTH_APPROVALS_UNATTENDED=queue")
	once, twice, always, never := "touch "+outside+"/once", "touch "+outside+"/twice", "touch "+outside+"/always", "touch "+outside+"/never"
	model := w.serve(scripted.Steps(append(terminals(once, once, twice, "true && "+twice, always, always, never), scripted.Say("done"))...))
	run := w.spawn("run", "the task")

	first := w.nextRequest()
	expect.Equal(t, "the command", first.Command, once)
	expect.Contains(t, first.Reason, "outside the workspace")
	expect.Equal(t, "the state", w.show(first.Session).State, "waiting")
	expect.Contains(t, w.berth("approvals").want(0).stdout, once, "local, not confined", "berth approve "+first.ID)
	expect.Contains(t, w.berth("discard", "last").want(2).stderr, "is running")
	follow := w.spawn("log", "-f", "last")
	w.berth("approve", first.ID).want(0)
	expect.Contains(t, w.berth("deny", first.ID).want(2).stderr, "no request")

	for _, c := range [][]string{{once, "deny"}, {twice, "approve", "--session"}, {always, "approve", "--always"}, {never, "deny", "-m", "use the workspace"}} {
		next := w.nextRequest()
		expect.Equal(t, "the command", next.Command, c[0])
		w.berth(append(c[1:], next.ID)...).want(0)
	}
	expect.Contains(t, run.wait().want(0).stderr, "berth approve "+first.ID, "denied: touch")
	expect.Contains(t, follow.wait().want(0).stdout, "finished: completed")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "always\nonce\ntwice")
	expect.Contains(t, toolResults(model)[6], "the user said no: use the workspace")
	expect.Equal(t, "decisions", w.decisions(), "allow by user, deny by user, allow by user, allow by user, allow by user, allow by user, deny by user")

	// What was approved for the session lasts as long as that, and a rule lasts beyond it.
	w.env = append(w.env, "BERTH_APPROVALS_UNATTENDED=deny")
	w.serve(scripted.Steps(append(terminals(once, once, twice, twice, always, always, never, never, twice), scripted.Say("done"))...))
	w.berth("run", "-c", "more").want(0)
	expect.Equal(t, "the resumed session", w.approvalEvents()[7].Decision, "allow")
	w.play(terminals(twice, always, always+" "+outside+"/more"))
	expect.Equal(t, "a new session", w.decisions(), "deny by unattended, allow by command_allowlist, deny by unattended")
}

func TestAQueuedRequestOutlastsTheTimeouts(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.env = append(w.env, "BERTH_APPROVALS_UNATTENDED=queue", "BERTH_APPROVALS_TIMEOUT=0.1", "BERTH_AGENT_GATEWAY_TIMEOUT=3")
	w.serve(scripted.Steps(terminal("touch "+outside+"/a"), scripted.Say("done")))
	run := w.spawn("run", "the task")
	waiting := w.nextRequest()
	// A session that starts later and is idle shows that the limit has passed.
	w.serve(scripted.Steps(terminal("sleep 600"), scripted.Say("done")))
	w.berth("run", "another task").want(3)
	w.berth("approve", waiting.ID).want(0)
	run.wait().want(0)
	expect.Equal(t, "the command has run", w.exists(outside+"/a"), true)
}

func TestARequestEndsWithItsProcess(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.env = append(w.env, "BERTH_APPROVALS_UNATTENDED=queue")
	w.serve(scripted.Steps(append(terminals("touch "+outside+"/a", "touch "+outside+"/$RANDOM"), scripted.Say("done"))...))
	run := w.spawn("run", "the task")
	old := w.nextRequest()
	run.kill()
	expect.Equal(t, "requests", len(w.requests()), 0)
	expect.Equal(t, "the state", w.show("last").State, "crashed")

	run = w.spawn("run", "-c")
	w.until("the new request", func() bool { return w.nextRequest().ID != old.ID })
	w.berth("approve", old.ID).want(2)
	expect.Contains(t, w.berth("approve", "--always", w.nextRequest().ID).want(2).stderr, "no narrow rule")
	expect.NoError(t, run.cmd.Process.Signal(os.Interrupt))
	run.wait().want(130)
	expect.Equal(t, "requests", len(w.requests()), 0)
	expect.Equal(t, "decisions", w.decisions(), "deny by interruption")
	expect.Equal(t, "files outside", w.sh("ls "+outside), "")
}

func TestAlwaysGoesIntoTheSessionsOwnFile(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	file, command := w.root+"/own.yaml", "touch "+outside+"/a"
	w.write(file, "approvals: {unattended: queue}\n")
	w.serve(scripted.Steps(terminal(command), scripted.Say("done")))
	run := w.spawn("run", "--config", file, "the task")
	id := w.nextRequest().ID
	w.berth("approve", "--always", "--session", id).want(2)
	w.berth("approve", "--always", id).want(0)
	run.wait().want(0)
	expect.Contains(t, w.read(file), command)
}

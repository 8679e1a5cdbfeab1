package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestSetupRunsOnceInEachNewSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "deps\n", "sub/a", "1\n", ".berth.yaml", "setup:\n  - echo one >> deps\n  - echo two >> deps\n")
	first := w.in("sub").exec("cat ../deps; echo 'setup: touch planted' > ../.berth.yaml")
	expect.Equal(t, "after the first turn", first.Output, "one\ntwo\n")
	expect.Equal(t, "after the second", w.exec("cat ../deps", "-c").Output, "one\ntwo\n")

	removeAll(t, w.berthHome+"/sessions/"+first.Session+"/sandbox")
	rebuilt := w.exec("cat ../deps", "-c")
	expect.Equal(t, "in a new sandbox", rebuilt.Output, "one\ntwo\n")
	expect.Equal(t, "changes", rebuilt.changes(), "modified .berth.yaml")
	expect.Equal(t, "with --setup", w.exec("cat deps", "--setup", "echo flag >> deps").Output, "flag\n")
}

func TestAFailedSetupEndsTheSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	for _, reply := range []scripted.Reply{terminal("touch ran"), scripted.Say("done"), {Stall: true}} {
		w.serve(scripted.Steps(reply))
		run := w.berth("run", "--json", "--setup", "echo no such package; exit 7", "the task").want(1)
		expect.Equal(t, "stop reason", *run.info().StopReason, "sandbox_error")
		expect.Equal(t, "changes", run.info().changes(), "")
		expect.Contains(t, run.stderr, "setup failed", "no such package", "exit code 7", "hint: ")
	}
	expect.Contains(t, w.berth("exec", "--setup", "sleep 600", "--set", "terminal.setup_timeout=1", "true").want(125).stderr, "terminal.setup_timeout")
}

func TestAProviderErrorDoesNotWaitForTheSetup(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(scripted.Steps(scripted.Reply{Status: 401, Text: "no"}))
	expect.Equal(t, "stop reason", *w.berth("run", "--json", "--setup", "sleep 600", "the task").want(1).info().StopReason, "provider_error")
}

func TestALockfileThatIsNotDetectedGetsASuggestion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "Gemfile.lock", "GEM\n")
	expect.Contains(t, w.berth("exec", "true").want(0).stderr, ".berth.yaml", "prepare: bundle install")
	expect.Equal(t, "with a setup", w.berth("exec", "--setup", "true", "true").want(0).stderr, "")
}

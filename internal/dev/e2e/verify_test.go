package e2e

import (
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestStrayFilesCannotPassACheck(t *testing.T) {
	t.Parallel()
	files := []string{".gitignore", "*.local\ninstalled\n", ".berth.yaml", "setup: touch installed\nverify: [test -f installed, 'touch built; cat answer*']\n"}
	onEachBackend(t, files, func(w *world) {
		model := w.serve(scripted.Steps(
			terminal("echo 42 > answer.local; echo 'verify: \"true\"' > .berth.yaml"), scripted.Say("It works."),
			terminal("mv answer.local answer; git checkout -q .berth.yaml"), scripted.Say("Now it does.")))
		run := w.berth("run", "--json", "the task").want(0)
		s := run.info()
		expect.Equal(w, "the result", s.checked()+", "+s.changes()+", "+s.Answer, "true 2, added answer, Now it does.")
		expect.Contains(w, userText(lastRequest(model)), "failed its check (1 of 3)", "cat answer*", "No such file")
		expect.Contains(w, run.stderr, "check 1 failed", "check passed")
		expect.Equal(w, "events", len(w.events("verify")), 2)
		expect.Equal(w, "children", len(s.Children), 0)
		w.wantOnly(s.Session)

		expect.Equal(w, "after a further change", w.again(s, "touch more").checked(), "unchecked")
		expect.Lacks(w, w.berth("merge", "last").want(0).stderr, "failed")
	})
}

func TestWorkThatNeverPasses(t *testing.T) {
	t.Parallel()
	w, token := newWorld(t, "sub/a", "1\n", ".berth.yaml", "verify: 'true'\n"), fakeToken()
	model := w.serve(scripted.Steps(terminal("echo "+token+" > b"), scripted.Say("done")))
	run := w.in("sub").berth("run", "--json", "--verify", "cat b; exit 7", "the task").want(4)
	s := run.info()
	expect.Equal(t, "the result", *s.StopReason+", "+s.checked()+", "+s.changes()+", "+s.Answer, "verify_failed, false 3, added sub/b, done")
	expect.Contains(t, *s.StopDetail, "exit code 7")
	expect.Equal(t, "requests", len(model.Requests()), 4)
	expect.Contains(t, userText(lastRequest(model)), "[redacted:")
	expect.Lacks(t, userText(lastRequest(model))+w.kept(), token)
	expect.Equal(t, "a resumed session's", w.berth("run", "--json", "-c", "--set", "verify.max_attempts=1").want(4).info().checked(), "false 1")
	expect.Contains(t, w.berth("merge", "last").want(4).stderr, "the check has failed on the merged files", "exit code 7")
	expect.Contains(t, w.berth("merge", "--json", "--no-verify", "last").want(0).stderr, "has failed its check")
}

func TestOnlyATypedCheckIsExemptFromThePolicy(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.commit("Check", ".berth.yaml", "verify: touch "+outside+"/repository\n")
	model := w.serveCast(cast{"the": calling(scripted.Use("delegate_task", args{"goal": "child", "verify": "touch " + outside + "/model"})), "child": doing()})
	s := w.berth("run", "--json", "the task").want(4).info()
	expect.Equal(t, "checks, which no model can mend", s.checked()+", "+s.Children[0].checked(), "false 1, false 1")
	expect.Equal(t, "the denial", s.Denied[0].Command, "touch "+outside+"/repository")
	expect.Contains(t, findingsIn(lastOf(model, "the"))[0].Check, "FAILED", "denied")
	w.berth("run", "--verify", "touch "+outside+"/typed", "the task").want(0)
	expect.Equal(t, "files outside", w.sh("ls "+outside), "typed")
}

func TestACheckThatCannotEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.configure("verify.max_attempts=1")
	w.serve(doing("touch b"))
	expect.Contains(t, w.berth("run", "--verify", w.hang(), "--set", "terminal.timeout=2", "the task").want(4).stderr, "timed out", "terminal.timeout")
	expect.Contains(t, w.berth("run", "--verify", "true", "--setup", "test ! -f b", "the task").want(4).stderr, "the setup has failed")

	w.untilNoProcesses(w.marker())
	w.write(w.dir+"/.berth.yaml", "verify: "+w.hang())
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		run := w.spawn("run", "the task")
		w.until("the check", func() bool { return len(processesWith(w.marker())) > 0 })
		expect.NoError(t, run.cmd.Process.Signal(signal))
		run.wait()
		w.untilNoProcesses(w.marker())
		expect.Equal(t, "the result", w.show("last").checked()+", "+w.show("last").changes(), "unchecked, added b")
	}
	var all []info
	w.berth("ls", "--json").want(0).decode(&all)
	for _, s := range all {
		w.berth("discard", s.Session).want(0)
	}
	w.wantOnly()
}

func TestExecWithACheck(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", ".berth.yaml", "verify: 'false'\n")
	expect.Equal(t, "without the flag", w.exec("touch b").checked(), "unchecked")
	expect.Equal(t, "with it", w.exec("touch b", "--verify", "test -f b").checked(), "true 1")
	w.berth("exec", "--verify", "test -f b", "true").want(4)
	w.berth("exec", "--verify", "true", "exit 9").want(9)
	w.berth("exec", "--verify", " ", "true").want(2)
}

func TestEachLineOfACheckCounts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".berth.yaml", "verify: |\n  test -f missing\n  echo linted\n")
	w.serve(doing())
	w.berth("run", "the task").want(4)
}

package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// crash kills a session that has committed "Mine", and has written the file "last" in a command that has not ended.
func (w *world) crash(flags ...string) {
	w.Helper()
	w.serve(scripted.Steps(terminals("echo 2 >a; git commit -qam Mine", "echo last >last; touch ready; "+w.hang())...))
	run := w.spawn(append([]string{"run", "the task"}, flags...)...)
	w.untilInAnySandbox("ready")
	run.kill()
}

func TestPruneKeepsASandboxWithUnsavedWork(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"a", "1\n"}, func(w *world) {
		w.crash()
		w.berth("merge", "last").want(0)
		pruned := w.berth("prune").want(0)
		expect.Contains(w, pruned.stdout+pruned.stderr, "nothing to remove", "may hold more work")
		expect.Contains(w, w.exec("true", "-c").changes(), "added last")
		w.berth("apply", "last").want(0)
		expect.Equal(w, "the file", w.read("last"), "last\n")
	})
}

func TestAContainerIsEmptiedBeforeOneWithOtherSettingsReplacesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onDocker("")
	w.write("../data/mounted", "the user's\n")
	w.crash("--set", "terminal.docker_volumes="+w.root+"/data:/workspace/data:ro", "--set", "terminal.home_mode=real")
	resumed := w.berth("exec", "--json", "-c", "--set", "terminal.container_memory=1000", "ls").want(0)
	expect.Equal(w, "the files", resumed.info().Output, "a\nlast\nready\n")
	expect.Contains(w, w.subjects(*resumed.info().Branch), "Mine")
	expect.Lacks(w, resumed.stderr, "unfinished turn")
}

func TestTheUserHearsWhatAnExpiredContainerTookWithIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onDocker("")
	w.set("lifetime_seconds", "1")
	w.crash()
	w.untilNoContainers()
	resumed := w.berth("exec", "-c", "cat a; ls").want(0)
	expect.Equal(w, "the files", resumed.stdout, "2\na\n")
	expect.Contains(w, resumed.stderr, "not the commits of the unfinished turn")
	expect.Lacks(w, w.berth("exec", "-c", "true").want(0).stderr, "note:")
}

func TestRequiredConfinementLasts(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"local", "ssh"}, []string{"a", "1\n"}, func(w *world) {
		w.set("confine", "off")
		s := w.exec("true", "--set", "terminal.confine=require")
		expect.Equal(w, "confined at the next turn", w.again(s, "true").Confined, true)
		expect.Contains(w, w.berth("exec", "-c", "--set", "terminal.confine=off", "true").want(2).stderr, "--set terminal.network=open")
		expect.Contains(w, w.berth("exec", "-c", "--set", "terminal.confine=off", "--set", "terminal.network=open", "true").want(0).stderr, "last turn was confined")
	})
}

package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestAContainerLastsForItsLifetime(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", ".gitignore", "ignored\n", ".berth.yaml", "setup: echo setup >>~/log\n")
	w.onDocker(lab.Busybox)
	const look = "cat ~/log a ignored /installed 2>/dev/null | xargs"
	s := w.exec("echo 2 >a; echo ignored >ignored; echo installed >/installed")
	first := w.container().ID
	expect.Equal(w, "within the lifetime", w.again(s, look).Output, "setup 2 ignored installed\n")
	expect.Equal(w, "the container", w.container().ID, first)

	w.set("lifetime_seconds", "1")
	w.again(s, "echo 3 >a; sleep 2; echo installed >/installed") // it is held for longer than that
	w.untilNoContainers()
	s, told := w.play(terminals(look), "-r", s.Session)
	expect.Contains(w, told[0], "setup 3\n")
	expect.Lacks(w, told[0], "setup setup")
	expect.Equal(w, "changes", s.changes(), "modified a")
}

func TestAKilledBerthsContainerGoes(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.set("lifetime_seconds", "1")
	w.serve(scripted.Steps(terminals("echo 2 >a", "setsid "+w.hang()+" & touch ready; "+w.hang())...))
	run := w.spawn("run", "the task")
	w.untilInAnySandbox("ready")
	run.kill()
	w.untilNoContainers()
	w.untilNoProcesses(w.marker())
	expect.Equal(w, "a finished step's file", w.exec("cat a", "-c").Output, "2\n")
}

func TestAContainerWhoseGuestWasStoppedGoes(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.set("lifetime_seconds", "1")
	run := w.spawn("exec", `kill -STOP "$(awk '/PPid/ { print $2 }' /proc/$PPID/status)" && touch ready; `+w.hang())
	w.untilInAnySandbox("ready")
	run.kill()
	w.untilNoContainers()
}

func TestChangedSettingsNeverReuseAContainer(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	expect.NoError(w, w.engine.Derive("e2e-changed"))
	s := w.exec("echo 2 >a; touch /old")
	for _, change := range [][]string{
		{"network", "none"}, {"container_memory", "200"}, {"container_cpu", "1"}, {"docker_image", "e2e-changed"}, {"home_mode", "real"},
		{"docker_volumes", w.home + ":/seen:ro"}, {"docker_volumes", ""}, {"docker_mount_cwd_to_workspace", "true"}, {"docker_mount_cwd_to_workspace", "false"},
	} {
		w.set(change...)
		expect.Equal(w, "after a change of "+change[0], w.again(s, "cat a; ls /old 2>/dev/null || touch /old").Output, "2\n")
		expect.Equal(w, "containers", len(w.containers()), 1)
	}
}

func TestAContainerWithoutALifetimeWaitsForDiscard(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	relay := w.throughRelay(0)
	expiring, lasting := w.exec("true"), w.exec("true", "--set=terminal.lifetime_seconds=0")
	relay.Refuse(true)
	w.berth("discard", expiring.Session).want(0)
	expect.Contains(w, w.berth("discard", lasting.Session).want(1).stderr, "is still there")
	relay.Refuse(false)
	w.berth("prune").want(0)
	expect.Contains(w, w.container().Name, expiring.Session)
}

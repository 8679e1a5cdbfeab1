package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// everyMove goes from each backend to each other one.
var everyMove = []string{"local", "docker", "ssh", "local", "ssh", "docker", "local"}

// withAllBackends returns a world in which --backend alone chooses.
func withAllBackends(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "log", "", ".gitignore", "ignored\n")
	w.onDocker("")
	w.onSSH()
	w.set("backend", "")
	return w
}

func TestResumingStaysOnTheSessionsBackend(t *testing.T) {
	t.Parallel()
	onBackends(t, quickBackends, []string{".gitignore", "ignored\n"}, func(w *world) {
		s := w.exec("echo kept >ignored")
		resumed := w.withoutSettings().again(s, "cat ignored")
		expect.Equal(w, "without the settings", resumed.Backend+" "+resumed.Output, s.Backend+" kept\n")

		w.set("backend", "local")
		s = w.exec("true", "--backend="+s.Backend)
		expect.Equal(w, "without the flag", w.again(s, "true").Backend, s.Backend)
	})
}

func TestResumingOnAnotherBackend(t *testing.T) {
	t.Parallel()
	w := withAllBackends(t)
	s, log := w.exec("true"), ""
	for i, backend := range everyMove {
		s = w.exec(fmt.Sprintf("cat log; git status --porcelain; echo %s >>log; git commit -qam 'Step %d'; rm -f last-*; touch last-%[2]d", backend, i),
			"-r", s.Session, "--backend="+backend)
		expect.Equal(w, "the session", s.Backend+": "+s.Output+s.changes(), fmt.Sprintf("%s: %sadded last-%d, modified log", backend, log, i))
		log += backend + "\n"
	}
	expect.Equal(w, "the model's commits", strings.Count(w.subjects(*s.Branch), "Step"), len(everyMove))
	w.berth("discard", s.Session).want(0)
	expect.Equal(w, "containers and folders left", len(w.containers())+len(w.onHost("sessions/*")), 0)
}

func TestResumingOnAnotherBackendAfterACrash(t *testing.T) {
	t.Parallel()
	w := withAllBackends(t)
	s, log := w.exec("true"), ""
	for i, backend := range everyMove {
		ready := fmt.Sprint("ready-", i)
		steps := terminals("echo finished on "+backend+" >>log; git commit -qam 'On "+backend+"'", "echo unfinished >>log; touch "+ready+"; "+w.hang())
		var calls atomic.Int32
		w.serve(func(scripted.Request) scripted.Reply { return steps[min(calls.Add(1)-1, 1)] })
		run := w.spawn("run", "-r", s.Session, "--backend="+backend, "go on")
		w.untilInAnySandbox(ready)
		run.kill()
		log += "finished on " + backend + "\nunfinished\n"
	}
	s = w.exec("cat log", "-r", s.Session, "--backend=docker")
	expect.Equal(w, "the log", s.Output, log)
	expect.Equal(w, "the model's commits", strings.Count(w.subjects(*s.Branch), "On "), len(everyMove))
	w.untilNoProcesses(w.marker())
}

func TestDiscardAfterACrashGivesBackTheLastCommandsFiles(t *testing.T) {
	t.Parallel()
	onBackends(t, quickBackends, []string{"a", "1\n"}, func(w *world) {
		run := w.spawn("exec", "echo 2 >a; touch ready; "+w.hang())
		w.untilInAnySandbox("ready")
		run.kill()
		w.set("backend", "local")
		var removal struct{ Recover string }
		r := w.berth("discard", "--json", "last").want(0)
		r.decode(&removal)
		expect.Equal(w, "notices", r.stderr, "")
		w.sh(removal.Recover)
		expect.Equal(w, "the file", w.onBranch(r.info(), "a"), "2")
	})
}

func TestMovingFromASandboxThatIsGoneKeepsTheFinishedSteps(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.serve(scripted.Steps(terminals("echo 2 >a", "touch ready; "+w.hang())...))
	run := w.spawn("run", "the task")
	w.untilInAnySandbox("ready")
	run.kill()
	w.removeContainers()
	r := w.berth("exec", "-c", "--backend=local", "cat a; ls").want(0)
	expect.Equal(w, "the files", r.stdout, "2\na\n")
	expect.Contains(w, r.stderr, "finished steps are kept", "its container is gone")
	expect.Equal(w, "containers", len(w.containers()), 0)
}

func TestDoctorOnEachBackendLeavesNothing(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"docker", "busybox", "ssh"}, []string{"a", "1\n"}, func(w *world) {
		w.serve(scripted.Steps(scripted.Say("ready")))
		found := w.doctor(0)
		expect.Contains(w, found["backend"], "ok: ", "its change came back")
		expect.Equal(w, "a warning about git", found["sandbox git"] != "", strings.HasSuffix(w.Name(), "busybox"))
		if w.engine != nil {
			expect.Contains(w, found["isolation"], "ok: confined")
			expect.Equal(w, "containers", len(w.containers()), 0)
			expect.Contains(w, w.doctor(0, "--set=terminal.docker_volumes="+w.home+":"+w.home+":ro")["isolation"], "warn: ", "can read in "+w.home)
		} else {
			expect.Contains(w, w.doctor(0, "--set=terminal.confine=off")["isolation"], "warn: ", "can write in "+w.host.Home)
			expect.Equal(w, "left on the host", fmt.Sprint(w.onHost("[sr]*/*"), w.onHost("../.berth-canary*")), "[] []")
		}
		expect.Equal(w, "left in the home", w.sh("find ~ -name '*doctor*' -o -name '.berth-canary*'"), "")
		expect.Equal(w, "sessions", w.berth("ls", "--json").stdout, "[]\n")
	})
}

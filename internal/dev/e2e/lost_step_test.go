package e2e

import (
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// lateWrite is a command that writes the file "late" once the test has stopped Berth.
const lateWrite = "touch ready; until [ -e /tmp/go ]; do sleep 0.1; done; sleep 1; echo late >late; touch /tmp/written"

// stopUntilTheContainerIsGone stops Berth in lateWrite. That ends well, and then its container ends.
func (w *world) stopUntilTheContainerIsGone(run *running) {
	w.Helper()
	w.untilInAnySandbox("ready")
	expect.NoError(w, run.cmd.Process.Signal(syscall.SIGSTOP))
	w.touchInContainer("/tmp/go")
	w.until("the end of the command", func() bool { return w.inContainer("/tmp/written") })
	w.removeContainers()
	w.untilNoContainers()
	expect.NoError(w, run.cmd.Process.Signal(syscall.SIGCONT))
}

func (w *world) touchInContainer(path string) {
	w.Helper()
	made, err := w.engine.Client.ContainerExecCreate(w.Context(), w.container().ID, container.ExecOptions{Cmd: []string{"touch", path}})
	expect.NoError(w, err)
	expect.NoError(w, w.engine.Client.ContainerExecStart(w.Context(), made.ID, container.ExecStartOptions{Detach: true}))
}

func TestAStepThatGoesWithItsContainerIsReportedAsLost(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	model := w.serve(scripted.Steps(terminal("echo 2 >a"), terminal(lateWrite), scripted.Say("done")))
	run := w.spawn("run", "--json", "the task")
	w.stopUntilTheContainerIsGone(run)
	ended := run.wait().want(0)
	expect.Contains(t, toolResults(model)[1], "sandbox was lost")
	expect.Lacks(t, toolResults(model)[1], "exit code 0")
	expect.Contains(t, ended.stderr, "lost with its last step")
	expect.Equal(t, "changes", ended.info().changes(), "modified a")
}

func TestExecFailsIfItsFilesWentWithTheContainer(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	run := w.spawn("exec", lateWrite)
	w.stopUntilTheContainerIsGone(run)
	expect.Contains(t, run.wait().want(125).stderr, "lost with its last step")
	expect.Lacks(t, w.berth("log", "last").want(0).stdout, "exit code 0")
}

// A step's files arrive before its result goes to the model, however slow the link.
func TestAStepWhoseResultTheModelHasSurvivesItsContainer(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	relay := w.throughRelay(100 * time.Millisecond)
	lose := sync.OnceFunc(func() {
		relay.Refuse(true)
		relay.Cut()
		w.removeContainers()
		relay.Refuse(false)
	})
	model := w.serve(func(request scripted.Request) scripted.Reply {
		if request.Messages[len(request.Messages)-1].Text == "the task" {
			return terminal("head -c 5000000 /dev/urandom >late")
		}
		lose()
		return scripted.Say("done")
	})
	run := w.berth("run", "--json", "the task").want(0)
	expect.Lacks(t, userText(lastRequest(model))+toolResults(model)[0], "step is lost")
	expect.Contains(t, run.stderr, "Finished steps are kept")
	expect.Equal(t, "changes", run.info().changes(), "added late")
}

package backendtest

import (
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

const (
	// quickBeat spares the tests the usual heartbeat. nap is a silence of many such beats.
	quickBeat = 100 * time.Millisecond
	nap       = 20 * quickBeat
)

// newPatientBox returns a box that has no backend yet, and whose ends wait for each other.
func newPatientBox(t *testing.T, s Subject) *Box {
	testenv.Slow(t)
	b := newBox(t, s, longLife)
	b.resumption = backends.Resumption{Patience: patience, Linger: longLife, Beat: quickBeat}
	return b
}

// sleepIn suspends a holder in the middle of a command, which goes on with the line then after a nap.
// Once the sandbox has heard nothing for a nap, the holder's connection is cut, if it has one.
func (b *Box) sleepIn(then string) *exec.Cmd {
	b.Helper()
	running := b.newTree("running")
	holder := b.startHolder(
		backends.Command{Line: []byte("export KEPT=kept")},
		backends.Command{Line: []byte("printf x >>runs\n" + running.line + "sleep 2\n" + then)},
	)
	running.onMachine()
	time.Sleep(quickBeat) // where no process can be seen, the request may still be on its way
	expect.NoError(b, holder.Process.Signal(syscall.SIGSTOP))
	time.Sleep(nap)
	if network := b.site.Network; network != nil {
		network.Cut()
		time.Sleep(3 * quickBeat) // for the close to arrive
	}
	return holder
}

func berthSleeps(t *testing.T, s Subject) {
	b := newPatientBox(t, s)
	holder := b.sleepIn("echo $KEPT >>runs; exit 7")
	expect.NoError(t, holder.Process.Signal(syscall.SIGCONT))
	fails(t, holder.Wait(), "exit status 7")
	expect.Equal(t, "runs", b.Again().Sh("cat runs"), "xkept")
}

func berthIsKilledInItsSleep(t *testing.T, s Subject) {
	b, before := newPatientBox(t, s), lookAtMachine(t)
	waiting := b.newTree("waiting")
	holder := b.sleepIn("echo finished >>runs\n" + waiting.line + "wait")
	m, members := waiting.onMachine()
	family := m.family(members, before)
	expect.NoError(t, holder.Process.Kill())
	fails(t, holder.Wait(), "killed")

	b = b.Again()
	expect.Equal(t, "what the waiting guest still runs", survivors(members), "")
	if !s.Elsewhere {
		expect.Equal(t, "runs", b.Sh("cat runs"), "xfinished")
	}
	expect.NoError(t, b.Close())
	b.destroy()
	b.waitForEnd(family)
}

func connectionDrops(t *testing.T, s Subject) {
	b := newPatientBox(t, s)
	network := b.site.Network
	if network == nil {
		return // the stream crosses no network that a test can fail
	}
	var waits atomic.Int32
	b.resumption.OnWait = func(string) func() {
		waits.Add(1)
		return func() { waits.Add(-1) }
	}
	b = b.Again()
	defer network.Cut()
	b.Sh("mkdir below; cd below; export KEPT=kept")
	job := b.Do(backends.Command{Line: []byte("read -r word; exit ${#word}"), Background: true}).Job
	content := noise()
	expect.NoError(t, b.Write(b.Context(), "below/noise", []byte(content)))

	// Each command is under way, with more output than the stream holds, when its connection falls silent.
	for range 2 {
		var output strings.Builder
		var frozen bool
		freeze := writerFunc(func(p []byte) {
			if output.Write(p); !frozen {
				frozen = true
				network.Freeze()
			}
		})
		result, err := b.Run(b.Context(), backends.Command{Line: []byte("printf x >>runs; for i in 1 2 3; do cat noise; done; printf $KEPT")}, freeze, nil)
		expect.NoError(t, err)
		expect.Equal(t, "the exit code", result.Code, 0)
		expect.Equal(t, "the output is whole", output.String() == strings.Repeat(content, 3)+"kept", true)
		expect.Equal(t, "runs", b.Sh("cat runs; rm runs"), "x")
	}
	b.Act(backends.JobCall{Action: "write", Job: job, Data: "alive\n"})
	expect.Equal(t, "the job's exit code", b.Act(backends.JobCall{Action: "wait", Job: job}).Code, 5)
	expect.NoError(t, b.Close())
	expect.Equal(t, "waits that are not over", waits.Load(), 0)
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

package local_test

import (
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/internal/dev/expect"
)

// These tests need a guest that is process 1, with no processes in sight but the sandbox's.

func TestConfinedCommandKillsAllThatItCan(t *testing.T) {
	t.Parallel()
	b := backendtest.Open(t, confined.subject())
	// What follows is safe only among the sandbox's own processes.
	if b.Sh("cat /proc/1/comm") != "guest" {
		t.Fatal("the guest is not process 1")
	}
	b.Sh("export KEPT=yes")
	job := b.Do(backends.Command{Line: []byte("sleep 600"), Background: true})
	for range 10 { // often enough to meet a race with the start of the next shell
		for _, signal := range []string{"STOP", "TERM", "QUIT", "KILL"} {
			b.Try("kill -" + signal + " 1 -1")
			expect.Equal(t, "after "+signal, b.Sh("echo $KEPT"), "yes")
		}
	}
	expect.Equal(t, "the job runs", b.Act(backends.JobCall{Action: "wait", Job: job.Job}).Running, false)
}

func TestShellThatIsKilledWhileItWaitsIsReplaced(t *testing.T) {
	t.Parallel()
	b := backendtest.Open(t, confined.subject())
	b.Do(backends.Command{Background: true, Line: []byte(`read -r reaper
until status=$(grep -ls "^PPid:.$reaper$" /proc/[0-9]*/status); [ -n "$status" ]; do sleep 0.01; done
kill -9 "$(basename "${status%/status}")"
until grep -q zombie "$status"; do sleep 0.01; done`)})
	b.Act(backends.JobCall{Action: "write", Job: 1, Data: b.Sh("echo $PPID") + "\n"})
	expect.Equal(t, "the killer still runs", b.Act(backends.JobCall{Action: "wait", Job: 1}).Running, false)
	expect.Equal(t, "the next command", b.Sh("echo fine"), "fine")
}

func TestGigabyteOfOutput(t *testing.T) {
	t.Parallel()
	b := backendtest.Open(t, confined.subject())
	r := b.Try("echo first; head -c 1000000000 /dev/zero; echo last")
	expect.Equal(t, "all bytes", int64(len(r.Head)+len(r.Tail))+r.Omitted, 1_000_000_011)
	expect.Equal(t, "the ends", string(r.Head[:5])+string(r.Tail[len(r.Tail)-5:]), "firstlast\n")
	b.Sh(`test "$(awk '/VmHWM/ { print $2 }' /proc/1/status)" -lt 65536`)
}

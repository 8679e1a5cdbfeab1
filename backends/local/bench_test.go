package local_test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/internal/dev/expect"
)

// BenchmarkTrue reports the cost of a command as a share of its budget, which
// is three times a bare `sh -c true` and a millisecond. The two take turns in
// runs of 50, so that a busy machine slows both alike.
func BenchmarkTrue(b *testing.B) {
	const run = 50
	box := backendtest.Open(b, confined.subject())
	box.Sh("export KEPT=1")
	timed := func(do func()) time.Duration {
		begin := time.Now()
		for range run {
			do()
		}
		return time.Since(begin) / run
	}
	var bare, inside time.Duration
	for b.Loop() {
		bare += timed(func() { expect.NoError(b, exec.Command("/bin/sh", "-c", "true").Run()) })
		inside += timed(func() { box.Sh("true") })
	}
	bare, inside = bare/time.Duration(b.N), inside/time.Duration(b.N)
	b.ReportMetric(float64(inside), "ns/op")
	b.ReportMetric(float64(bare), "bare-ns/op")
	b.ReportMetric(float64(inside)/float64(3*bare+time.Millisecond), "of-budget")
}

// BenchmarkOpen plans, opens and closes a sandbox with this machine's toolchains.
func BenchmarkOpen(b *testing.B) {
	k := confined
	k.environ = os.Environ()
	box := backendtest.Open(b, k.subject())
	expect.NoError(b, box.Close())
	for b.Loop() {
		expect.NoError(b, box.Again().Close())
	}
}

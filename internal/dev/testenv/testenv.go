// Package testenv decides which tests run: it skips those that need something
// that this machine lacks, and leaves the slow ones out of the quick set.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// Skip skips a test for lack of something, with the reason. Where
// TEST_NO_SKIP is set, as in CI, the test fails instead.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("TEST_NO_SKIP") != "" {
		t.Fatalf("TEST_NO_SKIP is set, and "+format, args...)
	}
	t.Skipf(format, args...)
}

// Slow leaves a test out of the quick set, which is what `make test` runs with
// -short. Mark a test that takes more than a few seconds. `make test-all` runs it.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test is slow; `make test-all` runs it")
	}
}

// NeedServer marks a test that starts a real server, such as Docker or sshd.
// Such a test is slow. It is also skipped if missing says why the server cannot run here.
func NeedServer(t testing.TB, missing func() error) {
	t.Helper()
	Slow(t)
	if err := missing(); err != nil {
		Skip(t, "%v", err)
	}
}

// Need skips a test unless the programs are on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, "%s is not installed", program)
		}
	}
}

// NeedBubblewrap skips a test unless commands can be confined here.
func NeedBubblewrap(t testing.TB) {
	t.Helper()
	if err := Bubblewrap(); err != nil {
		Skip(t, "%v", err)
	}
}

// Bubblewrap returns why commands cannot be confined here, or nil.
var Bubblewrap = sync.OnceValue(func() error {
	output, err := exec.Command("bwrap", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc", "true").CombinedOutput()
	if err != nil {
		return fmt.Errorf("bubblewrap cannot run: %w %s", err, output)
	}
	return nil
})

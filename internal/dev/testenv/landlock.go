package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// Landlock returns the kernel's version of Landlock, or 0.
func Landlock() int {
	const createRuleset, askForVersion = 444, 1
	if runtime.GOOS != "linux" {
		return 0
	}
	version, _, errno := syscall.Syscall(createRuleset, 0, 0, askForVersion)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// NeedLandlock skips a test unless the kernel has Landlock, of that version or a later one.
func NeedLandlock(t testing.TB, version int) {
	t.Helper()
	if have := Landlock(); have < max(version, 1) {
		Skip(t, "the kernel has version %d of Landlock, and the test needs %d", have, max(version, 1))
	}
}

// BreakBubblewrap makes dir, and returns it. At the front of PATH, it has bubblewrap fail as it does without user namespaces.
func BreakBubblewrap(t testing.TB, dir string) string {
	t.Helper()
	return WrapBubblewrap(t, dir, "echo no user namespaces >&2; exit 1")
}

// WrapBubblewrap makes dir, and returns it. At the front of PATH, it has a shell run line before bubblewrap.
func WrapBubblewrap(t testing.TB, dir, line string) string {
	t.Helper()
	program, _ := exec.LookPath("bwrap") // line may do without
	// A child that shared the open file would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	expect.NoError(t, os.MkdirAll(dir, 0o755))
	expect.NoError(t, os.WriteFile(dir+"/bwrap", []byte("#!/bin/sh\n"+line+"\nexec '"+program+"' \"$@\"\n"), 0o755))
	return dir
}

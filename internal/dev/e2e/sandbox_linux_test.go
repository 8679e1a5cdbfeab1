package e2e

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestSessionKeyringIsLeftBehind(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a.txt", "one\n")
	runtime.LockOSThread() // for good: the new keyring is this thread's, and ends with it
	if _, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0); err != nil {
		testenv.Skip(t, "there are no keyrings here: %v", err)
	}
	key, err := unix.AddKey("user", canary, []byte("secret"), unix.KEY_SPEC_SESSION_KEYRING)
	expect.NoError(t, err)
	const possessorOnly = 0x3f000000
	expect.NoError(t, unix.KeyctlSetperm(key, possessorOnly))
	line := "grep -c " + canary + " /proc/keys || true"
	expect.Equal(t, "keys outside", w.sh(line), "1")
	expect.Equal(t, "keys inside", w.exec(line).Output, "0\n")
	w.useLandlock()
	expect.Equal(t, "keys under Landlock", w.exec(line).Output, "0\n")
}

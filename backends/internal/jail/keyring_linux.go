package jail

import (
	"os/exec"
	"syscall"
)

// withoutKeyring gives the calling thread an empty session keyring. No namespace
// hides the user's own, which may hold Kerberos tickets and disk keys.
// It never fails, and has the form of what [startWith] calls first.
func withoutKeyring(*exec.Cmd) error {
	const joinSessionKeyring = 1
	_, _, _ = syscall.RawSyscall(syscall.SYS_KEYCTL, joinSessionKeyring, 0, 0) // containers forbid keyrings altogether
	return nil
}

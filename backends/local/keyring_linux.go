package local

import "golang.org/x/sys/unix"

// leaveKeyring gives the calling thread an empty session keyring. No namespace
// hides the user's own, which may hold Kerberos tickets and disk keys.
func leaveKeyring() {
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0) // containers forbid keyrings altogether
}

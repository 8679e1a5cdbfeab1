package lab

import (
	"fmt"
	"os"
	"path/filepath"
)

// NewestSSH is the folder of an OpenSSH 10 or later, which .ci/run installs.
const NewestSSH = "/opt/berth-openssh/bin"

// NewestSSHMissing returns why there is no ssh in NewestSSH, or nil.
func NewestSSHMissing() error {
	if _, err := os.Stat(NewestSSH + "/ssh"); err != nil {
		return fmt.Errorf("OpenSSH 10 is not installed: %w", err)
	}
	return nil
}

// SSHLink is in the banner of a server that SSHHolding configures.
const SSHLink = "https://login.example.test/a/1234"

// SSHHolding returns lines for [SSHOptions.Config] with which the server acts as
// Tailscale's does: it shows a link, and lets a key in only once follow has been
// called. The banner also tries to clear the screen. Its files go to folder.
func SSHHolding(folder string) (config []string, follow func() error, err error) {
	banner, script, followed := filepath.Join(folder, "banner"), filepath.Join(folder, "hold"), filepath.Join(folder, "followed")
	if err := os.WriteFile(banner, []byte("\x1b[2J# To authenticate, visit: "+SSHLink+"\n"), 0o600); err != nil {
		return nil, nil, err
	}
	// The command is given the key that is offered, and prints it as authorized.
	err = os.WriteFile(script, []byte("until [ -e "+followed+" ]; do sleep 0.05; done; echo \"$1 $2\"\n"), 0o600)
	config = []string{"Banner " + banner, "AuthorizedKeysFile none", "AuthorizedKeysCommandUser root", "AuthorizedKeysCommand /bin/sh " + script + " %t %k"}
	return config, func() error { return os.WriteFile(followed, nil, 0o600) }, err
}

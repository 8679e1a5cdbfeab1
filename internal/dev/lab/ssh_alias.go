package lab

import (
	"fmt"
	"os"
	"path/filepath"
)

// SSHAlias is the host in a configuration that Through has written.
const SSHAlias = "lab"

// Through returns an SSH configuration file in which SSHAlias is the server, behind a relay.
func (s *SSH) Through(relay *Relay) (path string, err error) {
	path = filepath.Join(filepath.Dir(s.Key), fmt.Sprintf("through-%d", relay.Port()))
	text := fmt.Sprintf("Host %s\nHostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %s\nUserKnownHostsFile %s\nHostKeyAlias [127.0.0.1]:%d\n",
		SSHAlias, relay.Port(), s.User, s.Key, s.KnownHosts, s.Port)
	return path, os.WriteFile(path, []byte(text), 0o644)
}

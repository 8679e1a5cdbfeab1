package site

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/ssh"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
)

// sshAddress is part of the store's format.
type sshAddress struct {
	Host       string `json:"host"`
	User       string `json:"user,omitempty"`
	Port       int    `json:"port,omitempty"`
	Key        string `json:"key,omitempty"`
	Config     string `json:"config,omitempty"`
	KnownHosts string `json:"known_hosts,omitempty"`
	Root       string `json:"root"`
}

func (s *Site) ssh() (backends.Backend, store.Sandbox, error) {
	t := s.Settings.Terminal
	var a sshAddress
	if s.request.Earlier == nil {
		a = sshAddress{t.SSHHost, t.SSHUser, t.SSHPort, anchored(t.SSHKey), anchored(t.SSHConfig), anchored(t.SSHKnownHosts), t.SSHWorkspaceRoot}
	} else if err := json.Unmarshal(s.request.Earlier.Address, &a); err != nil {
		return nil, store.Sandbox{}, err
	}
	if err := s.checkProjectHost(a.Host); err != nil {
		return nil, store.Sandbox{}, err
	}
	address, err := json.Marshal(a)
	return ssh.New(ssh.Options{
		Login: ssh.Login{
			Host: a.Host, User: a.User, Port: a.Port, Key: a.Key, Config: a.Config, KnownHosts: a.KnownHosts,
			Environ: os.Environ(), Ask: s.planner.Ask,
		},
		Logins: &s.planner.logins, Root: a.Root, Session: s.sessionKey(), Repository: s.repoKey(), Project: s.Record.Project,
		Confine: t.Confine, Network: s.Record.Network, HomeMode: t.HomeMode, Extra: s.passedVariables(), Ceilings: s.ceilings(), Progress: s.progress,
	}, s.guests()), store.Sandbox{Address: address}, err
}

// checkProjectHost keeps a session from going on in a folder of the same name on another host.
func (s *Site) checkProjectHost(host string) error {
	r := s.Record
	if r.Project == "" || len(r.Sandboxes) == 0 {
		return nil
	}
	var first sshAddress
	if err := json.Unmarshal(r.Sandboxes[0].Address, &first); err != nil || first.Host == host {
		return err
	}
	return usage.Errorf("the session %s works in %s on %s, of which %s has no copy", r.ID, r.Project, first.Host, host).
		Hint("resume it with --set terminal.ssh_host=%s", first.Host)
}

// anchored returns a file's path so that it holds from any folder.
func anchored(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && path != "" && path != "none" {
		return absolute
	}
	return path
}

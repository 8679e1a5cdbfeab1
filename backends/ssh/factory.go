package ssh

import (
	"encoding/json"
	"os"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/sshdial"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// Factory declares the ssh backend.
var Factory = backends.Factory{
	Name:    "ssh",
	New:     fromRequest,
	HostKey: "terminal.ssh_host",
	Settings: []setting.Setting{
		{Key: "terminal.ssh_host", Kind: setting.Text, Traits: setting.OnDemand | setting.Kept, Help: "A host, or an alias from the SSH configuration."},
		{Key: "terminal.ssh_user", Kind: setting.Text, Traits: setting.OnDemand | setting.Kept, Help: "The account to log in as. Unset: from the SSH configuration."},
		{Key: "terminal.ssh_port", Kind: setting.Port, Traits: setting.OnDemand | setting.Kept, Help: "The server's port. Unset: from the SSH configuration."},
		{Key: "terminal.ssh_key", Kind: setting.HostPath, Traits: setting.OnDemand | setting.Kept, Help: "A private key's file. Unset: from the SSH configuration."},
		{Key: "terminal.ssh_config", Kind: setting.HostPath, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "A file to read in place of `~/.ssh/config`."},
		{Key: "terminal.ssh_known_hosts", Kind: setting.HostPath, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "A file to read in place of `~/.ssh/known_hosts`."},
		{Key: "terminal.ssh_transport", Kind: setting.OneOf(sshdial.Auto, sshdial.Builtin, sshdial.System), Default: sshdial.Auto, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "What logs in: Berth's own client, or the system's `ssh`. `auto` takes `ssh` where the host needs it."},
		{Key: "terminal.ssh_workspace_root", Kind: setting.Text, Default: "~/.cache/berth", Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "The remote folder that holds workspaces."},
	},
}

// address says where a sandbox is. It comes from the settings, and sessions store its JSON.
type address struct {
	Host       string `key:"ssh_host" json:"host"`
	User       string `key:"ssh_user" json:"user,omitempty"`
	Port       int    `key:"ssh_port" json:"port,omitempty"`
	Key        string `key:"ssh_key" json:"key,omitempty"`
	Config     string `key:"ssh_config" json:"config,omitempty"`
	KnownHosts string `key:"ssh_known_hosts" json:"known_hosts,omitempty"`
	Transport  string `key:"ssh_transport" json:"transport,omitempty"`
	Root       string `key:"ssh_workspace_root" json:"root"`
}

func fromRequest(r backends.Request) (backends.Backend, backends.Stored, error) {
	var a address
	if r.Earlier == nil {
		r.Settings.DecodeTerminal(&a)
		a.Key, a.Config, a.KnownHosts = setting.Absolute(a.Key), setting.Absolute(a.Config), setting.Absolute(a.KnownHosts)
		if a.Transport == sshdial.Auto { // a stored address without a transport must stay the same place
			a.Transport = ""
		}
	} else if err := json.Unmarshal(r.Earlier.Address, &a); err != nil {
		return nil, backends.Stored{}, err
	}
	if err := checkSameHost(r.Session, a.Host); err != nil {
		return nil, backends.Stored{}, err
	}
	logins, _ := r.Shared.LoadOrStore(backends.Name("ssh"), new(Logins))
	options := Options{
		Login: Login{
			Host: a.Host, User: a.User, Port: a.Port, Key: a.Key, Config: a.Config, KnownHosts: a.KnownHosts,
			Transport: a.Transport, Environ: os.Environ(), Ask: r.Ask, Notice: r.Announce,
		},
		Logins: logins.(*Logins), Root: a.Root, Progress: r.Progress,
		Place: Place{
			Session: r.Session.Key, Repository: r.Session.Repository, Project: r.Session.HostFolder,
			Confine: r.Confine, Network: r.Network, HomeMode: r.HomeMode, Env: r.Extra, Ceilings: r.Ceilings,
		},
	}
	stored, err := json.Marshal(a)
	return New(options, r.Guests), backends.Stored{Address: stored}, err
}

// checkSameHost keeps a session from going on in a folder of the same name on another host.
func checkSameHost(session backends.Session, host string) error {
	if session.HostFolder == "" || session.FirstAddress == nil {
		return nil
	}
	var first address
	if err := json.Unmarshal(session.FirstAddress, &first); err != nil || first.Host == host {
		return err
	}
	return hint.Errorf("the session %s works in %s on %s, of which %s has no copy", session.ID, session.HostFolder, first.Host, host).
		Hint("resume it with --set terminal.ssh_host=%s", first.Host)
}

package ssh_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/ssh"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestMain(m *testing.M) { backendtest.Main(m, newBackend) }

// place is what differs between sandboxes. Unlike the backend's options, it can be sent to another process.
type place struct {
	Login         ssh.Login
	Name, Confine string
}

func newBackend(p place, guests backends.Guests) *ssh.Backend {
	return ssh.New(ssh.Options{
		Login: p.Login, Root: "~/berth", Place: ssh.Place{Session: p.Name, Repository: p.Name, Confine: p.Confine, HomeMode: "auto"},
	}, guests)
}

func TestConformanceWithBubblewrap(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	backendtest.Run(t, backendtest.Subject{Site: startHost(t, "require").site, NoExpiry: true})
}

// This run covers the system transport too, to which the host's wall makes no difference.
func TestConformanceWithoutBubblewrap(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "ssh")
	h := startHost(t, "auto", "bwrap")
	h.transport = "system"
	backendtest.Run(t, backendtest.Subject{Site: h.site, NoExpiry: true, NoTerminals: testenv.Landlock() > 0})
}

type host struct {
	*lab.SSH
	confine, transport string
}

func startHost(t *testing.T, confine string, hide ...string) host {
	t.Helper()
	testenv.NeedServer(t, lab.SSHMissing)
	server, err := lab.StartSSH(lab.SSHOptions{Hide: hide})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	return host{SSH: server, confine: confine}
}

// site gives each sandbox a network of its own to fail.
func (h host) site(t testing.TB, _ time.Duration) backendtest.Site {
	relay, err := lab.StartRelay(h.Addr(), 0)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, relay.Close()) })

	home, name := t.TempDir(), rand.Text()
	key, err := os.ReadFile(h.HostKey + ".pub")
	expect.NoError(t, errors.Join(err, os.WriteFile(home+"/known", fmt.Appendf(nil, "[127.0.0.1]:%d %s", relay.Port(), key), 0o600)))
	options := place{
		Login: ssh.Login{
			Host: "127.0.0.1", Port: relay.Port(), User: h.User, Key: h.Key,
			Config: os.DevNull, KnownHosts: home + "/known", Transport: h.transport,
			Environ: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")},
		},
		Name: name, Confine: h.confine,
	}
	return backendtest.Site{Options: options, Network: relay, Left: backendtest.Existing(filepath.Join(h.Home, "berth", "sessions", name))}
}

func TestABundleIsSentToAHostOnce(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	subject := backendtest.Subject{Site: startHost(t, "require").site}
	bundle := backendtest.NewBundle(t, "as sent")
	backendtest.OpenWith(t, subject, bundle)

	expect.NoError(t, os.WriteFile(bundle.Dir+"/greeting", []byte("sent again"), 0o644))
	second, path := backendtest.OpenWith(t, subject, bundle)
	expect.Equal(t, "the greeting", second.Sh(path+"/bin/greet"), "as sent")
}

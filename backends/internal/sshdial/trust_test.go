package sshdial

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

func listed(s *lab.SSH) string { return fmt.Sprintf("[127.0.0.1]:%d ", s.Port) }

// opensshAgrees has OpenSSH log in with the same known_hosts, and no questions.
func (d *desk) opensshAgrees() {
	d.Helper()
	d.run("ssh", "-F", "config", "-o", "UserKnownHostsFile="+d.path("known_hosts"), "-o", "BatchMode=yes",
		"-o", "StrictHostKeyChecking=yes", "-o", "UpdateHostKeys=no", "box", "true")
}

func TestKnownHost(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	rsa, ecdsa, stale := d.keygen("rsa", "-t", "rsa", "-b", "2048"), d.keygen("ecdsa", "-t", "ecdsa"), d.keygen("stale")
	s := startServer(t, "HostKey "+d.path("rsa"), "HostKey "+d.path("ecdsa"))
	key := d.read(s.HostKey + ".pub")
	for _, text := range []string{
		listed(s) + rsa,
		listed(s) + ecdsa,
		"junk\n@odd * " + stale + "\n|1|bad|hash " + stale + "\n" + listed(s) + "ssh-ed25519 !!\n" + listed(s) + key + "\r",
		listed(s) + stale + "\nother," + listed(s) + key,
		"[127.0.0.?]:* " + key,
		"127.0.0.1 " + key,
	} {
		d.write("known_hosts", text)
		d.logsIn(d.dialer(entryFor("box", s, keyOf(s))))
		d.opensshAgrees()
	}

	d.write("known_hosts", listed(s)+rsa)
	d.run("ssh-keygen", "-H", "-f", "known_hosts")
	expect.Lacks(t, d.read("known_hosts"), "127.0.0.1")
	d.logsIn(d.dialer(entryFor("box", s, keyOf(s))))

	d.write("known_hosts", "pinned "+key)
	d.logsIn(d.dialer(entryFor("box", s, keyOf(s), "HostKeyAlias Pinned")))
	d.opensshAgrees()
	d.logsIn(d.dialer(entryFor("box", s, keyOf(s), "GlobalKnownHostsFile /absent "+s.KnownHosts)))
	d.refused(d.dialerWith(Options{Host: "box", Config: d.path("config"), KnownHosts: d.path("absent")}), "not a known host")
}

func TestUnknownHostIsAskedAbout(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	fingerprint, config := d.fingerprint(s.HostKey), entryFor("box", s, keyOf(s), "HashKnownHosts yes")
	// Neither line speaks of this server, and the last has no end.
	before := "127.0.0.1 " + d.keygen("other") + "\n[*]:*,!" + listed(s) + d.read(s.HostKey+".pub")
	expect.NoError(t, os.WriteFile(d.path("known_hosts"), []byte(before), 0o600))
	d.refused(d.dialer(config), fingerprint, "\nhint: ", "accept-new")

	d.answers = []string{"no", "", "yes"}
	d.refused(d.dialer("StrictHostKeyChecking yes", config), fingerprint, "StrictHostKeyChecking is yes")
	dialer := d.dialer(config)
	d.refused(dialer, "not accepted")
	d.refused(dialer, "not accepted")
	expect.Equal(t, "known_hosts", d.read("known_hosts"), before)
	d.logsIn(dialer)
	d.logsIn(d.dialer(config))
	d.asked(3, fingerprint, "[secret=false]")
	expect.Contains(t, d.read("known_hosts"), before+"\n|1|")
	d.opensshAgrees()
}

func TestAcceptNew(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for _, mode := range []string{"accept-new", "no", "off"} {
		d := newDesk(t)
		d.logsIn(d.dialer(entryFor("box", s, keyOf(s), "StrictHostKeyChecking "+mode, "UserKnownHostsFile ~/.ssh/new/hosts")))
		expect.Equal(t, mode, d.read("new/hosts"), d.read(s.KnownHosts))
	}
}

func TestAcceptedKeyIsKeptWithoutAFile(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t, "RekeyLimit 16K")
	d.answers = []string{d.fingerprint(s.HostKey)}
	dialer := d.dialer(entryFor("box", s, keyOf(s), "UserKnownHostsFile /dev/null"))
	d.logsIn(dialer)
	client := d.logsIn(dialer)
	expect.Equal(t, "bytes across new key exchanges", len(d.remote(client, "head -c 200000 /dev/zero")), 200000)

	// sshd reads its keys anew for each connection.
	d.write(s.HostKey+".pub", d.keygen("new"))
	d.write(s.HostKey, d.read("new"))
	d.refused(dialer, "has changed", "earlier showed")
	d.asked(1)
}

func TestChangedKeyIsAlwaysRefused(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	d.answers = []string{"yes"}
	for _, old := range []string{d.keygen("same"), d.keygen("other", "-t", "ecdsa")} {
		text := "# note\n" + listed(s) + old
		for _, mode := range []string{"ask", "yes", "accept-new", "no"} {
			file := d.write("known_hosts", text)
			d.refused(d.dialer(entryFor("box", s, keyOf(s), "StrictHostKeyChecking "+mode)), "has changed", file+":2", d.fingerprint(s.HostKey), "ssh-keygen -R")
			expect.Equal(t, "known_hosts", d.read("known_hosts"), text)
		}
	}
	d.asked(0)
}

func TestRevokedKey(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	key := d.read(s.HostKey + ".pub")
	d.write("known_hosts", listed(s)+key, "@revoked * "+key)
	d.refused(d.dialer(entryFor("box", s, keyOf(s))), "revoked", "known_hosts:2")

	d.run("ssh-keygen", "-k", "-f", "binary", s.HostKey+".pub")
	for file, want := range map[string]string{s.HostKey + ".pub": "is revoked", "~/.ssh/binary": "binary list", "~/.ssh/absent": "cannot read"} {
		d.refused(d.dialer(entryFor("box", s, keyOf(s), knowing(s), "RevokedHostKeys "+file)), want)
	}
}

func TestHostCertificates(t *testing.T) {
	t.Parallel()
	const good = "-n 127.0.0.1"
	for name, c := range map[string]struct{ signing, known, refusal string }{
		"valid":                   {good, "@cert-authority * CA", ""},
		"listed without the port": {good, "@cert-authority 127.0.0.1 CA", ""},
		"expired, key known":      {good + " -V -2d:-1d", "@cert-authority * CA\n* KEY", ""},
		"no authority, key known": {good, "* KEY", ""},
		"expired":                 {good + " -V -2d:-1d", "@cert-authority * CA", "expired"},
		"for another host":        {"-n other", "@cert-authority * CA", "principal"},
		"authority of others":     {good, "@cert-authority *.test CA", "not a known host"},
		"another authority":       {good, "@cert-authority * KEY", "authority is unknown"},
		"revoked authority":       {good, "@cert-authority * CA\n@revoked * CA", "revoked"},
		"revoked key":             {good, "@cert-authority * CA\n@revoked * KEY", "revoked"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.write("known_hosts", strings.NewReplacer("CA", d.keygen("ca"), "KEY", d.keygen("host", "-t", "ecdsa")).Replace(c.known))
			d.run("ssh-keygen", strings.Fields("-h -s ca -I test "+c.signing+" host.pub")...)
			s := startServer(t, "HostKey "+d.path("host"), "HostCertificate "+d.path("host-cert.pub"))
			if dialer := d.dialer(entryFor("box", s, keyOf(s))); c.refusal != "" {
				d.refused(dialer, c.refusal)
			} else {
				d.logsIn(dialer)
				d.opensshAgrees()
			}
		})
	}
}

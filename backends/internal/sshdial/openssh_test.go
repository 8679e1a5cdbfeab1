package sshdial

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// TestMain lets this program be a ProxyCommand that passes back a descriptor.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "pass-back" {
		m.Run()
		return
	}
	if conn, err := net.Dial("tcp", os.Args[2]); err == nil {
		file, _ := conn.(*net.TCPConn).File()
		_ = syscall.Sendmsg(1, []byte{0}, syscall.UnixRights(int(file.Fd())), nil, 0) // ssh reports a failure
	}
}

// withEachSSH runs a test with the machine's ssh on PATH, and with the newest.
func withEachSSH(t *testing.T, transport string, test func(d *desk)) {
	t.Helper()
	for _, name := range []string{"installed", "newest"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, "ssh")
			testenv.NeedServer(t, lab.SSHMissing)
			d := newDesk(t)
			d.transport = transport
			if name == "newest" {
				testenv.NeedServer(t, lab.NewestSSHMissing)
				d.environ[1] = "PATH=" + lab.NewestSSH + ":" + os.Getenv("PATH")
			}
			test(d)
		})
	}
}

// ssh returns a command for the ssh on the desk's PATH, with the desk's configuration.
func (d *desk) ssh(args ...string) *exec.Cmd {
	program := findSSH(newLocal(d.environ))
	cmd := exec.CommandContext(d.Context(), program, append([]string{"-F", d.path("config")}, args...)...)
	cmd.Env, cmd.SysProcAttr = d.environ, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (d *desk) isNewest() bool { return strings.Contains(d.environ[1], lab.NewestSSH) }

// shell logs in, and returns what a script prints.
func (d *desk) shell(dialer *Dialer, script string) (string, error) {
	client, err := dialer.Dial(d.Context())
	if err != nil {
		return "", err
	}
	defer client.Close()
	shell, err := client.StartShell(io.Discard)
	if err != nil {
		return "", err
	}
	_, writeErr := io.WriteString(shell.Input, script+"\nexit\n")
	output, readErr := io.ReadAll(shell.Output)
	return strings.TrimSpace(string(output)), errors.Join(writeErr, readErr, shell.Wait())
}

func (d *desk) runs(dialer *Dialer, script string) string {
	d.Helper()
	output, err := d.shell(dialer, script)
	expect.NoError(d, err)
	return output
}

// agrees has ssh and a dialer log in to box. Both must reach the account, or
// both fail if that is empty. An error of the system transport must have ssh's words.
func (d *desk) agrees(dialer *Dialer, account string) {
	d.Helper()
	var stderr strings.Builder
	cmd := d.ssh("-o", "BatchMode=yes", "-o", "UpdateHostKeys=no", "box", "id -un")
	cmd.Stderr = &stderr
	theirs, _ := cmd.Output()
	expect.Equal(d, "ssh's account, after "+stderr.String(), strings.TrimSpace(string(theirs)), account)
	ours, err := d.shell(dialer, "id -un")
	expect.Equal(d, fmt.Sprint("our account, after ", err), ours, account)
	expect.Equal(d, "we failed", err != nil, account == "")
	if err != nil && strings.HasPrefix(dialer.Transport(), System) {
		lines := strings.Split(tidy(stderr.String()), "\n")
		expect.Contains(d, err.Error(), lines[len(lines)-1])
	}
}

// startMaster starts the user's own ControlMaster for a host, and returns what ends it.
func (d *desk) startMaster(alias string, args ...string) (stop func()) {
	d.Helper()
	master := d.ssh(append(args, "-M", "-N", "-o", "ControlPersist=no", "-o", "BatchMode=yes", alias)...)
	expect.NoError(d, master.Start())
	stop = func() {
		_ = master.Process.Kill() // it may have ended
		_ = master.Wait()
	}
	d.Cleanup(stop)
	await(func() bool { return d.ssh("-O", "check", alias).Run() == nil })
	return stop
}

func TestLoginsAgreeWithOpenSSH(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	expect.NoError(t, err)
	// A login that ignored a line would reach root, or nothing. account is
	// empty for a failure, and older holds it for versions before 10.
	const fails = "fails"
	logins := map[string]struct{ config, account, older, reason string }{
		"ProxyUseFdpass":            {"Port 1\nProxyUseFdpass yes\nProxyCommand " + self + " pass-back ADDRESS\nHostKeyAlias LISTED", "lab", "", "ProxyUseFdpass"},
		"no descriptor":             {"ProxyUseFdpass yes\nProxyCommand true", fails, "", "ProxyUseFdpass"},
		"KnownHostsCommand":         {"UserKnownHostsFile none\nKnownHostsCommand /bin/cat KNOWN", "lab", "", "KnownHostsCommand"},
		"a command that revokes":    {"KnownHostsCommand /bin/sed \"s/^/@revoked /\" KNOWN", fails, "", "KnownHostsCommand"},
		"localhost":                 {"UserKnownHostsFile /dev/null\nNoHostAuthenticationForLocalhost yes", "lab", "", "NoHostAuthenticationForLocalhost"},
		"localhost, turned off":     {"UserKnownHostsFile /dev/null\nNoHostAuthenticationForLocalhost no", fails, "", ""},
		"Match version":             {"Match version OpenSSH_1?.*\nUser lab\nMatch all\nUser root", "lab", fails, "Match version"},
		"Match another version":     {"Match version OpenSSH_7.*\nUser root", "lab", fails, "Match version"},
		"Match sessiontype":         {"Match sessiontype exec\nUser lab\nMatch all\nUser root", "lab", fails, "Match sessiontype"},
		"Match another sessiontype": {"Match sessiontype shell,none\nUser root", "lab", fails, "Match sessiontype"},
		"Match command":             {"Match command *\nUser root", "root", fails, "Match command"},
		"%j":                        {"Host box\nProxyJump gate\nUserKnownHostsFile HOME/known-%j", "lab", fails, "the token %j"},
		"User from a variable":      {"User ${ACCOUNT}", "lab", fails, "User ${ACCOUNT}"},
		"User from no variable":     {"User ${UNSET}", fails, "", "User ${UNSET}"},
		"User from a token":         {"User %u", "root", fails, "User %u"},
		"RefuseConnection":          {"RefuseConnection \"use the other host\"", fails, "", "RefuseConnection"},
		"BindAddress":               {"BindAddress 127.0.0.1", "lab", "", "BindAddress"},
		"binary revocation list":    {"RevokedHostKeys HOME/revokes-other", "lab", "", "RevokedHostKeys"},
		"revoked in a binary list":  {"RevokedHostKeys HOME/revokes-host", fails, "", "RevokedHostKeys"},
		"ControlPath, no master":    {"ControlMaster no\nControlPath HOME/master", "lab", "", ""},
		"ways in that are unneeded": {"GSSAPIAuthentication yes\nPKCS11Provider /absent.so\nNoHostAuthenticationForLocalhost yes", "lab", "", ""},
	}
	withEachSSH(t, Auto, func(d *desk) {
		s := startServer(d.T, "AllowUsers root")
		d.environ = append(d.environ, "ACCOUNT=lab")
		d.write("known-gate", d.read(s.KnownHosts))
		d.run("ssh-keygen", "-k", "-f", "revokes-host", s.HostKey+".pub")
		d.run("ssh-keygen", "-k", "-f", "revokes-other", s.Key+".pub")
		places := strings.NewReplacer("ADDRESS", s.Addr(), "LISTED", listed(s), "KNOWN", s.KnownHosts, "HOME/", d.path("")+"/")
		for name, login := range logins {
			d.Run(name, func(t *testing.T) {
				d := &desk{T: t, home: d.home, environ: d.environ, transport: Auto, notices: make(chan string, 100)}
				account := login.account
				if !d.isNewest() {
					account = cmp.Or(login.older, account)
				}
				dialer := d.dialer(places.Replace(login.config), entryFor("*", s, keyOf(s), knowing(s)))
				d.agrees(dialer, strings.TrimSuffix(account, fails))
				if login.reason == "" {
					expect.Contains(t, dialer.Transport(), "builtin, since")
					return
				}
				expect.Contains(t, dialer.Transport(), "system (", "lacks "+login.reason)
				d.namesTheCures(login.reason)
			})
		}
	})
}

// namesTheCures expects the login to box to fail for a keyword, where the system's ssh is forbidden or missing.
func (d *desk) namesTheCures(keyword string) {
	d.Helper()
	for cure, options := range map[string]Options{
		"set terminal.ssh_transport to auto": {Transport: Builtin, Environ: d.environ},
		"install OpenSSH's client":           {Environ: []string{"HOME=" + d.home, "PATH=" + d.home}},
	} {
		options.Host, options.Config = "box", d.path("config")
		dialer, err := New(options)
		if err == nil {
			_, err = dialer.Dial(d.Context())
		}
		d.failed(err, false, keyword, "\nhint: "+cure)
	}
}

func TestALiveMasterIsTheOnlyWayIn(t *testing.T) {
	t.Parallel()
	withEachSSH(t, Auto, func(d *desk) {
		s := startServer(d.T, "AllowUsers root")
		dialer := d.dialer(entryFor("box", s, keyOf(s), knowing(s), "ControlMaster auto", "ControlPath "+d.path("%h")))
		stop := d.startMaster("box")
		expect.Equal(d, "with another account in the settings", d.runs(d.dialerWith(Options{Host: "box", Config: d.path("config"), User: "root"}), "id -un"), "root")

		d.admit(s)
		d.agrees(dialer, "lab")
		d.agrees(dialer, "lab")
		expect.Contains(d, dialer.Transport(), "system (", "a ControlMaster is running")
		d.namesTheCures("ControlPath")
		stop()
		d.agrees(dialer, "")
	})
}

func TestALiveMasterForAJumpHost(t *testing.T) {
	t.Parallel()
	withEachSSH(t, Auto, func(d *desk) {
		gate, s := startServer(d.T), startServer(d.T)
		dialer := d.dialer(entryFor("box", s, keyOf(s), knowing(s), "ProxyJump gate"), entryFor("gate", gate, keyOf(gate), knowing(gate), "ControlPath "+d.path("%C")))
		d.startMaster("gate")
		d.admit(gate)
		d.agrees(dialer, "lab")
	})
}

func TestAMasterGivesTheShellNoAgent(t *testing.T) {
	t.Parallel()
	withEachSSH(t, Auto, func(d *desk) {
		s := startServer(d.T)
		d.startAgent(s.Key)
		dialer := d.dialer(entryFor("box", s, keyOf(s), knowing(s), "ForwardAgent yes", "ControlPath "+d.path("master")))
		d.startMaster("box")
		expect.NoError(d, d.ssh("box", `test -S "$SSH_AUTH_SOCK"`).Run())
		expect.Equal(d, "the agent there", d.runs(dialer, "echo ${SSH_AUTH_SOCK-none}"), "none")
	})
}

func TestADeadLinkUnderAMaster(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	d.transport = Auto
	relay := startRelay(t, s)
	dialer := d.dialer(relayed("box", s, relay), "ControlPath "+d.path("master"), "ServerAliveInterval 1", "ServerAliveCountMax 2", "ConnectTimeout 3")
	d.startMaster("box", "-o", "ServerAliveInterval=0")
	client, shell := d.startShell(dialer)
	// More probes are answered than the count allows to be missed.
	for range 4 {
		await(func() bool { return client.(*systemClient).heard.Load() || client.Err() != nil })
		await(func() bool { return !client.(*systemClient).heard.Load() || client.Err() != nil })
	}
	expect.NoError(t, client.Err())

	relay.Freeze()
	d.failed(shell.Wait(), true, "keep-alives went unanswered")
	expect.Equal(t, "past the master", d.runs(dialer, "id -un"), "lab")
	expect.Contains(t, dialer.Transport(), "builtin")
}

func TestAlgorithmsThatOnlyOpenSSHHas(t *testing.T) {
	t.Parallel()
	withEachSSH(t, Auto, func(d *desk) {
		s := startServer(d.T, "KexAlgorithms sntrup761x25519-sha512@openssh.com")
		d.agrees(d.dialer(entryFor("box", s, keyOf(s), knowing(s))), "lab")
		d.namesTheCures("sntrup761x25519")
	})
}

func TestKeysThatOnlyOpenSSHReads(t *testing.T) {
	t.Parallel()
	withEachSSH(t, Auto, func(d *desk) {
		s := startServer(d.T)
		for name, args := range map[string][]string{"cipher": {"-Z", "aes256-gcm@openssh.com"}, "pkcs8": {"-t", "ecdsa", "-m", "PKCS8"}} {
			d.admit(s, d.keygen(name, append(args, "-N", "secret")...))
			d.answers = []string{"secret", "secret"}
			dialer := d.dialer(entryFor("box", s, knowing(s), "IdentityFile "+d.path(name)))
			expect.Equal(d, name, d.runs(dialer, "id -un"), "lab")
			expect.Contains(d, dialer.Transport(), "system (", "the kind of key in "+d.path(name))
		}
	})
}

// No device is at hand, so ssh fails where it would ask for a touch.
func TestASecurityKeyIsLeftToOpenSSH(t *testing.T) {
	t.Parallel()
	withEachSSH(t, Auto, func(d *desk) {
		public := ssh.Marshal(struct {
			Type        string
			Key         []byte
			Application string
		}{ssh.KeyAlgoSKED25519, ed25519.NewKeyFromSeed(make([]byte, 32))[32:], "ssh:"})
		// The format is that of OpenSSH's PROTOCOL.key and PROTOCOL.u2f.
		private := slices.Concat(make([]byte, 8), public, []byte{1}, ssh.Marshal(struct{ Handle, Reserved, Comment string }{Handle: "handle"}))
		for i := byte(1); len(private)%8 != 0; i++ {
			private = append(private, i)
		}
		file := ssh.Marshal(struct {
			Cipher, KDF, Options string
			Keys                 uint32
			Public, Private      []byte
		}{"none", "none", "", 1, public, private})
		key := d.write("sk", string(pem.EncodeToMemory(&pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: append([]byte("openssh-key-v1\x00"), file...)})))
		s := startServer(d.T)
		d.admit(s, d.read(d.write("sk.pub", d.run("ssh-keygen", "-y", "-f", key))))
		config := entryFor("box", s, knowing(s), "IdentityFile "+key, "SecurityKeyProvider /absent.so")
		dialer := d.dialer(config)
		d.agrees(dialer, "")
		expect.Contains(d, dialer.Transport(), "system (", "a security key")
		d.namesTheCures("a security key")

		d.run("ssh-keygen", "-p", "-a", "1", "-N", "secret", "-f", key)
		dialer = d.dialer(config)
		d.agrees(dialer, "")
		expect.Contains(d, dialer.Transport(), "system (", "a security key")
	})
}

// No ticket or token is at hand, so ssh goes on to the password.
func TestOtherWaysInComeBeforeAPassword(t *testing.T) {
	t.Parallel()
	s := startServer(t, "PasswordAuthentication yes", "GSSAPIAuthentication yes", "HostbasedAuthentication yes")
	for _, line := range []string{"GSSAPIAuthentication yes", "HostbasedAuthentication yes", "PKCS11Provider /absent.so"} {
		d := newDesk(t)
		d.transport, d.answers = Auto, []string{lab.SSHPassword}
		dialer := d.dialer(entryFor("box", s, knowing(s), "IdentityFile "+d.path("absent"), line))
		expect.Equal(t, line, d.runs(dialer, "id -un"), "lab")
		d.asked(1, "lab@127.0.0.1's password")
		d.namesTheCures(strings.Fields(line)[0])
	}
}

func TestALoginLink(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{Builtin, System} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.transport = transport
			holding, follow, err := lab.SSHHolding(d.home)
			expect.NoError(t, err)
			s := startServer(t, holding...)
			// The person takes longer than these limits allow a machine.
			dialer := d.dialer(entryFor("box", s, keyOf(s), knowing(s), "ConnectTimeout 2", "ServerAliveInterval 1", "ServerAliveCountMax 2"))
			shown := make(chan string, 1)
			go func() {
				shown <- <-d.notices
				<-time.After(5 * time.Second)
				_ = follow() // the login fails too
			}()
			expect.Equal(t, "account", d.runs(dialer, "id -un"), "lab")
			notice := <-shown
			expect.Contains(t, notice, dialer.String(), lab.SSHLink)
			expect.Lacks(t, notice, "\x1b")

			d.agrees(dialer, "lab")
			expect.Equal(t, "further notices", len(d.notices), 0)
			theirs, err := d.ssh("box", "true").CombinedOutput()
			expect.NoError(t, err)
			expect.Contains(t, string(theirs), lab.SSHLink)
		})
	}
}

func TestAnSSHInTheRepositoryIsNotRun(t *testing.T) {
	d := newDesk(t)
	expect.NoError(t, os.Chmod(d.write("bin/ssh", "#!/bin/sh"), 0o700))
	t.Chdir(filepath.Dir(d.path("bin")))
	_, err := New(Options{Host: "box", Transport: System, Environ: []string{"PATH=bin:./bin:"}})
	d.failed(err, false, "there is no ssh", "hint: install")
}

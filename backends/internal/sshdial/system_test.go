package sshdial

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

func (d *desk) startShell(dialer *Dialer) (Client, *Shell) {
	d.Helper()
	client, err := dialer.Dial(d.Context())
	expect.NoError(d, err)
	d.Cleanup(func() { _ = client.Close() })
	shell, err := client.StartShell(io.Discard)
	expect.NoError(d, err)
	return client, shell
}

func (d *desk) lacksFile(name string) {
	d.Helper()
	_, err := os.Lstat(d.path(name))
	expect.Equal(d, name+" is absent", os.IsNotExist(err), true)
}

func TestTheSystemsSSHIsKeptToAPlainStream(t *testing.T) {
	t.Parallel()
	withEachSSH(t, System, func(d *desk) {
		s := startServer(d.T, "AcceptEnv *", "LogLevel DEBUG1", "X11Forwarding yes")
		d.startAgent(s.Key)
		d.environ = append(d.environ, "DISPLAY=:77", "MINE=secret")
		dialer := d.dialer("Host box", "ProxyJump gate", entryFor("*", s, keyOf(s), knowing(s)),
			"ForwardAgent yes", "ForwardX11 yes", "ForwardX11Trusted yes", "SendEnv MINE", "RequestTTY force", "EscapeChar ~", "Tunnel yes",
			"LocalForward "+d.path("forward")+" "+s.Addr(), "RemoteForward "+s.Home+"/forward "+s.Addr(),
			"RemoteCommand echo other", "PermitLocalCommand yes", "LocalCommand touch "+d.path("local"),
			"SessionType none", "StdinNull yes", "ForkAfterAuthentication yes", "LogLevel QUIET",
			"ControlMaster auto", "ControlPersist 5", "ControlPath "+d.path("master-%n"))
		expect.Equal(d, "output", d.runs(dialer, "echo '\n~.' ${SSH_AUTH_SOCK-} ${SSH_TTY-} ${DISPLAY-} ${MINE-}"), "~.")
		for _, name := range []string{"forward", s.Home + "/forward", "local", "master-box", "master-gate"} {
			d.lacksFile(name)
		}
		expect.Contains(d, s.Log(), "request exec")
		for _, request := range []string{"x11-req", "pty-req", "auth-agent-req", "streamlocal-forward", "tun@openssh.com"} {
			expect.Lacks(d, s.Log(), request)
		}
	})
}

func TestTheSystemsSSHRefusesAChangedKey(t *testing.T) {
	t.Parallel()
	withEachSSH(t, System, func(d *desk) {
		s := startServer(d.T)
		stale := "UserKnownHostsFile " + d.write("stale", listed(s)+d.keygen("other"))
		for _, host := range []string{"box", "gate", "first"} {
			d.refused(d.dialer("Host "+host, stale, "Host box", "ProxyJump gate", "Host gate", "ProxyJump first",
				entryFor("*", s, keyOf(s), knowing(s), "StrictHostKeyChecking no")), "HAS CHANGED", "hint: if you know")
		}
		d.runs(d.dialer(entryFor("box", s, keyOf(s), "StrictHostKeyChecking no", "UserKnownHostsFile "+d.path("new"))), "true")
		expect.Contains(d, d.read("new"), d.read(s.HostKey+".pub"))
	})
}

func TestTheSettingsHoldForTheSystemsSSH(t *testing.T) {
	t.Parallel()
	withEachSSH(t, System, func(d *desk) {
		s := startServer(d.T)
		config := d.write("odd [name] %h", "Host box", "ProxyJump gate", "User other", "Port 1", "HostName 127.0.0.1",
			entryFor("gate", s, keyOf(s)), "Host *", "UserKnownHostsFile "+d.write("stale", listed(s)+d.keygen("other")))
		expect.NoError(d, os.Chmod(config, 0o664))
		options := Options{
			Host: "box", User: s.User, Port: s.Port, Config: config,
			Key: d.write(`a "key" %h`, d.read(s.Key)), KnownHosts: d.write("known %h", d.read(s.KnownHosts)),
		}
		dialer := d.dialerWith(options)
		expect.Equal(d, "account", d.runs(dialer, "id -un"), "lab")
		expect.Equal(d, "name", dialer.String(), "lab@"+s.Addr())

		options.User = "$(id)"
		d.refused(d.dialerWith(options), "correct terminal.ssh_user")
		_, err := New(Options{Host: "-oProxyCommand=true", Transport: System, Environ: d.environ})
		d.failed(err, false, "is not a host name")
	})
}

func TestTheSystemsSSHReadsTheUsualFiles(t *testing.T) {
	t.Parallel()
	withEachSSH(t, System, func(d *desk) {
		d.write("config", "Include more")
		d.write("more", "Host box", "Port 7", "Match exec \"pwd >"+d.path("folder")+"\"")
		system := d.dialerWith(Options{Host: "box"}).system
		expect.NoError(d, system.resolve(d.Context()))
		expect.Equal(d, "port", system.hops[0].values["port"], "7")
		expect.Equal(d, "where its commands start", d.read("folder"), "/")
		// Debian's file for the system differs from the default in this.
		usual, err := exec.Command(system.program, "-G", "box").Output()
		expect.NoError(d, err)
		expect.Contains(d, string(usual), "hashknownhosts "+system.hops[0].values["hashknownhosts"])
	})
}

func TestFailuresOfTheSystemsSSHAreSorted(t *testing.T) {
	t.Parallel()
	withEachSSH(t, System, func(d *desk) {
		s := startServer(d.T, "PasswordAuthentication yes")
		rest := entryFor("*", s, keyOf(s), knowing(s))
		_, silent := listen(d.T)
		d.unreachable(d.dialer(closedPort(d.T), rest), "Connection refused")
		d.unreachable(d.dialer(silent, "ConnectTimeout 1", rest), "timed out")
		d.unreachable(d.dialer("ProxyCommand sh -c 'echo token expired >&2'", rest), "token expired")
		d.unreachable(d.dialer("Host box", closedPort(d.T), "ProxyJump gate", rest), "Connection refused")
		d.refused(d.dialer("ProxyCommand no-such-program", rest), "no-such-program", "hint: install")
		d.refused(d.dialer("User nobody", rest), "Permission denied")
		d.refused(d.dialer("Host box", "ProxyJump nobody@gate", rest), "nobody@127.0.0.1: Permission denied")
		d.refused(d.dialer("UserKnownHostsFile /dev/null", rest), "Host key verification failed", "accept-new")
		d.refused(d.dialer("", "Typo yes", rest), d.path("config")+": line 2: Bad configuration option: typo")
		d.refused(d.dialer("ProxyJump gate"), "loop")
	})
}

func TestHowAShellEnds(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{Builtin, System} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			d, s := newDesk(t), startServer(t)
			d.transport = transport
			relay := startRelay(t, s)
			dialer := d.dialer(relayed("box", s, relay), "ServerAliveInterval 1", "ServerAliveCountMax 2")
			_, err := d.shell(dialer, "exit 3")
			d.failed(err, false, "exited with status 3")

			_, shell := d.startShell(dialer)
			_, err = io.WriteString(shell.Input, "exec head -c 1000000 /dev/zero\n")
			expect.NoError(t, errors.Join(err, shell.Wait()))
			unread, err := io.ReadAll(shell.Output)
			expect.NoError(t, err)
			expect.Equal(t, "the output that was unread at the end", len(unread), 1000000)

			client, shell := d.startShell(dialer)
			expect.NoError(t, client.Close())
			d.failed(shell.Wait(), true, "has dropped")
			expect.NoError(t, client.Err())

			for _, fault := range []func(){relay.Cut, relay.Freeze} {
				client, shell = d.startShell(dialer)
				fault()
				_, _ = io.Copy(io.Discard, shell.Output)
				d.failed(shell.Wait(), true)
				d.failed(client.Err(), true, "lost the connection to "+dialer.String())
			}
		})
	}
}

func TestAnAccountWithoutAShellIsHeard(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t, "ForceCommand echo not here; echo nor there >&2; exit 1")
	d.transport = System
	client, err := d.dialer(entryFor("box", s, keyOf(s), knowing(s))).Dial(t.Context())
	expect.NoError(t, err)
	defer client.Close()
	stderr := &capture.Tail{Limit: 100}
	shell, err := client.StartShell(stderr)
	expect.NoError(t, err)
	output, err := io.ReadAll(shell.Output)
	expect.NoError(t, err)
	d.failed(shell.Wait(), false, "status 1")
	expect.Equal(t, "what it said", string(output)+stderr.String(), "not here\nnor there\n")
}

func TestTheSystemsSSHAsksOnce(t *testing.T) {
	t.Parallel()
	withEachSSH(t, System, func(d *desk) {
		s := startServer(d.T, "PasswordAuthentication yes", "AuthenticationMethods publickey,password")
		d.admit(s, d.keygen("key", "-N", "secret"))
		config := entryFor("box", s, "IdentityFile "+d.path("key"), "UserKnownHostsFile /dev/null")
		d.refused(d.dialer(config, "StrictHostKeyChecking accept-new"), "Permission denied", "nobody attends")

		d.answers = []string{"yes", "wrong", "secret", lab.SSHPassword}
		dialer := d.dialer(config)
		var logins sync.WaitGroup
		for range 3 {
			logins.Go(func() {
				if _, err := d.shell(dialer, "true"); err != nil {
					d.Error(err)
				}
			})
		}
		logins.Wait()
		d.asked(4, d.fingerprint(s.HostKey), "? [secret=false]", d.path("key")+"': [secret=true]", "password: [secret=true]")

		_, err := d.dialer(config).Dial(d.Context())
		expect.Equal(d, "a failed question ends the login", errors.Is(err, errNoAnswer), true)
	})
}

// sshd asks for a second factor only with a PAM module, so the library's server does here.
func TestTheSystemsSSHAsksForEachOneTimeCode(t *testing.T) {
	t.Parallel()
	withEachSSH(t, System, func(d *desk) {
		d.keygen("host")
		key, err := ssh.ParsePrivateKey([]byte(d.read("host")))
		expect.NoError(d, err)
		heard := make(chan string, 2)
		server := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "Open your app", []string{"Password: ", "\x1b[2JCode: "}, []bool{false, false})
			heard <- strings.Join(answers, " ")
			return nil, err
		}}
		server.AddHostKey(key)
		listener, config := listen(d.T)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go echoOnce(conn, server)
			}
		}()

		d.answers = []string{"secret", "111", "222"}
		dialer := d.dialer(config, "StrictHostKeyChecking accept-new", "UserKnownHostsFile "+d.path("known"), "PubkeyAuthentication no")
		for _, want := range []string{"secret 111", "secret 222"} {
			d.startShell(dialer)
			expect.Equal(d, "answers", <-heard, want)
		}
		d.asked(3, "Code: [secret=true]")
		expect.Lacks(d, d.questions[1], "\x1b")
		var shown string
		for len(d.notices) > 0 {
			shown += <-d.notices
		}
		expect.Contains(d, shown, "Open your app")
	})
}

// echoOnce serves a shell that knows one echo command.
func echoOnce(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		if channel, requests, err := opening.Accept(); err == nil {
			_ = (<-requests).Reply(true, nil)
			line, _ := bufio.NewReader(channel).ReadString('\n')
			_, _ = io.WriteString(channel, strings.TrimPrefix(line, "echo "))
		}
	}
}

func TestTheSystemsSSHIsCancelled(t *testing.T) {
	t.Parallel()
	for _, keyword := range []string{"Match exec", "ProxyCommand"} {
		d := newDesk(t)
		d.transport = System
		line, ended := d.stubborn()
		script := "sh " + d.write("script", line, "touch "+d.path("started"), "wait")
		if keyword == "Match exec" {
			script = quote(script)
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			await(func() bool { return os.Remove(d.path("started")) == nil })
		}()
		_, err := d.dialer("ConnectTimeout 3600", keyword+" "+script).Dial(ctx)
		expect.Equal(t, "error", err, context.Canceled)
		ended()
	}
}

func TestTheSystemsSSHEndsWithItsOwner(t *testing.T) {
	t.Parallel()
	if config := os.Getenv("OWNER_CONFIG"); config != "" {
		dialer, err := New(Options{Host: "box", Config: config, Transport: System, Environ: os.Environ()})
		expect.NoError(t, err)
		_, err = dialer.Dial(t.Context())
		t.Fatal("the owner was not killed:", err)
	}
	d := newDesk(t)
	listener, config := listen(t)
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append([]string{"TMPDIR=" + d.home, "OWNER_CONFIG=" + d.write("config", config, "ConnectTimeout 3600")}, d.environ...)
	expect.NoError(t, owner.Start())
	conn, err := listener.Accept()
	expect.NoError(t, err)
	defer conn.Close()
	scratch := func() int {
		folders, _ := filepath.Glob(d.home + "/berth-ssh-*")
		return len(folders)
	}
	expect.Equal(t, "folders during the login", scratch(), 1)

	expect.NoError(t, owner.Process.Kill())
	expect.Contains(t, fmt.Sprint(owner.Wait()), "killed")
	_, _ = io.Copy(io.Discard, conn)
	await(func() bool { return scratch() == 0 })
}

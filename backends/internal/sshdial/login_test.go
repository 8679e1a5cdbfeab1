package sshdial

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

// admit makes these keys the only ones that the server lets in.
func (d *desk) admit(s *lab.SSH, keys ...string) { d.write(s.AuthorizedKeys, keys...) }

func TestLoginFromOptionsAlone(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	client := d.logsIn(d.dialerWith(Options{Host: "127.0.0.1", Port: s.Port, User: s.User, Key: s.Key, KnownHosts: s.KnownHosts, Config: "none"}))
	expect.NoError(t, client.Err())
	expect.NoError(t, client.Close())
	expect.NoError(t, client.Close())
	_ = client.Wait()
	expect.NoError(t, client.Err())
}

func TestDefaultKeysOfEveryType(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	for _, key := range []string{d.keygen("id_rsa", "-t", "rsa", "-b", "2048"), d.keygen("id_ecdsa", "-t", "ecdsa"), d.keygen("id_ed25519")} {
		d.admit(s, key)
		d.logsIn(d.dialer(entryFor("box", s, knowing(s))))
	}
}

func TestLoginDenied(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	d.refused(d.dialer(entryFor("box", s, knowing(s))), "no key to offer", "\nhint: ")
	d.keygen("wrong")
	d.write("junk", "not a key")
	d.environ = append(d.environ, "SSH_AUTH_SOCK="+d.path("gone"))
	files := "IdentityFile ~/.ssh/absent\nIdentityFile ~/.ssh/junk\nIdentityFile ~/.ssh/wrong"
	d.refused(d.dialer(entryFor("box", s, knowing(s), files)), "offered "+d.path("wrong"), "junk is not a private key", "gone does not answer")
	d.logsIn(d.dialer(entryFor("box", s, knowing(s), files, keyOf(s))))
}

func TestPassphrase(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"openssh": nil, "rsa": {"-t", "rsa", "-b", "2048"}, "pem": {"-t", "ecdsa", "-m", "PEM"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, s := newDesk(t), startServer(t)
			d.keygen("unwanted", "-N", "other secret")
			d.admit(s, d.keygen("key", append(args, "-N", "secret")...))
			expect.NoError(t, os.Remove(d.path("key.pub")))
			config := entryFor("box", s, knowing(s), "IdentityFile ~/.ssh/unwanted", "IdentityFile ~/.ssh/key")
			d.refused(d.dialer(config), "needs its passphrase", "ssh-add "+d.path("key"))

			d.answers = []string{"one", "two", "three", "four", "five", "secret"}
			dialer := d.dialer(config)
			d.refused(dialer, "ssh-add")
			d.asked(3, "Passphrase for "+d.path("key")+": [secret=true]")
			d.logsIn(dialer)
			d.logsIn(dialer)
			d.asked(6)
			expect.Lacks(t, strings.Join(d.questions, ""), "unwanted")
		})
	}
}

func TestLockedKeyIsPassedOver(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	d.admit(s, d.keygen("key", "-N", "secret"), d.read(s.Key+".pub"))
	config := entryFor("box", s, knowing(s), "IdentityFile ~/.ssh/key", keyOf(s))
	d.logsIn(d.dialer(config))

	d.answers = []string{""}
	dialer := d.dialer(config)
	d.logsIn(dialer)
	d.logsIn(dialer)
	d.logsIn(d.dialer("BatchMode yes", config))
	d.asked(1)

	_, err := d.dialer(config).Dial(t.Context())
	expect.Equal(t, "a failed question ends the login", errors.Is(err, errNoAnswer), true)
}

func TestAgent(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	d.admit(s, d.keygen("key", "-t", "rsa", "-b", "2048"))
	d.keygen("other")
	d.startAgent("other", "key")
	d.run("ssh-keygen", "-p", "-a", "1", "-N", "secret", "-f", "key")
	d.answers = []string{}
	dialer := func(lines ...string) *Dialer { return d.dialer(entryFor("box", s, append(lines, knowing(s))...)) }

	client := d.logsIn(dialer("ForwardAgent yes"))
	expect.Equal(t, "the agent there", d.remote(client, "echo ${SSH_AUTH_SOCK-none}"), "none")
	d.logsIn(dialer("IdentitiesOnly yes", "IdentityFile ~/.ssh/key"))
	d.logsIn(dialer("IdentitiesOnly yes", "IdentityFile ~/.ssh/key.pub"))
	d.refused(dialer("IdentitiesOnly yes", "IdentityFile ~/.ssh/other"), "offered "+d.path("other")+"\n")
	d.refused(dialer("IdentityAgent none", "IdentityFile ~/.ssh/key.pub"), "key.pub is not in the agent")
	d.refused(dialer("PubkeyAuthentication no"), "it takes publickey")

	d.environ = append(d.environ, "SSH_AUTH_SOCK=", "MINE="+d.path("agent"))
	for _, socket := range []string{"~/.ssh/agent", "$MINE", "${MINE}"} {
		d.logsIn(dialer("IdentityAgent " + socket))
	}
	d.asked(0)
}

func TestFullAgent(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t, "MaxAuthTries 2")
	for _, name := range []string{"a", "b", "c"} {
		d.keygen(name)
	}
	d.startAgent("a", "b", "c")
	d.refused(d.dialer(entryFor("box", s, knowing(s), keyOf(s))), "too many", "IdentitiesOnly")
	d.logsIn(d.dialerWith(Options{Host: "box", Config: d.path("config"), Key: s.Key}))
}

func TestUserCertificates(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"ed25519", "rsa"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.keygen("ca")
			s := startServer(t, "TrustedUserCAKeys "+d.path("ca.pub"))
			dialer := func(lines ...string) *Dialer { return d.dialer(entryFor("box", s, append(lines, knowing(s))...)) }
			d.keygen("key", "-t", kind, "-b", "2048")
			d.refused(dialer("IdentityFile ~/.ssh/key"), "did not accept")
			d.run("ssh-keygen", "-s", "ca", "-I", "test", "-n", s.User, "key.pub")
			d.logsIn(dialer("IdentityFile ~/.ssh/key"))

			d.startAgent("key")
			d.logsIn(dialer())
			d.run("ssh-add", "-D")
			expect.NoError(t, os.Rename(d.path("key-cert.pub"), d.path("elsewhere")))
			d.run("ssh-add", "key")
			d.logsIn(dialer("CertificateFile ~/.ssh/elsewhere"))

			d.run("ssh-keygen", "-p", "-a", "1", "-N", "secret", "-f", "key")
			d.answers = []string{"secret"}
			d.logsIn(dialer("IdentityAgent none", "IdentityFile ~/.ssh/key", "CertificateFile ~/.ssh/elsewhere"))
			d.asked(1)
		})
	}
}

func TestPassword(t *testing.T) {
	t.Parallel()
	for name, config := range map[string][]string{
		"plain":                   {"PasswordAuthentication yes"},
		"keyboard":                {"KbdInteractiveAuthentication yes", "UsePAM yes"},
		"keyboard has no backend": {"KbdInteractiveAuthentication yes", "PasswordAuthentication yes"},
		"after a key":             {"PasswordAuthentication yes", "AuthenticationMethods publickey,password"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, s := newDesk(t), startServer(t, config...)
			entry := entryFor("box", s, knowing(s))
			if name == "after a key" {
				entry += "\n" + keyOf(s)
			}
			d.refused(d.dialer(entry), "nobody is there")
			d.answers = []string{lab.SSHPassword}
			dialer := d.dialer(entry)
			d.logsIn(dialer)
			d.logsIn(dialer)
			d.asked(1, "Password", fmt.Sprintf("lab@%s", s.Addr()), "[secret=true]")
		})
	}
}

func TestWrongPassword(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t, "PasswordAuthentication yes")
	d.answers = []string{"one", "two", "three", "four", lab.SSHPassword}
	d.refused(d.dialer(entryFor("box", s, knowing(s), "PasswordAuthentication no")), "did not accept")
	dialer := d.dialer(entryFor("box", s, knowing(s)))
	d.refused(dialer, "did not accept")
	d.asked(3)
	d.logsIn(dialer)
}

// sshd asks for a second factor only with a PAM module, so the library's server does here.
func TestOneTimeCodeIsAskedForEachTime(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.keygen("host")
	key, err := ssh.ParsePrivateKey([]byte(d.read("host")))
	expect.NoError(t, err)
	heard := make(chan string, 2)
	server := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		answers, err := ask("\x1b[2JTwo steps", "", []string{"Password: ", "Code: "}, []bool{false, true})
		heard <- strings.Join(answers, " ")
		return nil, err
	}}
	server.AddHostKey(key)
	listener, config := listen(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if secured, _, _, err := ssh.NewServerConn(conn, server); err == nil {
				_ = secured.Wait()
			}
		}
	}()

	d.answers = []string{"secret", "111", "222"}
	dialer := d.dialer(config, "StrictHostKeyChecking accept-new")
	for _, want := range []string{"secret 111", "secret 222"} {
		client, err := dialer.Dial(t.Context())
		expect.NoError(t, err)
		expect.NoError(t, client.Close())
		expect.Equal(t, "answers", <-heard, want)
	}
	d.asked(3, "Two steps\nPassword: [secret=true]", "Code: [secret=false]")
	expect.Lacks(t, d.questions[0], "\x1b")
}

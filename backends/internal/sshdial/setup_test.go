package sshdial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// desk is a user's machine: a throwaway home, and the person at it.
type desk struct {
	*testing.T
	home    string
	environ []string
	// answers are what the person will say, and questions what was asked.
	answers, questions []string
	// transport is that of the dialers. notices receives what they show.
	transport string
	notices   chan string
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	// The path of the agent's socket must be short.
	home, err := os.MkdirTemp("", "home")
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, os.RemoveAll(home)) })
	expect.NoError(t, os.Mkdir(home+"/.ssh", 0o700))
	return &desk{T: t, home: home, transport: Builtin, notices: make(chan string, 100), environ: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}}
}

func startServer(t *testing.T, config ...string) *lab.SSH {
	t.Helper()
	testenv.NeedServer(t, lab.SSHMissing)
	server, err := lab.StartSSH(lab.SSHOptions{Shell: "sh", Config: config})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	return server
}

func startRelay(t *testing.T, s *lab.SSH) *lab.Relay {
	t.Helper()
	relay, err := lab.StartRelay(s.Addr(), 0)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, relay.Close()) })
	return relay
}

// path returns the path of a file in ~/.ssh.
func (d *desk) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.home, ".ssh", name)
}

func (d *desk) write(name string, lines ...string) string {
	d.Helper()
	expect.NoError(d, os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	expect.NoError(d, os.WriteFile(d.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return d.path(name)
}

func (d *desk) read(name string) string {
	d.Helper()
	text, err := os.ReadFile(d.path(name))
	expect.NoError(d, err)
	return strings.TrimSpace(string(text))
}

// run runs a program in ~/.ssh.
func (d *desk) run(program string, args ...string) string {
	d.Helper()
	testenv.Need(d, program)
	cmd := exec.Command(program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = d.path(""), d.environ, &stderr
	output, err := cmd.Output()
	if err != nil {
		d.Fatalf("%v: %v: %s", cmd, err, &stderr)
	}
	return string(output)
}

// keygen makes a pair of keys and returns the public one.
func (d *desk) keygen(name string, args ...string) string {
	d.Helper()
	d.run("ssh-keygen", append([]string{"-q", "-t", "ed25519", "-a", "1", "-N", "", "-f", name}, args...)...)
	return d.read(name + ".pub")
}

func (d *desk) fingerprint(name string) string {
	return strings.Fields(d.run("ssh-keygen", "-lf", name))[1]
}

// startAgent starts an agent, puts it in the environment and loads the keys.
func (d *desk) startAgent(keys ...string) {
	d.Helper()
	testenv.Need(d, "ssh-agent")
	agent := exec.CommandContext(d.Context(), "ssh-agent", "-D", "-a", d.path("agent"))
	expect.NoError(d, agent.Start())
	d.Cleanup(func() { _ = agent.Wait() })
	await(func() bool {
		conn, err := net.Dial("unix", d.path("agent"))
		return err == nil && conn.Close() == nil
	})
	d.environ = append(d.environ, "SSH_AUTH_SOCK="+d.path("agent"))
	d.run("ssh-add", keys...)
}

// await polls for what sends no signal. The test's own limit is the only one.
func await(happened func() bool) {
	for tick := time.Tick(2 * time.Millisecond); !happened(); {
		<-tick
	}
}

// entryFor returns a Host block that names the server, after the lines given.
func entryFor(alias string, s *lab.SSH, lines ...string) string {
	return fmt.Sprintf("Host %s\n%s\nHostName 127.0.0.1\nPort %d\nUser %s\nGlobalKnownHostsFile none", alias, strings.Join(lines, "\n"), s.Port, s.User)
}

func keyOf(s *lab.SSH) string   { return "IdentityFile " + s.Key }
func knowing(s *lab.SSH) string { return "UserKnownHostsFile " + s.KnownHosts }

// dialer returns a dialer for the host "box" in a configuration. Somebody is
// there only if answers are ready.
func (d *desk) dialer(config ...string) *Dialer {
	d.Helper()
	return d.dialerWith(Options{Host: "box", Config: d.write("config", config...)})
}

func (d *desk) dialerWith(options Options) *Dialer {
	d.Helper()
	options.Environ, options.Transport = d.environ, d.transport
	options.Notice = func(text string) { d.notices <- text }
	if d.answers != nil && options.Ask == nil {
		options.Ask = d.ask
	}
	dialer, err := New(options)
	expect.NoError(d, err)
	return dialer
}

var errNoAnswer = errors.New("the person has left")

func (d *desk) ask(_ context.Context, question string, secret bool) (answer string, err error) {
	d.questions = append(d.questions, fmt.Sprintf("%s[secret=%t]", question, secret))
	if len(d.answers) == 0 {
		return "", errNoAnswer
	}
	answer, d.answers = d.answers[0], d.answers[1:]
	return answer, nil
}

func (d *desk) asked(times int, parts ...string) {
	d.Helper()
	if len(d.questions) != times {
		d.Errorf("want %d questions, got %q", times, d.questions)
	}
	expect.Contains(d, strings.Join(d.questions, "\n"), parts...)
}

// logsIn dials, and proves the connection by running a command.
func (d *desk) logsIn(dialer *Dialer) *Conn {
	d.Helper()
	client, err := dialer.Dial(d.Context())
	expect.NoError(d, err)
	d.Cleanup(func() { _ = client.Close() })
	expect.Equal(d, "output", d.remote(client.(*Conn), "echo in"), "in")
	return client.(*Conn)
}

func (d *desk) remote(client *Conn, command string) string {
	d.Helper()
	session, err := client.NewSession()
	expect.NoError(d, err)
	defer session.Close()
	output, err := session.Output(command)
	expect.NoError(d, err)
	return strings.TrimSpace(string(output))
}

// refused expects a failure that another try would not mend.
func (d *desk) refused(dialer *Dialer, parts ...string) {
	d.Helper()
	_, err := dialer.Dial(d.Context())
	d.failed(err, false, parts...)
}

func (d *desk) unreachable(dialer *Dialer, parts ...string) {
	d.Helper()
	_, err := dialer.Dial(d.Context())
	d.failed(err, true, parts...)
}

func (d *desk) failed(err error, passing bool, parts ...string) {
	d.Helper()
	if err == nil {
		d.Fatal("there was no error")
	}
	d.Log(err)
	expect.Equal(d, "worth another try", errors.Is(err, ErrUnreachable), passing)
	expect.Contains(d, err.Error(), parts...)
}

package sshdial

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// proxied returns a Host block whose ProxyCommand is a script that runs these
// lines, and then relays.
func (d *desk) proxied(s *lab.SSH, lines ...string) string {
	d.Helper()
	testenv.Need(d, "ssh")
	gate := d.write("gate", entryFor("gate", s, keyOf(s), knowing(s), "BatchMode yes"))
	script := d.write("proxy", append(lines, `exec ssh -F `+gate+` -W "$1:$2" gate`)...)
	return entryFor("box", s, keyOf(s), knowing(s), "ProxyCommand sh "+script+" %h %p '%r' %n 100%%")
}

// stubborn returns a line that leaves a process which ignores its input and
// hang-ups, and a function that waits for that process to end.
func (d *desk) stubborn() (line string, ended func()) {
	d.Helper()
	expect.NoError(d, syscall.Mkfifo(d.path("pipe"), 0o600))
	said := make(chan []byte, 1)
	go func() {
		text, _ := os.ReadFile(d.path("pipe"))
		said <- text
	}()
	return `{ trap '' HUP; echo started; sleep 3600 & } >` + d.path("pipe") + " 2>&1", func() {
		expect.Equal(d, "its output", string(<-said), "started\n")
	}
}

func TestProxyCommand(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for _, shell := range []string{"sh", "fish", "tcsh"} {
		d := newDesk(t)
		testenv.Need(t, shell)
		path, _ := exec.LookPath(shell)
		d.environ = append(d.environ, "SHELL="+path)
		d.logsIn(d.dialer(d.proxied(s, `echo "$@" >~/.ssh/arguments`)))
		expect.Equal(t, shell, d.read("arguments"), fmt.Sprintf("127.0.0.1 %d lab box 100%%", s.Port))
	}
}

func TestProxyCommandFailures(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.unreachable(d.dialer("ProxyCommand sh -c 'echo token expired >&2; exit 3'"), "exit status 3", "token expired")
	d.unreachable(d.dialer("ProxyCommand sh -c 'echo started in $(pwd). >&2; exit 3'"), "started in /.")
	d.refused(d.dialer("ProxyCommand no-such-program"), "cannot be run", "no-such-program")
	line, ended := d.stubborn()
	d.unreachable(d.dialer("ConnectTimeout 2", "ProxyCommand sh "+d.write("proxy", line, "echo still waiting >&2", "wait")), "no answer in 2s: still waiting")
	ended()
}

func TestProxyCommandEndsOnClose(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	line, ended := d.stubborn()
	expect.NoError(t, d.logsIn(d.dialer(d.proxied(s, line))).Close())
	ended()
}

func TestProxyCommandSurvivesCtrlCButNotItsOwner(t *testing.T) {
	t.Parallel()
	if config := os.Getenv("OWNER_CONFIG"); config != "" {
		ownProxy(t, config)
		return
	}
	d, s := newDesk(t), startServer(t)
	line, ended := d.stubborn()
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append([]string{"TMPDIR=" + d.home, "OWNER_CONFIG=" + d.write("config", d.proxied(s, line))}, d.environ...)
	owner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := owner.StdinPipe()
	expect.NoError(t, err)
	pipe, err := owner.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, owner.Start())
	output := bufio.NewScanner(pipe)

	output.Scan()
	expect.Equal(t, "first line", output.Text(), "connected")
	expect.NoError(t, syscall.Kill(-owner.Process.Pid, syscall.SIGINT))
	output.Scan()
	expect.Equal(t, "second line", output.Text(), "still connected")
	expect.NoError(t, owner.Process.Kill())
	expect.Contains(t, fmt.Sprint(owner.Wait()), "killed")
	ended()
}

// ownProxy plays Berth, in a process of its own.
func ownProxy(t *testing.T, config string) {
	d := newDesk(t)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	client := d.logsIn(d.dialerWith(Options{Host: "box", Config: config}))
	_, _ = fmt.Fprintln(os.Stdout, "connected")
	<-interrupts
	_, _ = fmt.Fprintln(os.Stdout, d.remote(client, "echo still connected"))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

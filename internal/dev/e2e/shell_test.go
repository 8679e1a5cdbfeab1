package e2e

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// shellWindow is `berth shell` on a pseudo-terminal that outlives it.
type shellWindow struct {
	*running
	outside, inside *os.File
	modes           term.State
	// seen is how much of the output has been waited for.
	seen int
}

func (w *world) openShell(arguments ...string) *shellWindow {
	w.Helper()
	outside, inside, err := pty.Open()
	expect.NoError(w, err)
	w.Cleanup(func() { _, _ = outside.Close(), inside.Close() })
	s := &shellWindow{running: &running{w: w}, outside: outside, inside: inside}
	s.resize(24, 80)
	s.modes = s.modesNow()
	cmd := w.command(program, append([]string{"shell"}, arguments...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inside, inside, inside
	cmd.Env = append(cmd.Env, "TERM=vt100", "NO_COLOR=1")
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	s.running = w.start(cmd)
	go io.Copy(&s.stdout, outside) //nolint:errcheck // ends with the test
	return s
}

// enterShell returns once the shell shows the prompt "ready2".
func (w *world) enterShell(arguments ...string) *shellWindow {
	w.Helper()
	s := w.openShell(arguments...)
	s.press("", "In the sandbox of")
	w.until("raw mode", func() bool { return s.modesNow() != s.modes })
	s.press("PS1=ready$((1+1))\r", "ready2")
	return s
}

func (s *shellWindow) resize(rows, columns uint16) {
	expect.NoError(s.w, pty.Setsize(s.outside, &pty.Winsize{Rows: rows, Cols: columns}))
}

func (s *shellWindow) modesNow() term.State {
	state, err := term.GetState(int(s.inside.Fd()))
	expect.NoError(s.w, err)
	return *state
}

// press types keys, and waits for each text in turn.
func (s *shellWindow) press(keys string, wanted ...string) {
	s.w.Helper()
	s.w.press(s.outside, keys)
	for _, want := range wanted {
		s.w.until(want, func() bool { return strings.Contains(s.stdout.String()[s.seen:], want) })
		s.seen += strings.Index(s.stdout.String()[s.seen:], want) + len(want)
	}
}

// ends checks the exit code and the terminal's modes, and returns all that was shown.
func (s *shellWindow) ends(code int) string {
	s.w.Helper()
	s.wait().want(code)
	expect.Equal(s.w, "the terminal is as it was", s.modesNow() == s.modes, true)
	s.w.press(s.inside, "<the end>")
	s.press("", "<the end>")
	return s.stdout.String()
}

// startJobs changes a file, and leaves processes in the background, in a session of their own and in the foreground.
func (s *shellWindow) startJobs() {
	s.w.Helper()
	hang := s.w.hang()
	s.press("echo 2 >a; "+hang+" & setsid "+hang+" & printf '\\033[?1049h'; "+hang+"\r", "\x1b[?1049h")
	s.w.until("the jobs", func() bool { return len(processesWith(s.w.marker())) == 3 })
}

func TestShellOnATerminal(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"local", "docker", "busybox", "ssh"}, []string{"a", "1\n"}, useShell)
	t.Run("unconfined", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, "a", "1\n")
		w.set("confine", "off")
		useShell(w)
	})
	t.Run("an ordinary user", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, "a", "1\n")
		w.asOrdinaryUser()
		useShell(w)
	})
}

func useShell(w *world) {
	id := w.exec("echo 2 >a").Session
	s := w.enterShell(id, "--set=terminal.timeout=1", "--set=approvals.deny=[echo*]")
	s.press("sleep 1.5; echo $TERM/$(cat a)/$(stty size)\r", "vt100/2/24 80", "ready2")
	s.resize(50, 132)
	s.press("until [ \"$(stty size)\" = '50 132' ]; do sleep 0.01; done; echo re''sized\r", "resized", "ready2")
	s.press("sh -c 'echo a\"\"sleep; exec sleep 600'\r", "asleep")
	s.press(ctrlC, "ready2")
	s.press(`printf '<\033]52;c;aGk=\007\033[31m>'`+"\r", "<\x1b[31m>", "ready2")
	s.press(w.hang()+" &\r", "ready2")
	s.press("echo 3 >b; exit 7\r")
	expect.Contains(w, s.ends(7), "berth merge "+id)
	expect.Equal(w, "the branch", w.onBranch(w.show(id), "b"), "3")
	expect.Equal(w, "processes left", len(processesWith(w.marker())), 0)
	expect.Lacks(w, w.berth("log", "--json", id).want(0).stdout, "asleep", "stty")
}

func TestShellRunsPipedLines(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"local", "busybox", "ssh"}, []string{"a", "1\n"}, func(w *world) {
		cmd := w.command(program, "shell")
		cmd.Stdin = strings.NewReader("x=2\ncat a\necho $x >a; echo oops >&2\nexit 3\n")
		run := w.start(cmd).wait().want(3)
		expect.Equal(w, "the output", run.stdout, "1\n")
		expect.Contains(w, run.stderr, "oops\n", "berth merge")
		expect.Equal(w, "the branch", w.onBranch(w.show("last"), "a"), "2")
		expect.Equal(w, "the output without input", w.berth("shell", "last").want(0).stdout, "")
	})
}

func TestShellThatIsCutOff(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*shellWindow){
		"stop":    func(s *shellWindow) { s.w.berth("stop", "last").want(0) },
		"SIGTERM": func(s *shellWindow) { _ = s.cmd.Process.Signal(syscall.SIGTERM) },
		"SIGHUP":  func(s *shellWindow) { _ = s.cmd.Process.Signal(syscall.SIGHUP) },
		"SIGQUIT": func(s *shellWindow) { _ = s.cmd.Process.Signal(syscall.SIGQUIT) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			s := w.enterShell()
			s.startJobs()
			cut(s)
			expect.Contains(w, s.ends(130), "\x1b[?1049l")
			expect.Equal(w, "the branch", w.onBranch(w.show("last"), "a"), "2")
			expect.Equal(w, "processes left", len(processesWith(w.marker())), 0)
		})
	}
}

func TestShellOfALostSandbox(t *testing.T) {
	t.Parallel()
	onBackends(t, quickBackends, []string{"a", "1\n"}, func(w *world) {
		relay := w.throughRelay(0)
		s := w.enterShell()
		s.startJobs()
		relay.Cut()
		expect.Contains(w, s.ends(125), "\x1b[?1049l", "sandbox was lost")
		expect.Equal(w, "the branch", w.onBranch(w.show("last"), "a"), "2")
		w.untilNoProcesses(w.marker())
	})
}

func TestShellOfAKilledBerth(t *testing.T) {
	t.Parallel()
	killed := func(w *world) {
		s := w.enterShell()
		s.startJobs()
		s.kill()
		w.untilNoProcesses(w.marker())
		expect.Equal(w, "the file in the next turn", w.exec("cat a", "-c").Output, "2\n")
	}
	onBackends(t, []string{"local", "busybox", "ssh"}, []string{"a", "1\n"}, killed)
	t.Run("unconfined", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, "a", "1\n")
		w.set("confine", "off")
		killed(w)
	})
}

func TestShellUnderLandlock(t *testing.T) {
	t.Parallel()
	testenv.NeedLandlock(t, 1)
	w := newWorld(t, "a", "1\n")
	w.useLandlock()
	s := w.openShell()
	s.press("", "Landlock allows no pseudo-terminal", "install bubblewrap")
	s.press("test -t 0 || echo pi''pes; echo 2 >a\r", "pipes")
	s.press("\x04")
	s.ends(0)
	expect.Equal(w, "the branch", w.onBranch(w.show("last"), "a"), "2")
}

func TestShellRefusesWrongUsage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	for _, arguments := range [][]string{{"a", "b"}, {""}, {"-c", "a"}, {"--json"}, {"--bg"}, {"--attempts=2"}, {"nobody-knows"}} {
		expect.Contains(w, w.berth(append([]string{"shell"}, arguments...)...).want(2).stderr, "hint: ")
	}
	expect.Equal(w, "sessions", w.berth("ls", "--json").want(0).stdout, "[]\n")
}

package e2e

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// onTerminal starts berth on a pseudo-terminal. finish returns all that it showed there.
func (w *world) onTerminal(arguments ...string) (shown *transcript, keyboard io.Writer, finish func(code int) string) {
	w.Helper()
	outside, inside, err := pty.Open()
	expect.NoError(w, err)
	defer inside.Close()
	w.Cleanup(func() { _ = outside.Close() })
	expect.NoError(w, pty.Setsize(outside, &pty.Winsize{Rows: 24, Cols: 80}))
	cmd := w.command(program, arguments...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inside, inside, inside
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	run, copied := w.start(cmd), make(chan struct{})
	go func() {
		_, _ = io.Copy(&run.stdout, outside) // ends with an error when the program does
		close(copied)
	}()
	return &run.stdout, outside, func(code int) string {
		w.Helper()
		<-copied
		return run.wait().want(code).stdout
	}
}

const ctrlC = "\x03"

func (w *world) press(keyboard io.Writer, keys string) {
	w.Helper()
	_, err := io.WriteString(keyboard, keys)
	expect.NoError(w, err)
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestColourIsForATerminalOnly(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(scripted.Steps(terminal("echo 2 > a"), terminal("exit 3"), scripted.Say("The answer.")))
	piped := w.berth("run", "the task").want(0)
	expect.Lacks(t, piped.stdout+piped.stderr+w.berth("diff", "last").stdout, "\x1b", "\r")

	_, _, finish := w.onTerminal("run", "the task")
	shown := finish(0)
	expect.Equal(t, "coloured", colour.MatchString(shown), true)
	expect.Contains(t, colour.ReplaceAllString(shown, ""), "› terminal echo 2 > a\r\n", "✗ terminal exit 3  [exit code 3]\r\n")
	expect.Equal(t, "times that the answer is shown", strings.Count(shown, "The answer."), 1)
	_, _, finish = w.onTerminal("diff", "last")
	expect.Contains(t, finish(0), "\x1b[32m+2\x1b[0m")

	w.env = append(w.env, "NO_COLOR=1")
	_, _, finish = w.onTerminal("run", "the task")
	expect.Equal(t, "coloured with NO_COLOR", colour.MatchString(finish(0)), false)
}

func TestTextStreamsAndSlowThingsSpin(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	for _, c := range []struct {
		reply scripted.Reply
		want  string
	}{
		{scripted.Reply{Text: "The reply so far", Stall: true}, "The reply so far"},
		{scripted.Reply{Stall: true}, "waiting for scripted 1s of 900s"},
		{terminal("sleep 600"), "terminal sleep 600 1s"},
	} {
		w.serve(scripted.Steps(c.reply))
		shown, keyboard, finish := w.onTerminal("run", "the task")
		w.until(c.want, func() bool {
			return regexp.MustCompile(strings.Replace(c.want, "1s", `\d+s`, 1)).MatchString(shown.String())
		})
		w.press(keyboard, ctrlC)
		expect.Contains(t, finish(130), "was interrupted")
	}
}

func TestForeignTextIsInert(t *testing.T) {
	t.Parallel()
	const evil = "\x1b]0;title\a\x1b[2J\u202e\u009b"
	w := newWorld(t, "a", "1\n")
	w.serve(scripted.Steps(scripted.Use("write_file", args{"path": "name" + evil, "content": evil}), terminal("cat name*"), scripted.Say("said"+evil)))
	w.env = append(w.env, "NO_COLOR=1")
	for _, command := range [][]string{
		{"run", "task" + evil}, {"show", "last"}, {"show", "--json", "last"}, {"log", "last"}, {"log", "--json", "last"}, {"ls"},
		{"diff", "last"}, {"exec", "-c", "cat name*"}, {"merge", "last"},
	} {
		_, _, finish := w.onTerminal(command...)
		expect.Lacks(t, finish(0), "\x1b]", "\x1b[2J", "\a", "\u202e", "\u009b")
	}
	expect.Lacks(t, w.git("log", "--format=%B"), "\x1b", "\u202e")
	expect.Equal(t, "output in a pipe", w.berth("exec", "cat name*").want(0).stdout, evil)
}

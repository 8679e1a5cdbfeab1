package e2e

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

const ctrlZ = "\x1a"

// spawnJob starts berth in a process group of its own, as a shell would.
func (w *world) spawnJob(args ...string) *running {
	w.Helper()
	cmd := w.command(program, args...)
	cmd.SysProcAttr.Setpgid = true
	return w.start(cmd)
}

func (r *running) signal(signal syscall.Signal) {
	r.w.Helper()
	expect.NoError(r.w, r.cmd.Process.Signal(signal))
}

// untilStopped returns the signal that has stopped the program.
func (r *running) untilStopped() syscall.Signal {
	r.w.Helper()
	var status syscall.WaitStatus
	_, err := syscall.Wait4(r.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	expect.NoError(r.w, err)
	return status.StopSignal()
}

func TestCtrlZWaitsForASharedLock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ gitCall, command string }{{"worktree add", "exec echo>new"}, {"update-ref -m merge", "merge last"}} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			other := w.exec("echo 2 > a")
			w.exec("echo 1 > b")
			paused := w.pauseGit(c.gitCall, "")
			job := paused.spawnJob(strings.Fields(c.command)...)
			paused.reached()
			job.signal(syscall.SIGTSTP)
			paused.proceed()
			expect.Equal(w, "the signal", job.untilStopped(), syscall.SIGTSTP)
			w.exec("echo 1 > c")
			w.berth("merge", other.Session).want(0)
			job.signal(syscall.SIGCONT)
			job.wait().want(0)
		})
	}
}

func TestJobControlInAShell(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(scripted.Steps(scripted.Say("The answer.")))
	cmd := w.command("bash", "--norc", "-i", "-b")
	cmd.Env = append(cmd.Env, "PS1=", "LC_ALL=C")
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	expect.NoError(w, err)
	w.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGHUP) // which the shell passes on to its jobs
		_ = keyboard.Close()
		_ = cmd.Wait()
	})
	var screen transcript
	go func() { _, _ = io.Copy(&screen, keyboard) }()
	pressAndSee := func(keys, want string) {
		w.Helper()
		before := len(screen.String())
		w.press(keyboard, keys)
		w.until(want, func() bool { return strings.Contains(screen.String()[before:], want) })
	}

	pressAndSee(program+" exec 'echo $((6*7))nd; sleep 600'\n", "42nd")
	pressAndSee(ctrlZ, "Stopped")
	pressAndSee("echo status=$?\n", "status=148")
	for _, command := range []string{"merge", "stop"} {
		refused := w.berth(command, "last")
		expect.Contains(w, refused.stderr, "(berth exec), which is stopped", "`fg`")
	}
	pressAndSee("fg; echo status=$?\n", "status=130") // the stop was asked for

	const pasteOn = "\x1b[?2004h"
	pressAndSee("bind 'set enable-bracketed-paste off'; "+program+" -C "+w.dir+" chat\n", pasteOn)
	pressAndSee(ctrlZ, "Stopped")
	pressAndSee("bg\n", "Stopped") // a chat needs the terminal
	pressAndSee("fg\n", pasteOn)
	pressAndSee("hello\r", "The answer.")
	pressAndSee("/quit\r", "\n")
	w.untilNoProcesses(w.dir + " chat") // which saves its session as it ends
}

func TestAWaitForAStoppedHolderIsBounded(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "python3")
	const (
		inAWrite = `db = sqlite3.connect(sys.argv[1]); db.execute("BEGIN IMMEDIATE")`
		flocked  = `fcntl.flock(os.open(sys.argv[1], os.O_RDONLY), fcntl.LOCK_EX)`
	)
	var checks []func()
	for _, c := range []struct{ hold, path, command string }{
		{inAWrite, "../home/.berth/berth.db", "exec true"},
		{flocked, "../home/.berth/berth.db.lock", "ls"},
		{flocked, "../home/.berth", "config set model.default m"},
		{flocked, ".git", "exec echo>new"},
	} {
		w := newWorld(t, "a", "1\n")
		w.exec("true")
		holder := w.start(w.command("python3", "-c", "import fcntl, os, signal, sqlite3, sys; "+c.hold+"; os.kill(os.getpid(), signal.SIGSTOP)", c.path))
		holder.untilStopped()
		waiter := w.spawn(strings.Fields(c.command)...)
		checks = append(checks, func() {
			pid := holder.cmd.Process.Pid
			expect.Contains(w, waiter.wait().stderr, fmt.Sprintf("is locked by process %d (python", pid), "which is stopped", fmt.Sprint("kill -CONT ", pid))
		})
	}
	for _, check := range checks {
		check()
	}
}

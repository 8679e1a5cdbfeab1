package sshdial

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// supervisor runs its arguments beside a watcher. When the pipe on descriptor
// 3 closes, as it does even if this process is killed, the watcher hangs up on
// the process group, removes the folder in $1 if that names one, and a second later kills the group.
const supervisor = `( (trap '' HUP; read -r _ <&3; kill -HUP 0; [ -z "$1" ] || rm -rf "$1"; sleep 1; kill -KILL 0) >/dev/null 2>&1 </dev/null & )
shift
exec "$@" 3<&-`

// lastWordsLimit is how long a command that has closed its stream gets to say why.
const lastWordsLimit = 2 * time.Second

// commandDir is where ssh and the commands of the SSH configuration start. Berth's
// own folder is a repository, whose code a launcher such as python -m would run.
const commandDir = "/"

// process is a command without a terminal, which outlives neither Close nor this program.
type process struct {
	// in is the command's output, and out its input.
	in, out, lifeline *os.File
	cmd               *exec.Cmd
	exited            chan struct{}
}

// startProcess starts a command. The folder scratch, if set, is removed when the command is ended.
func startProcess(args, environ []string, scratch string, stderr io.Writer) (*process, error) {
	theirIn, out, inErr := os.Pipe()
	in, theirOut, outErr := os.Pipe()
	theirLifeline, lifeline, lifelineErr := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()
	defer theirLifeline.Close()

	p := &process{in: in, out: out, lifeline: lifeline, exited: make(chan struct{})}
	p.cmd = &exec.Cmd{
		Path: "/bin/sh", Args: append([]string{"sh", "-c", supervisor, "sh", scratch}, args...), Env: environ, Dir: commandDir,
		Stdin: theirIn, Stdout: theirOut, Stderr: stderr, ExtraFiles: []*os.File{theirLifeline}, WaitDelay: lastWordsLimit / 2,
		// Ctrl-C is for Berth, which still has files to fetch through this command.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err := errors.Join(inErr, outErr, lifelineErr)
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		_ = p.Close() // err says more
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState keeps it
		close(p.exited)
	}()
	return p, nil
}

// awaitExit gives a command whose stream has ended a moment to exit, and reports whether it has.
func (p *process) awaitExit() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(lastWordsLimit):
		return false
	}
}

func (p *process) Close() error { return errors.Join(p.out.Close(), p.in.Close(), p.lifeline.Close()) }

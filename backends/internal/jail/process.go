package jail

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/wire"
)

// NotReadOnly is the exit code of a guest that could not start a program as [ReadOnly] asks.
const NotReadOnly = 125

// process is the stream to a guest that runs as a child process.
type process struct {
	// in is what the guest writes, and out what it reads.
	in, out *os.File
	cmd     *exec.Cmd
	stderr  wire.Complaint
	exited  chan error
}

// StartRuntime runs another program that puts the guest in a container. It also returns its process group.
func StartRuntime(args, env []string) (stream io.ReadWriteCloser, group int, err error) {
	return startWith(env, args, withoutKeyring, nil, &ceiling.Cgroup{})
}

// startWith runs a program, with files from descriptor 3 on, and also returns its process group.
// prepare, if set, runs first, on the thread that starts it.
func startWith(env, args []string, prepare func(*exec.Cmd) error, files []*os.File, cgroup *ceiling.Cgroup) (io.ReadWriteCloser, int, error) {
	theirIn, ourOut, inErr := os.Pipe()
	ourIn, theirOut, outErr := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()
	if err := cmp.Or(inErr, outErr); err != nil {
		_, _ = ourOut.Close(), ourIn.Close() // nil or unused
		return nil, 0, err
	}

	p := &process{in: ourIn, out: ourOut, exited: make(chan error, 1)}
	p.cmd = &exec.Cmd{
		Path: args[0], Args: args, Env: append([]string{}, env...), Dir: "/",
		Stdin: theirIn, Stdout: theirOut, Stderr: &p.stderr, ExtraFiles: files, WaitDelay: time.Second,
		// Ctrl-C is for Berth, which still has files to fetch from the guest.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	started := make(chan error)
	go p.run(prepare, cgroup, started)
	if err := <-started; err != nil {
		p.closePipes()
		return nil, 0, err
	}
	return p, p.cmd.Process.Pid, nil
}

// run keeps a thread to itself. bubblewrap dies with the thread that started
// it, and prepare may change the thread so that it must not be used again.
func (p *process) run(prepare func(*exec.Cmd) error, cgroup *ceiling.Cgroup, started chan<- error) {
	runtime.LockOSThread()
	var err error
	if prepare != nil {
		err = prepare(p.cmd)
	}
	if err == nil {
		err = cgroup.Start(p.cmd)
	}
	started <- err
	if err != nil {
		return
	}
	err = wait(p.cmd)
	// A guest that has given up root outlives a killed bubblewrap, until its stream ends.
	p.closePipes()
	cgroup.Remove()
	p.exited <- err
}

// wait waits for the leader of a process group, and ends the group if a signal has ended
// that. A bubblewrap that is killed as it starts leaves a child that waits for it for ever.
func wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	if state := cmd.ProcessState; state != nil && !state.Exited() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // as a rule it is empty
	}
	return err
}

func (p *process) Read(b []byte) (int, error)  { return p.in.Read(b) }
func (p *process) Write(b []byte) (int, error) { return p.out.Write(b) }

func (p *process) closePipes() {
	_, _ = p.out.Close(), p.in.Close() // how the guest ends is what counts
}

func (p *process) Close() error {
	p.closePipes()
	timer := time.AfterFunc(wire.ExitLimit, func() { _ = p.cmd.Process.Kill() })
	defer timer.Stop()
	return p.stderr.Explain(<-p.exited)
}

// Insure has a shell run a script, in a session of its own, for the case that Berth is killed. The script
// must end when it reads a line, which dismiss sends. If no shell starts, there is nothing to dismiss.
func Insure(shell *exec.Cmd, path string) (dismiss func()) {
	shell.Dir, shell.Env, shell.SysProcAttr = "/", []string{"PATH=" + path}, &syscall.SysProcAttr{Setsid: true}
	input, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = input.Write([]byte("\n")) // it may have been killed
		_ = shell.Wait()
	}
}

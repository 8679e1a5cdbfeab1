package sshdial

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/internal/capture"
)

// supervisor runs its arguments beside a watcher. When the pipe on descriptor
// 3 closes, as it does even if this process is killed, the watcher hangs up on
// the process group, and a second later kills it.
const supervisor = `( (trap '' HUP; read -r _ <&3; kill -HUP 0; sleep 1; kill -KILL 0) >/dev/null 2>&1 </dev/null & )
exec "$@" 3<&-`

// lastWordsLimit is how long a command that has closed its stream gets to say why.
const lastWordsLimit = 2 * time.Second

var errNoProxy = errors.New("the ProxyCommand cannot be run")

// commandDir is where the commands of the SSH configuration start. Berth's own
// folder is a repository, whose code a launcher such as python -m would run.
const commandDir = "/"

// proxy is the stream to a ProxyCommand.
type proxy struct {
	in, out, lifeline *os.File
	cmd               *exec.Cmd
	stderr            capture.Tail
	exited            chan struct{}
}

func startProxy(h *host) (net.Conn, error) {
	theirIn, out, inErr := os.Pipe()
	in, theirOut, outErr := os.Pipe()
	theirLifeline, lifeline, lifelineErr := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()
	defer theirLifeline.Close()

	p := &proxy{in: in, out: out, lifeline: lifeline, stderr: capture.Tail{Limit: 2 << 10}, exited: make(chan struct{})}
	p.cmd = &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", supervisor, "sh", h.shell, "-c", "exec " + h.proxyCommand}, Env: h.environ, Dir: commandDir,
		Stdin: theirIn, Stdout: theirOut, Stderr: &p.stderr, ExtraFiles: []*os.File{theirLifeline}, WaitDelay: lastWordsLimit / 2,
		// Ctrl-C is for Berth, which still has files to fetch through this command.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err := errors.Join(inErr, outErr, lifelineErr)
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		_ = p.Close() // err says more
		return nil, fmt.Errorf("%w: %w", errNoProxy, err)
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState keeps it
		close(p.exited)
	}()
	return p, nil
}

func (p *proxy) Read(b []byte) (int, error) {
	n, err := p.in.Read(b)
	return n, p.explain(err)
}

func (p *proxy) Write(b []byte) (int, error) {
	n, err := p.out.Write(b)
	return n, p.explain(err)
}

// explain replaces a broken pipe with how the command ended.
func (p *proxy) explain(err error) error {
	if err == nil || errors.Is(err, os.ErrClosed) {
		return err
	}
	select {
	case <-p.exited:
	case <-time.After(lastWordsLimit):
		return fmt.Errorf("the ProxyCommand closed its stream%s", p.lastWords())
	}
	// These are a shell's codes for a program that it cannot run or find.
	if code := p.cmd.ProcessState.ExitCode(); code == 126 || code == 127 {
		return fmt.Errorf("%w%s", errNoProxy, p.lastWords())
	}
	return fmt.Errorf("the ProxyCommand ended (%v)%s", p.cmd.ProcessState, p.lastWords())
}

func (p *proxy) Close() error { return errors.Join(p.out.Close(), p.in.Close(), p.lifeline.Close()) }

func (p *proxy) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (p *proxy) RemoteAddr() net.Addr { return &net.TCPAddr{} }

// The SSH library sets no deadlines.

func (p *proxy) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (p *proxy) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (p *proxy) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }

// lastWords returns the end of the command's standard error, in a form to end an error with.
func (p *proxy) lastWords() string {
	if text := strings.TrimSpace(printable(p.stderr.String())); text != "" {
		return ": " + text
	}
	return ""
}

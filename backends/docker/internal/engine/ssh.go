package engine

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/internal/capture"
)

// sshOptions override whatever in the user's settings would ask a question,
// lend the agent, or keep the stream from being the command's bytes alone.
var sshOptions = []string{
	"BatchMode=yes", "RequestTTY=no", "RemoteCommand=none", "PermitLocalCommand=no",
	"ForwardAgent=no", "ForwardX11=no", "ClearAllForwardings=yes",
	"ConnectTimeout=30", "ServerAliveInterval=15",
	// A master may be used. To become one would end other streams along with this one.
	"ControlMaster=no",
}

// sshArguments relies on parseHost, which admits no word that needs quoting.
func sshArguments(target *url.URL) []string {
	var args []string
	for _, option := range sshOptions {
		args = append(args, "-o", option)
	}
	if user := target.User.Username(); user != "" {
		args = append(args, "-l", user)
	}
	if port := target.Port(); port != "" {
		args = append(args, "-p", port)
	}
	args = append(args, "--", target.Hostname(), "docker")
	if strings.Trim(target.Path, "/") != "" {
		args = append(args, "--host=unix://"+target.Path)
	}
	return append(args, "system", "dial-stdio")
}

// sshConn is a connection through one ssh process. Its standard streams are a
// socket, which brings deadlines and half-closing with it.
type sshConn struct {
	watched
	cmd     *exec.Cmd
	stderr  capture.Tail // the end, where a banner is not
	exited  chan struct{}
	failure error // set before exited is closed
}

func dialSSH(target *url.URL, env environment) (net.Conn, error) {
	program, err := env.program("ssh")
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	c := &sshConn{cmd: exec.Command(program, sshArguments(target)...), stderr: capture.Tail{Limit: 1 << 10}, exited: make(chan struct{})}
	c.watched = watched{conn.(stream), c.explain}
	c.cmd.Env, c.cmd.SysProcAttr, c.cmd.WaitDelay = env, tethered(), time.Second
	c.cmd.Dir = "/" // a ProxyCommand must not find the repository's code
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = theirs, theirs, &c.stderr
	started := make(chan error)
	go c.run(started)
	if err := <-started; err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

func socketPair() (a, b *os.File, err error) {
	// No other child may start between the two steps and inherit an end.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "ssh"), os.NewFile(uintptr(fds[1]), "ssh"), nil
}

// run keeps a thread to itself, since ssh dies with the thread that started it.
func (c *sshConn) run(started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := c.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	if err := c.cmd.Wait(); c.cmd.ProcessState.ExitCode() > 0 {
		c.failure = fmt.Errorf("%s (ssh: %w)", strings.Join(strings.Fields(c.stderr.String()), " "), err)
	}
	close(c.exited)
}

// explain puts what a failed ssh said in the place of a bare end of stream.
func (c *sshConn) explain(err error) error {
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
		return err
	}
	select {
	case <-c.exited:
		return cmp.Or(c.failure, err)
	case <-time.After(2 * time.Second):
		return err
	}
}

func (c *sshConn) Close() error {
	err := c.stream.Close()
	_ = c.cmd.Process.Kill() // it may have ended already
	<-c.exited
	return err
}

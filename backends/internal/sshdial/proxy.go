package sshdial

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/berth/berth/internal/capture"
)

var errNoProxy = errors.New("the ProxyCommand cannot be run")

// proxy is the stream to a ProxyCommand.
type proxy struct {
	*process
	stderr capture.Tail
}

func startProxy(h *host) (_ net.Conn, err error) {
	p := &proxy{stderr: capture.Tail{Limit: wordsLimit}}
	if p.process, err = startProcess([]string{h.shell, "-c", "exec " + h.proxyCommand}, h.environ, "", &p.stderr); err != nil {
		return nil, fmt.Errorf("%w: %w", errNoProxy, err)
	}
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
	if !p.awaitExit() {
		return fmt.Errorf("the ProxyCommand closed its stream%s", p.lastWords())
	}
	// These are a shell's codes for a program that it cannot run or find.
	if code := p.cmd.ProcessState.ExitCode(); code == 126 || code == 127 {
		return fmt.Errorf("%w%s", errNoProxy, p.lastWords())
	}
	return fmt.Errorf("the ProxyCommand ended (%v)%s", p.cmd.ProcessState, p.lastWords())
}

func (p *proxy) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (p *proxy) RemoteAddr() net.Addr { return &net.TCPAddr{} }

// The SSH library sets no deadlines.

func (p *proxy) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (p *proxy) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (p *proxy) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }

// lastWords returns the end of the command's standard error, in a form to end an error with.
func (p *proxy) lastWords() string {
	if text := tidy(p.stderr.String()); text != "" {
		return ": " + text
	}
	return ""
}

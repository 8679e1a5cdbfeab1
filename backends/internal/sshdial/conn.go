package sshdial

import (
	"cmp"
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// Conn is the [Client] of the builtin transport. It closes itself when the host
// stops answering.
type Conn struct {
	*ssh.Client
	wire   *wire
	host   *host
	closed atomic.Bool
	// verdict is why the library gave up on a wire that was sound.
	verdict atomic.Pointer[error]
}

func newConn(client *ssh.Client, w *wire, h *host) *Conn {
	c := &Conn{Client: client, wire: w, host: h}
	ended := make(chan struct{})
	go func() {
		if err := client.Wait(); !c.closed.Load() {
			c.verdict.Store(&err)
		}
		close(ended)
	}()
	if h.aliveInterval > 0 {
		go c.keepAlive(ended)
	}
	return c
}

// StartShell implements [Client].
func (c *Conn) StartShell(stderr io.Writer) (*Shell, error) {
	session, err := c.NewSession()
	if err != nil {
		return nil, err
	}
	output, _ := session.StdoutPipe() // both fail only after the start
	input, _ := session.StdinPipe()
	session.Stderr = stderr
	if err := session.Start(shellCommand); err != nil {
		return nil, err
	}
	wait := func() error {
		err := session.Wait()
		if _, exited := errors.AsType[*ssh.ExitError](err); exited || err == nil {
			return err
		}
		return cmp.Or(c.Err(), dropped(c.host.title()))
	}
	return &Shell{Input: input, Output: output, Wait: wait}, nil
}

// Close ends the connection, those to its jump hosts, and its ProxyCommand. It
// never blocks, and may be called again.
func (c *Conn) Close() error {
	c.closed.Store(true)
	return c.wire.Close()
}

// Err returns why the connection broke, with [ErrUnreachable] in it. It is nil
// while the connection works, and if Close was what ended it.
func (c *Conn) Err() error {
	cause := c.wire.failure()
	if verdict := c.verdict.Load(); cause == nil && verdict != nil {
		cause = *verdict
	}
	if cause == nil {
		return nil
	}
	return lost(c.host.title(), cause)
}

func (c *Conn) keepAlive(ended <-chan struct{}) {
	probe := func() { _, _, _ = c.SendRequest("keepalive@openssh.com", true, nil) } // the wire hears the answer
	if err := keepAlive(ended, c.host.aliveInterval, c.host.aliveCount, &c.wire.heard, probe); err != nil {
		c.wire.note(err)
		_ = c.wire.Close() // Err has the reason
	}
}

package sshdial

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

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
		return cmp.Or(c.Err(), error(unreachable{fmt.Errorf("the connection to %s has dropped", c.host.title())}))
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
	return unreachable{fmt.Errorf("lost the connection to %s: %w", c.host.title(), cause)}
}

// keepAlive takes any byte for an answer, since the real one may be queued
// behind a long upload.
func (c *Conn) keepAlive(ended <-chan struct{}) {
	ticks := time.Tick(c.host.aliveInterval)
	var probing atomic.Bool
	for silent := 0; silent < c.host.aliveCount; {
		select {
		case <-ended:
			return
		case <-ticks:
		}
		if silent++; c.wire.heard.Swap(false) {
			silent = 0
		}
		if probing.CompareAndSwap(false, true) {
			go func() {
				defer probing.Store(false)
				_, _, _ = c.SendRequest("keepalive@openssh.com", true, nil) // the wire hears the answer
			}()
		}
	}
	c.wire.note(fmt.Errorf("keep-alives went unanswered for %v", time.Duration(c.host.aliveCount)*c.host.aliveInterval))
	_ = c.wire.Close() // Err has the reason
}

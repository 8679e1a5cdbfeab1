package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
)

// Call is one exchange of records. One goroutine may send while another receives.
type Call struct {
	conn *Conn
	id   uint32
	ctx  context.Context
	fail context.CancelCauseFunc

	// For the sender.
	out    []byte
	opened bool

	// For the receiver.
	record   []byte
	unacked  int
	readable chan struct{}
	writable chan struct{}
	hungUp   chan struct{}
	// ended is closed when no more data will come, although some may be left to read.
	ended chan struct{}

	mu     sync.Mutex
	in     bytes.Buffer
	credit int
	closed bool
	spent  bool
}

func newCall(conn *Conn, id uint32) *Call {
	ctx, fail := context.WithCancelCause(context.Background())
	return &Call{
		conn: conn, id: id, ctx: ctx, fail: fail, credit: window,
		readable: make(chan struct{}, 1), writable: make(chan struct{}, 1), hungUp: make(chan struct{}), ended: make(chan struct{}),
	}
}

// Conn returns the connection that the call is on.
func (c *Call) Conn() *Conn { return c.conn }

// Within has the call fail if ctx ends before release is called.
func (c *Call) Within(ctx context.Context) (release func() bool) {
	return context.AfterFunc(ctx, func() { c.fail(context.Cause(ctx)) })
}

// Context returns one that ends with the call, or with cancel.
func (c *Call) Context() (ctx context.Context, cancel func()) {
	ctx, cancel = context.WithCancel(c.conn.ctx)
	go func() {
		select {
		case <-c.hungUp:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// Close ends the call. The other end can still read what was flushed.
func (c *Call) Close() {
	c.conn.mu.Lock()
	delete(c.conn.calls, c.id)
	c.conn.mu.Unlock()
	select {
	case <-c.hungUp:
	default:
		c.hangUp()                                      // frees a receiver at this end
		_ = c.conn.writeFrame(frameClose, c.id, 0, nil) // a failed write breaks the connection
	}
}

func (c *Call) receive(data []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.in.Len()+len(data) > window {
		return errors.New("it sent more data than was asked for")
	}
	c.in.Write(data)
	signal(c.readable)
	return nil
}

func (c *Call) grant(credit int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.credit = min(c.credit+credit, window)
	signal(c.writable)
}

func (c *Call) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.spent {
		c.spent = true
		close(c.ended)
	}
	signal(c.readable)
}

func (c *Call) hangUp() {
	c.end()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.closed = true
		close(c.hungUp)
	}
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

func (c *Call) wait(ready chan struct{}) error {
	select {
	case <-ready:
	case <-c.hungUp:
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	case <-c.conn.Done():
		return c.conn.Err()
	}
	return nil
}

// readFull fills p with the call's next bytes.
func (c *Call) readFull(p []byte) error {
	for len(p) > 0 {
		n, spent := c.take(p)
		p = p[n:]
		var err error
		switch {
		case n > 0:
			err = c.acknowledge(n)
		case spent:
			err = io.ErrUnexpectedEOF
		default:
			err = c.wait(c.readable)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// acknowledge notes bytes that have been read, so that the other end may send more.
func (c *Call) acknowledge(n int) error {
	if c.unacked += n; c.unacked < window/2 {
		return nil
	}
	n, c.unacked = c.unacked, 0
	return c.conn.writeFrame(frameCredit, c.id, n, nil)
}

func (c *Call) take(p []byte) (n int, spent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, _ = c.in.Read(p) // nothing yet is no error here
	return n, c.spent
}

// errHungUp tells a sender that the other end has finished with the call,
// and may have left the reason to be read.
var errHungUp = errors.New("the other end has closed the call")

// flush sends the records that are buffered.
func (c *Call) flush() error {
	for out := c.out; len(out) > 0; {
		n, closed := c.spend(min(len(out), maxFrameSize))
		var err error
		switch {
		case closed:
			err = errHungUp
		case n == 0:
			err = c.wait(c.writable)
		case c.opened:
			err = c.conn.writeFrame(frameData, c.id, n, out[:n])
		default:
			c.opened = true
			err = c.conn.writeFrame(frameOpen, c.id, n, out[:n])
		}
		if err != nil {
			c.out = nil
			return err
		}
		out = out[n:]
	}
	c.out = c.out[:0]
	return nil
}

func (c *Call) spend(want int) (n int, closed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n = min(want, c.credit)
	c.credit -= n
	return n, c.closed
}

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
	// ended is done when no more data will come, although some may be left to read. hungUp is done when either end has closed the call.
	ended, hungUp       context.Context
	setEnded, setHungUp context.CancelFunc

	mu     sync.Mutex
	in     bytes.Buffer
	credit int
}

func newCall(conn *Conn, id uint32) *Call {
	c := &Call{conn: conn, id: id, credit: window, readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
	if conn.near.Load() {
		c.credit = nearWindow
	}
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	c.ended, c.setEnded = context.WithCancel(context.Background())
	c.hungUp, c.setHungUp = context.WithCancel(context.Background())
	return c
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
	context.AfterFunc(c.hungUp, cancel)
	return ctx, cancel
}

// Close ends the call. The other end can still read what was flushed.
func (c *Call) Close() {
	c.conn.mu.Lock()
	delete(c.conn.calls, c.id)
	c.conn.mu.Unlock()
	if c.hungUp.Err() == nil {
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

func (c *Call) hangUp() {
	c.setEnded()
	c.setHungUp()
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// wait returns when ready is signalled, or over is done.
func (c *Call) wait(over context.Context, ready chan struct{}) error {
	select {
	case <-ready:
	case <-over.Done():
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	case <-c.conn.Done():
		return c.conn.Err()
	}
	return nil
}

// readFull fills p with the call's next bytes.
func (c *Call) readFull(p []byte) error {
	_, err := io.ReadFull(c.Socket(), p)
	if err == io.EOF { // not errors.Is: the cause of a break stays as it is
		return io.ErrUnexpectedEOF
	}
	return err
}

// acknowledge notes bytes that have been read, so that the other end may send more.
func (c *Call) acknowledge(n int) error {
	if c.unacked += n; c.unacked < nearWindow/2 {
		return nil
	}
	n, c.unacked = c.unacked, 0
	return c.conn.writeFrame(frameCredit, c.id, n, nil)
}

func (c *Call) take(p []byte) (n int, spent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, _ = c.in.Read(p) // nothing yet is no error here
	return n, c.ended.Err() != nil
}

// errHungUp tells a sender that the other end has finished with the call,
// and may have left the reason to be read.
var errHungUp = errors.New("the other end has closed the call")

// flush sends the records that are buffered.
func (c *Call) flush() error {
	for out := c.out; len(out) > 0; {
		n := c.spend(min(len(out), maxFrameSize))
		var err error
		switch {
		case c.hungUp.Err() != nil:
			err = errHungUp
		case n == 0:
			err = c.wait(c.hungUp, c.writable)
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

func (c *Call) spend(want int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(want, c.credit)
	c.credit -= n
	return n
}

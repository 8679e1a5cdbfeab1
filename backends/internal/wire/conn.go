// Package wire is the protocol between the host and a guest: many calls at
// once over one byte stream, each with its own flow control. The host opens
// every call and believes nothing that it receives, so all sizes are bounded.
package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A frame is a header (kind, call, length) and that many bytes. In a credit
// frame the length is the credit, and no bytes follow.
const (
	frameOpen byte = iota + 1 // the first data of a call
	frameData
	frameCredit
	frameClose
	framePing
	frameEnd // its sender has no more data, and still reads

	headerSize   = 9
	maxFrameSize = 128 << 10
	// window is how much may be sent on a call before the other end has read it.
	window = 2 << 20
	// nearWindow is as much as an end uses of the window where no network lies between. More would only fill the other end's memory.
	nearWindow = 4 * maxFrameSize

	pingInterval = 5 * time.Second
	// Silence is counted in pings, so a machine that slept does not end the connection.
	maxMissedPings = 5
)

// ExitLimit is how long a guest whose stream has ended gets to kill its commands and save its state.
const ExitLimit = 15 * time.Second

// ErrBroken wraps the reason why a connection is no longer usable.
var ErrBroken = errors.New("the sandbox was lost")

var errStreamEnded = errors.New("its stream ended")

// Conn is one end of a connection.
type Conn struct {
	stream io.ReadWriteCloser
	serve  func(*Call) // nil on the host
	ctx    context.Context
	end    context.CancelCauseFunc
	// unheard and unsent count the pings since a frame was last read, and last written.
	unheard, unsent atomic.Int32

	// For the goroutine that reads.
	data     []byte
	expander expander

	// frame holds the one buffer for writing, so taking it is a writer's turn.
	frame    chan []byte
	squeezer squeezer
	// Both are false until SetFar is called.
	compress, near atomic.Bool

	mu     sync.Mutex
	calls  map[uint32]*Call
	lastID uint32
}

// NewConn starts a connection over stream, which it closes when it breaks.
// The guest passes serve, which runs in a new goroutine for each call.
func NewConn(stream io.ReadWriteCloser, serve func(*Call)) *Conn {
	c := &Conn{stream: stream, serve: serve, frame: make(chan []byte, 1), calls: map[uint32]*Call{}}
	c.frame <- nil
	c.ctx, c.end = context.WithCancelCause(context.Background())
	go func() {
		err := c.readFrames()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errStreamEnded
		}
		c.Break(err)
	}()
	go c.everyPing(func() { _ = c.writeFrame(framePing, 0, 0, nil) }) // a failed write breaks c
	if serve == nil {                                                 // a host that is silent may be asleep, so a guest waits for its stream to end
		go c.everyPing(c.countMissedPing)
	}
	return c
}

// countMissedPing gives up a guest that is stuck. While a link below the connection is away, the guest is not at fault.
func (c *Conn) countMissedPing() {
	if _, away := LinkOf(c.stream).Outage(); away {
		c.unheard.Store(0)
		c.unsent.Store(0)
	}
	// A write waits for ever on an end that talks and does not listen.
	if max(c.unheard.Add(1), c.unsent.Add(1)) > maxMissedPings {
		c.Break(errSilent)
	}
}

// Done is closed when the connection has broken.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err returns why the connection broke, or nil.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Break ends the connection and every call on it. The first cause stays.
func (c *Conn) Break(cause error) {
	if !errors.Is(cause, ErrBroken) { // as it is for a connection inside another
		cause = fmt.Errorf("%w: %w", ErrBroken, cause)
	}
	c.end(cause)
	_ = c.stream.Close() // the cause is known
}

// SetFar says whether the stream crosses a network. From now on, this end compresses
// what it sends over a far stream, where that pays, and keeps to [nearWindow] on a near stream.
func (c *Conn) SetFar(far bool) {
	c.compress.Store(far)
	c.near.Store(!far)
}

// Open starts a call.
func (c *Conn) Open() *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	call := newCall(c, c.lastID)
	c.calls[call.id] = call
	return call
}

func (c *Conn) everyPing(do func()) {
	ticks := time.Tick(pingInterval)
	for {
		select {
		case <-ticks:
			do()
		case <-c.Done():
			return
		}
	}
}

func (c *Conn) writeFrame(kind byte, id uint32, length int, data []byte) error {
	frame := <-c.frame
	defer func() { c.frame <- frame }()
	if c.compress.Load() {
		if less := c.squeezer.squeeze(data); less != nil {
			kind, length, data = kind|squeezed, len(less), less
		}
	}
	frame = append(frame[:0], kind)
	frame = binary.BigEndian.AppendUint32(frame, id)
	frame = binary.BigEndian.AppendUint32(frame, uint32(length))
	frame = append(frame, data...)
	if _, err := c.stream.Write(frame); err != nil {
		c.Break(err)
	}
	c.unsent.Store(0)
	return c.Err()
}

// readFrames never waits for a call's reader, so one call cannot hold up another.
func (c *Conn) readFrames() error {
	in := bufio.NewReaderSize(c.stream, 64<<10)
	var header [headerSize]byte
	for {
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return err
		}
		c.unheard.Store(0)
		kind, id, length := header[0], binary.BigEndian.Uint32(header[1:]), binary.BigEndian.Uint32(header[5:])
		if err := c.readFrame(in, kind, id, length); err != nil {
			return err
		}
	}
}

func (c *Conn) readFrame(in io.Reader, kind byte, id, length uint32) error {
	call := c.find(id, kind&^squeezed == frameOpen)
	switch {
	case kind&^squeezed == frameOpen, kind&^squeezed == frameData:
		data, err := c.readData(in, length, kind&squeezed != 0)
		if err != nil || call == nil {
			return err
		}
		return call.receive(data)
	case kind < frameOpen || kind > frameEnd:
		return fmt.Errorf("it sent a frame of unknown kind %d", kind)
	case kind == framePing || call == nil:
	case kind == frameCredit:
		call.grant(int(min(length, window)))
	case kind == frameClose:
		call.hangUp()
	case kind == frameEnd:
		call.setEnded()
	}
	return nil
}

func (c *Conn) readData(in io.Reader, length uint32, expand bool) ([]byte, error) {
	if length > maxFrameSize {
		return nil, fmt.Errorf("it sent a frame of %d bytes", length)
	}
	c.data = slices.Grow(c.data[:0], int(length))[:length]
	if _, err := io.ReadFull(in, c.data); err != nil || !expand {
		return c.data, err
	}
	return c.expander.expand(c.data)
}

// find returns nil for a call that this end has closed.
func (c *Conn) find(id uint32, open bool) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if open && c.serve != nil && c.calls[id] == nil {
		call := newCall(c, id)
		call.opened = true
		c.calls[id] = call
		go c.serve(call)
	}
	return c.calls[id]
}

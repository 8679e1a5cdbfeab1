package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/berth/berth/backends/change"
)

// A packet is a header (flags, bytes read, beat, length) and that many bytes.
const (
	// packetOwed, from the host, says that it waits for a result.
	packetOwed byte = 1 << iota
	// packetTerms, from the host, says that the bytes are its [terms], and no part of the stream.
	packetTerms
	// packetLast, from the host, ends the link.
	packetLast

	packetHeaderSize = 17
	maxPacketSize    = 64 << 10
	// linkWindow is how much an end may write that the other end has not read. It keeps those bytes, to send them again.
	linkWindow = 2 * window
	// acknowledgeAfter is how much an end reads before it says so, if it has nothing else to send.
	acknowledgeAfter = 128 << 10

	defaultBeat = 2 * time.Second
	// An end that has heard nothing for over quietBeats doubts its carrier.
	quietBeats = 2
)

// A Link is a stream of bytes that outlasts its carrier: the connection, such as an SSH session, that moves
// the bytes. Each end numbers what it writes, and keeps that until the other end has read it. So a new
// carrier goes on where the old carrier has stopped, and the calls above notice only a delay.
//
// The sandbox's end sends numbered beats, which the host's end answers. Both count silence
// in beats, so an end that has slept has missed none. [HostLink] and [GuestLink] are the two ends.
type Link struct {
	// onPacket and onDrop are the end's own part. They are called with mu held.
	onPacket func(p packet) error
	onDrop   func(cause error)
	ticker   *time.Ticker
	// done is closed once err is set.
	done chan struct{}

	mu sync.Mutex
	// changed is for Read and Write.
	changed sync.Cond
	err     error
	// carrier is nil while there is none.
	carrier *carrier
	// out has the stream's bytes from the position acknowledged on. in has the bytes before the position received that are yet to be read.
	out, in                bytes.Buffer
	acknowledged, received uint64
	// flags and beat go into each packet. terms, if set, go into the next packet.
	flags byte
	beat  uint32
	terms []byte
	// interval is the time between beats, and unheard counts the beats since a byte has arrived.
	interval time.Duration
	unheard  int
}

type carrier struct {
	io.ReadWriteCloser
	// sent is the position of the next byte to send, and reported is the count of bytes read that the other end knows of.
	sent, reported uint64
	// due says that a packet must go, even an empty one.
	due  bool
	wake chan struct{}
	// idle is closed when nothing more will be written.
	idle chan struct{}
}

type packet struct {
	flags byte
	read  uint64
	beat  uint32
	data  []byte
}

// begin starts the link on its first carrier. tick is called at each beat, with mu held.
func (l *Link) begin(stream io.ReadWriteCloser, tick func()) {
	l.changed.L = &l.mu
	l.done = make(chan struct{})
	l.interval = defaultBeat
	l.ticker = time.NewTicker(l.interval)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.use(stream, 0)
	go func() {
		defer l.ticker.Stop()
		for {
			select {
			case <-l.done:
				return
			case <-l.ticker.C:
			}
			l.locked(func() {
				l.unheard++
				l.releaseBuffers()
				tick()
			})
		}
	}()
}

func (l *Link) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

// releaseBuffers gives up the room that a large transfer has needed.
func (l *Link) releaseBuffers() {
	for _, buffer := range []*bytes.Buffer{&l.in, &l.out} {
		if buffer.Cap() > maxPacketSize && buffer.Len() < maxPacketSize/2 {
			*buffer = *bytes.NewBuffer(bytes.Clone(buffer.Bytes()))
		}
	}
}

func (l *Link) setInterval(interval time.Duration) {
	l.interval = interval
	l.ticker.Reset(interval)
}

func (l *Link) silence() time.Duration { return time.Duration(l.unheard) * l.interval }

// has reports whether the bytes from a position on can be sent.
func (l *Link) has(position uint64) bool {
	return position >= l.acknowledged && position-l.acknowledged <= uint64(l.out.Len())
}

// use goes on with a new carrier, whose other end has the bytes before a position.
func (l *Link) use(stream io.ReadWriteCloser, position uint64) {
	c := &carrier{ReadWriteCloser: stream, sent: position, wake: make(chan struct{}, 1), idle: make(chan struct{})}
	l.carrier = c
	l.unheard = 0
	go func() {
		defer close(c.idle)
		l.dropped(c, l.send(c))
	}()
	go func() { l.dropped(c, l.receive(c)) }()
}

// detach stops using the carrier, and returns it. It may be nil.
func (l *Link) detach() *carrier {
	c := l.carrier
	l.carrier = nil
	if c != nil {
		signal(c.wake)
	}
	return c
}

func (l *Link) dropped(c *carrier, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case cause == nil || l.carrier != c || l.err != nil:
	case errors.As(cause, new(linkViolation)):
		l.end(cause)
	default:
		l.onDrop(cause)
	}
}

// A linkViolation is a packet that no sound end sends. Another carrier would not help.
type linkViolation struct{ error }

func (l *Link) end(cause error) {
	if l.err == nil {
		l.err = cause
		close(l.done)
		l.changed.Broadcast()
		l.sendSoon()
	}
}

// Err returns why the link has ended, or nil.
func (l *Link) Err() (err error) {
	l.locked(func() { err = l.err })
	return err
}

// sendSoon has a packet sent, even without data.
func (l *Link) sendSoon() {
	if c := l.carrier; c != nil {
		c.due = true
		signal(c.wake)
	}
}

// Read returns the bytes that have arrived before it returns the error that has ended the link.
func (l *Link) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.in.Len() == 0 {
		if l.err != nil {
			return 0, l.err
		}
		l.changed.Wait()
	}
	n, _ := l.in.Read(p) // it is not empty
	if c := l.carrier; c != nil && l.read()-c.reported >= acknowledgeAfter {
		l.sendSoon()
	}
	return n, nil
}

func (l *Link) read() uint64 { return l.received - uint64(l.in.Len()) }

// Write waits only while [linkWindow] is used up.
func (l *Link) Write(p []byte) (n int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n < len(p) && l.err == nil {
		room := min(linkWindow-l.out.Len(), len(p)-n)
		if room == 0 {
			l.changed.Wait()
			continue
		}
		l.out.Write(p[n : n+room])
		n += room
		l.sendSoon()
	}
	return n, l.err
}

// send writes packets until the carrier fails or is no longer used.
func (l *Link) send(c *carrier) error {
	for more := true; more; {
		<-c.wake
		buffer := change.Buffers.Get().(*[maxPacketSize]byte)
		var data []byte
		var err error
		if data, more = l.nextPacket(c, buffer[:0]); len(data) > 0 {
			_, err = c.Write(data)
		}
		change.Buffers.Put(buffer)
		if err != nil {
			return err
		}
	}
	return nil
}

// nextPacket appends the packet that is due, if any, and reports whether others may follow.
func (l *Link) nextPacket(c *carrier, to []byte) (_ []byte, more bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.carrier != c || !c.due {
		return nil, l.carrier == c
	}
	flags, data := l.flags, l.out.Bytes()[c.sent-l.acknowledged:]
	whole := len(data)
	if l.terms != nil {
		flags |= packetTerms
		data = l.terms
		l.terms = nil
	} else {
		data = data[:min(whole, maxPacketSize-packetHeaderSize)]
		c.sent += uint64(len(data))
		whole -= len(data)
	}
	if c.due = whole > 0; c.due {
		signal(c.wake)
	}
	c.reported = l.read()
	to = append(to, flags)
	to = binary.BigEndian.AppendUint64(to, c.reported)
	to = binary.BigEndian.AppendUint32(to, l.beat)
	to = binary.BigEndian.AppendUint32(to, uint32(len(data)))
	return append(to, data...), l.err == nil
}

// receive reads packets until the carrier fails or is no longer used. It never waits for Read, so beats always pass.
func (l *Link) receive(c *carrier) error {
	in := bufio.NewReader(hearing{l, c})
	var header [packetHeaderSize]byte
	for {
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return err
		}
		p := packet{flags: header[0], read: binary.BigEndian.Uint64(header[1:]), beat: binary.BigEndian.Uint32(header[9:])}
		length := binary.BigEndian.Uint32(header[13:])
		if length > maxPacketSize {
			return linkViolation{fmt.Errorf("it sent a packet of %d bytes", length)}
		}
		buffer := change.Buffers.Get().(*[maxPacketSize]byte)
		p.data = buffer[:length]
		_, err := io.ReadFull(in, p.data)
		if err == nil {
			err = l.take(c, p)
		}
		change.Buffers.Put(buffer)
		if err != nil {
			return err
		}
	}
}

// hearing reads from a carrier, and takes any byte for a sign of life, since a packet may be slow to arrive.
type hearing struct {
	link    *Link
	carrier *carrier
}

func (h hearing) Read(p []byte) (int, error) {
	n, err := h.carrier.Read(p)
	h.link.locked(func() {
		if n > 0 && h.link.carrier == h.carrier {
			h.link.unheard = 0
		}
	})
	return n, err
}

func (l *Link) take(c *carrier, p packet) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.carrier != c || l.err != nil:
		return cmp.Or(l.err, io.ErrClosedPipe)
	case p.read < l.acknowledged || p.read > c.sent:
		return linkViolation{errors.New("it has acknowledged bytes that it was not sent")}
	case l.in.Len()+len(p.data) > linkWindow+maxPacketSize:
		return linkViolation{errors.New("it sent more data than was asked for")}
	}
	l.out.Next(int(p.read - l.acknowledged))
	l.acknowledged = p.read
	if p.flags&packetTerms == 0 {
		l.in.Write(p.data)
		l.received += uint64(len(p.data))
	}
	l.changed.Broadcast()
	return l.onPacket(p)
}

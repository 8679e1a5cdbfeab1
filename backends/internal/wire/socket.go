package wire

import (
	"context"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

// Socket is a call that stands for a TCP connection. It carries plain bytes, and
// each direction ends by itself. One goroutine may write while another reads.
type Socket struct {
	call     *Call
	deadline atomic.Pointer[time.Time]
}

// Socket makes the rest of a call a socket.
func (c *Call) Socket() *Socket { return &Socket{call: c} }

func (s *Socket) Read(p []byte) (int, error) {
	for len(p) > 0 {
		n, spent := s.call.take(p)
		if n > 0 {
			return n, s.call.acknowledge(n)
		}
		if spent {
			return 0, io.EOF
		}
		if err := s.wait(); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func (s *Socket) wait() error {
	if deadline := s.deadline.Load(); deadline != nil && !deadline.IsZero() {
		left := time.Until(*deadline)
		if left <= 0 {
			return os.ErrDeadlineExceeded
		}
		defer time.AfterFunc(left, func() { signal(s.call.readable) }).Stop()
	}
	return s.call.wait(s.call.ended, s.call.readable)
}

// SetReadDeadline bounds the wait of a Read, also of one that has begun.
func (s *Socket) SetReadDeadline(deadline time.Time) error {
	s.deadline.Store(&deadline)
	signal(s.call.readable)
	return nil
}

func (s *Socket) Write(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, maxFrameSize) {
		s.call.out = append(s.call.out, chunk...)
		if err := s.call.flush(); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// CloseWrite tells the other end that nothing more will be written.
func (s *Socket) CloseWrite() error { return s.call.conn.writeFrame(frameEnd, s.call.id, 0, nil) }

// Writing returns a context that ends once the other end has stopped writing, even if its bytes have not all been read.
func (s *Socket) Writing() context.Context { return s.call.ended }

// Context returns a context that ends once either end has closed the socket.
func (s *Socket) Context() context.Context { return s.call.hungUp }

// Close ends both directions. The other end can still read what was written.
func (s *Socket) Close() error {
	s.call.Close()
	return nil
}

// Duplex is a connection whose directions end one at a time.
type Duplex interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join passes bytes both ways between the socket and a peer, and then closes
// both. A failure has nobody to go to but the two ends, which see it as the end.
func (s *Socket) Join(peer Duplex) {
	defer s.Close()
	defer peer.Close()
	defer context.AfterFunc(s.call.conn.ctx, func() { _ = peer.Close() })()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if _, err := io.Copy(s, peer); err != nil || s.CloseWrite() != nil {
			_ = s.Close()
		}
	}()
	_, _ = io.Copy(peer, s)
	_ = peer.CloseWrite()
	select {
	case <-sent:
	case <-s.call.hungUp.Done():
	}
}

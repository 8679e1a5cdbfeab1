package sshdial

import (
	"cmp"
	"net"
	"sync"
	"sync/atomic"
)

// wire is the stream under one SSH connection. It notes signs of life, and
// why it broke, which the library does not always pass on.
type wire struct {
	net.Conn
	// via is the jump host that carries it, if any.
	via   *Conn
	heard atomic.Bool

	mu     sync.Mutex
	closed bool
	cause  error
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.heard.Store(true)
	}
	w.note(err)
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	w.note(err)
	return n, err
}

// note keeps the first failure that is not the result of closing.
func (w *wire) note(err error) {
	if err == nil {
		return
	}
	if w.via != nil {
		err = cmp.Or(w.via.Err(), err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed && w.cause == nil {
		w.cause = plainCause(err)
	}
}

func (w *wire) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cause
}

// complaints returns what a ProxyCommand has printed, to end an error with.
func (w *wire) complaints() string {
	if w != nil {
		if p, ok := w.Conn.(*proxy); ok {
			return p.lastWords()
		}
	}
	return ""
}

// Close never blocks. Closing a channel of the jump host could, since that is
// a message to send, so the jump host is closed instead.
func (w *wire) Close() error {
	w.mu.Lock()
	again := w.closed
	w.closed = true
	w.mu.Unlock()
	switch {
	case again:
		return nil
	case w.via != nil:
		return w.via.Close()
	}
	return w.Conn.Close()
}

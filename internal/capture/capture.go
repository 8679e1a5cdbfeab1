// Package capture keeps a bounded part of a command's output.
package capture

import (
	"errors"
	"io"
	"strings"
	"sync"
)

// Head keeps the first Limit bytes that are written to it.
type Head struct {
	Limit int
	Data  []byte
	// Cut says that more was written.
	Cut bool
}

func (h *Head) Write(p []byte) (int, error) {
	fits := min(len(p), h.Limit-len(h.Data))
	h.Data = append(h.Data, p[:fits]...)
	h.Cut = h.Cut || fits < len(p)
	return len(p), nil
}

// Tail keeps the last Limit bytes that are written to it. Several goroutines may write at once.
type Tail struct {
	Limit int

	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-t.Limit):]
	return len(p), nil
}

// String returns the kept bytes as valid UTF-8.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.data), "\ufffd")
}

// ErrTooMuch is the error of a [Bounded] writer that has no room left.
var ErrTooMuch = errors.New("the sandbox sent more than was asked for")

// Bounded passes bytes on, and fails once more than Room bytes have been written to it.
type Bounded struct {
	To   io.Writer
	Room int
}

func (b *Bounded) Write(p []byte) (int, error) {
	b.Room -= len(p)
	if b.Room < 0 {
		return 0, ErrTooMuch
	}
	return b.To.Write(p)
}

// LastBytes returns at most limit bytes from the end of text, after a mark if it has cut any.
func LastBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return "[...] " + strings.ToValidUTF8(text[len(text)-limit:], "")
}

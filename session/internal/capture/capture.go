// Package capture keeps a bounded part of a command's output.
package capture

import (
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

// LastBytes returns at most limit bytes from the end of text, after a mark if it has cut any.
func LastBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return "[...] " + strings.ToValidUTF8(text[len(text)-limit:], "")
}

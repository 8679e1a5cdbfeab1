package session

import (
	"strings"
	"sync"
)

// capped keeps the beginning of what is written to it.
type capped struct {
	data []byte
	room int
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	fits := min(len(p), c.room-len(c.data))
	c.data, c.full = append(c.data, p[:fits]...), c.full || fits < len(p)
	return len(p), nil
}

// tail keeps the end of what is written to it, with room for a secret that a later cut would halve.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4 * maxCheckOutput
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*kept {
		t.data = append(t.data[:0], t.data[len(t.data)-kept:]...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.data), "\ufffd")
}

func lastBytes(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return "[...] " + strings.ToValidUTF8(text[len(text)-most:], "")
}

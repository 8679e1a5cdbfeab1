package wire

import (
	"bytes"
	"slices"
	"sync"

	"github.com/berth/berth/agent/model"
)

// maxConversations bounds how many histories one model remembers.
const maxConversations = 32

// History remembers how messages were encoded, so that a step pays only for
// the new ones. The zero value is ready, and safe for concurrent use.
type History struct {
	mu     sync.Mutex
	recent []conversation // the last used comes last
}

type conversation struct {
	key      string
	messages []model.Message
	encoded  [][]byte
}

// Encode returns each message of req as encode gives it, which must depend on
// the message alone.
func (h *History) Encode(req model.Request, encode func(model.Message) []byte) [][]byte {
	c := h.take(req.CacheKey)
	n := 0
	for n < len(c.messages) && n < len(req.Messages) && same(&c.messages[n], &req.Messages[n]) {
		n++
	}
	c.messages = slices.Delete(c.messages, n, len(c.messages))
	c.encoded = slices.Delete(c.encoded, n, len(c.encoded))
	for _, m := range req.Messages[n:] {
		c.messages = append(c.messages, snapshot(m))
		c.encoded = append(c.encoded, encode(m))
	}
	encoded := slices.Clone(c.encoded)
	h.put(c)
	return encoded
}

// take removes a conversation, which gives the caller the sole use of it.
func (h *History) take(key string) conversation {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.recent, func(c conversation) bool { return c.key == key })
	if i < 0 {
		return conversation{key: key}
	}
	c := h.recent[i]
	h.recent = slices.Delete(h.recent, i, i+1)
	return c
}

func (h *History) put(c conversation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.recent) == maxConversations {
		h.recent = slices.Delete(h.recent, 0, 1)
	}
	h.recent = append(h.recent, c)
}

// snapshot copies what a caller might edit in place.
func snapshot(m model.Message) model.Message {
	m.Calls = slices.Clone(m.Calls)
	if m.Reasoning != nil {
		m.Reasoning = new(*m.Reasoning)
	}
	return m
}

// same is exact and yet cheap: texts that share their memory are not read.
func same(a, b *model.Message) bool {
	if a.Role != b.Role || a.Text != b.Text || a.CallID != b.CallID || a.Failed != b.Failed ||
		!slices.Equal(a.Calls, b.Calls) {
		return false
	}
	if a.Reasoning == nil || b.Reasoning == nil {
		return a.Reasoning == b.Reasoning
	}
	return a.Reasoning.Source == b.Reasoning.Source && bytes.Equal(a.Reasoning.Data, b.Reasoning.Data)
}

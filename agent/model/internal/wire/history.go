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
	h.mu.Lock()
	defer h.mu.Unlock()
	c := conversation{key: req.CacheKey}
	if i := slices.IndexFunc(h.recent, func(other conversation) bool { return other.key == c.key }); i >= 0 {
		c = h.recent[i]
		h.recent = slices.Delete(h.recent, i, i+1)
	} else if len(h.recent) == maxConversations {
		h.recent = slices.Delete(h.recent, 0, 1)
	}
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
	h.recent = append(h.recent, c)
	return slices.Clone(c.encoded)
}

// snapshot copies what a caller might edit in place.
func snapshot(m model.Message) model.Message {
	m.Calls = slices.Clone(m.Calls)
	m.Images = slices.Clone(m.Images)
	if m.Reasoning != nil {
		m.Reasoning = new(*m.Reasoning)
	}
	return m
}

// same is exact and yet cheap: texts that share their memory are not read.
func same(a, b *model.Message) bool {
	if a.Role != b.Role || a.Text != b.Text || a.CallID != b.CallID || a.Failed != b.Failed ||
		!slices.Equal(a.Calls, b.Calls) || !slices.EqualFunc(a.Images, b.Images, func(x, y model.Image) bool { return x.ID == y.ID }) {
		return false
	}
	if a.Reasoning == nil || b.Reasoning == nil {
		return a.Reasoning == b.Reasoning
	}
	return a.Reasoning.Source == b.Reasoning.Source && bytes.Equal(a.Reasoning.Data, b.Reasoning.Data)
}

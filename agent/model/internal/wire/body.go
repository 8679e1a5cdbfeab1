package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/berth/berth/agent/model"
)

// body returns a request: fields with the endpoint's own and the mends on top, and last the
// conversation, as a list of the encoded items, which it uses up.
// So each request begins with the bytes of the one before.
func (c *Client) body(fields map[string]any, items [][]byte, mends Mends) ([]byte, error) {
	maps.Copy(fields, c.ExtraBody)
	maps.DeleteFunc(fields, func(name string, value any) bool { return value == nil || name == c.format.List })
	mends.applyToFields(fields, c.format.Limit)
	fields["model"] = c.Model
	head, err := model.Marshal(fields)
	if err != nil {
		return nil, &model.Error{Kind: model.Refused, Message: "cannot encode the request: " + err.Error(),
			Hint: "check extra_body and the tools' schemas"}
	}
	head = append(head[:len(head)-1], `,"`+c.format.List+`":[`...)
	if len(items) == 0 {
		return append(head, "]}"...), nil
	}
	// The first and the last item take the rest of the body, so that a long conversation is copied only once.
	items[0] = slices.Concat(head, items[0])
	items[len(items)-1] = slices.Concat(items[len(items)-1], []byte("]}"))
	return bytes.Join(items, []byte(",")), nil
}

// Marshal encodes a value that was built from strings and decoded JSON. Keys
// are sorted, so equal values give equal bytes.
func Marshal(v any) []byte {
	data, err := model.Marshal(v)
	if err != nil {
		// Only a number that a server sent and float64 cannot hold gets here.
		return []byte("null")
	}
	return data
}

// Schema returns a tool's schema, or that of a tool without arguments.
func Schema(t model.Tool) json.RawMessage {
	if len(t.Schema) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Schema
}

// CacheMarker returns Claude's cache marker, or nil if the endpoint is to get none.
func (c *Client) CacheMarker(mends Mends) map[string]any {
	needed := c.IsClaude() || c.Is("anthropic", "api.anthropic.com")
	if !needed || c.CacheTTL == "off" || mends.Has(CacheMarkers) {
		return nil
	}
	if c.CacheTTL == "1h" {
		return map[string]any{"type": "ephemeral", "ttl": "1h"}
	}
	return map[string]any{"type": "ephemeral"}
}

// CachesLastMessage reports whether the endpoint is known to apply a marker at the top level of a request to the
// last message. Other gateways ignore such a marker, or refuse it.
func (c *Client) CachesLastMessage() bool {
	return c.Is("anthropic", "api.anthropic.com") || c.Is("openrouter", "openrouter.ai")
}

// CacheKey fits a key to OpenAI's limit of 64 characters.
func CacheKey(key string) string {
	if len(key) <= 2*sha256.Size {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

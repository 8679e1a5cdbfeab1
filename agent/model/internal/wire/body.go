package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"

	"github.com/berth/berth/agent/model"
)

// Body returns a request: fields with the endpoint's own on top, and last the
// conversation, as a list under key whose text is the concatenation of list.
// So each request begins with the bytes of the one before.
func (c *Client) Body(fields map[string]any, key string, list [][]byte) ([]byte, error) {
	maps.Copy(fields, c.ExtraBody)
	maps.DeleteFunc(fields, func(name string, value any) bool { return value == nil || name == key })
	fields["model"] = c.Model
	head, err := marshal(fields)
	if err != nil {
		return nil, &model.Error{Kind: model.Refused, Message: "cannot encode the request: " + err.Error(),
			Hint: "check extra_body and the tools' schemas"}
	}
	head = append(head[:len(head)-1], `,"`+key+`":[`...)
	all := make([][]byte, 0, len(list)+2)
	all = append(append(append(all, head), list...), []byte("]}"))
	return bytes.Join(all, nil), nil
}

// Commas separates the items of a list.
func Commas(items [][]byte) [][]byte {
	list, comma := make([][]byte, 0, 2*len(items)), []byte(",")
	for i, item := range items {
		if i > 0 {
			list = append(list, comma)
		}
		list = append(list, item)
	}
	return list
}

// Marshal encodes a value that was built from strings and decoded JSON. Keys
// are sorted, so equal values give equal bytes.
func Marshal(v any) []byte {
	data, err := marshal(v)
	if err != nil {
		// Only a number that a server sent and float64 cannot hold gets here.
		return []byte("null")
	}
	return data
}

// MarshalItems encodes a list without its brackets.
func MarshalItems(items []any) []byte {
	data := Marshal(items)
	return data[1 : len(data)-1]
}

func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

// Schema returns a tool's schema, or that of a tool without arguments.
func Schema(t model.Tool) json.RawMessage {
	if len(t.Schema) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Schema
}

// CacheControl returns Claude's cache marker.
func (c *Client) CacheControl() map[string]any {
	if c.CacheTTL == "1h" {
		return map[string]any{"type": "ephemeral", "ttl": "1h"}
	}
	return map[string]any{"type": "ephemeral"}
}

// CacheKey fits a key to OpenAI's limit of 64 characters.
func CacheKey(key string) string {
	if len(key) <= 2*sha256.Size {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

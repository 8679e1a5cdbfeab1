package anthropic

import (
	"bytes"
	"encoding/json"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

type object = map[string]any

// fields returns all of a request but its thinking and its messages.
func (m *messages) fields(req model.Request, limit int, marker object) object {
	f := object{"stream": true, "max_tokens": limit}
	system := textBlock(req.System)
	if marker != nil {
		// This marker lets sessions share the tools and the system prompt.
		system["cache_control"] = marker
	}
	if marker != nil && m.client.CachesLastMessage() {
		// This marker stands for the last message, so none is ever rewritten.
		f["cache_control"] = marker
	}
	if !wire.Blank(req.System) {
		f["system"] = []object{system}
	}
	if len(req.Tools) > 0 {
		f["tools"] = m.tools(req.Tools)
		if req.TextOnly {
			// The tools stay, because earlier thinking is bound to them.
			f["tool_choice"] = object{"type": "none"}
		}
	}
	return f
}

// maxTokens has a default because the format requires the field.
func (m *messages) maxTokens() int {
	switch {
	case m.client.MaxTokens > 0:
		return m.client.MaxTokens
	case m.release == unknown:
		return 16384
	case m.release < 305:
		return 4096
	case m.release < 307:
		return 8192
	default:
		return 32000
	}
}

func (m *messages) tools(tools []model.Tool) []object {
	// Else a long file is held back until it is whole, which looks like a stall.
	eager := m.client.InDomain("api.anthropic.com")
	list := make([]object, len(tools))
	for i, t := range tools {
		list[i] = object{"name": t.Name, "description": t.Description, "input_schema": wire.Schema(t)}
		if eager {
			list[i]["eager_input_streaming"] = true
		}
	}
	return list
}

// A turn is all that one role says before the other speaks.
type turn struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

// turns groups the messages' blocks so that the roles alternate, with all
// results of one step and any words of the user in a single turn.
func (m *messages) turns(req model.Request, marker object) [][]byte {
	fromModel := func(i int) bool { return req.Messages[i].Role == model.Assistant }
	items := m.client.History.Encode(req, m.encode)
	if last := len(items) - 1; last >= 0 && !fromModel(last) && marker != nil && !m.client.CachesLastMessage() {
		blocks := userBlocks(req.Messages[last])
		blocks[len(blocks)-1].(object)["cache_control"] = marker
		items[last] = wire.Marshal(turn{"user", blocks})
	}
	for i := 1; i < len(items); i++ {
		if fromModel(i) == fromModel(i-1) { // its blocks go on in the content of the turn before
			items[i-1] = bytes.TrimSuffix(items[i-1], []byte("]}"))
			_, items[i], _ = bytes.Cut(items[i], []byte("["))
		}
	}
	return items
}

// encode returns a message as a turn of its own.
func (m *messages) encode(msg model.Message) []byte {
	if msg.Role == model.Assistant {
		return wire.Marshal(turn{"assistant", m.assistant(msg)})
	}
	return wire.Marshal(turn{"user", userBlocks(msg)})
}

// userBlocks returns the blocks for the user's words and pictures, or the block for a tool's result.
func userBlocks(msg model.Message) []any {
	text := textBlock(wire.NonBlank(msg.Text))
	var images []any
	for _, image := range msg.Images {
		images = append(images, object{"type": "image", "source": object{"type": "base64", "media_type": image.Type, "data": wire.Base64(image)}})
	}
	if msg.Role != model.ToolResult {
		return append(images, text)
	}
	block := object{"type": "tool_result", "tool_use_id": msg.CallID, "content": append([]any{text}, images...)}
	if msg.Failed && len(images) == 0 { // an error may hold only text, and the text says that it is an error
		block["is_error"] = true
	}
	return []any{block}
}

func (m *messages) assistant(msg model.Message) []any {
	var blocks []any
	for _, p := range m.client.Replay(msg) {
		switch p.Kind {
		case wire.Text:
			blocks = append(blocks, textBlock(p.Text))
		case wire.Call:
			blocks = append(blocks, object{"type": "tool_use", "id": p.Call.ID, "name": p.Call.Name,
				"input": json.RawMessage(p.Call.Arguments)})
		case wire.Thought:
			blocks = append(blocks, p.Extra)
		}
	}
	return blocks
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

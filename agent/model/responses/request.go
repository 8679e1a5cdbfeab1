package responses

import (
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

type object = map[string]any

// fields returns all of a request but its input.
func (r *responses) fields(req model.Request) object {
	f := object{"stream": true, "store": false}
	if req.System != "" {
		f["instructions"] = req.System
	}
	if len(req.Tools) > 0 && !req.TextOnly {
		f["tools"] = tools(req.Tools)
	}
	if r.reasons() {
		f["include"] = []string{"reasoning.encrypted_content"}
		f["reasoning"] = r.reasoning()
	}
	if r.client.MaxTokens > 0 {
		f["max_output_tokens"] = r.client.MaxTokens
	}
	if req.CacheKey != "" {
		f["prompt_cache_key"] = wire.CacheKey(req.CacheKey)
	}
	return f
}

// reasoning asks for a summary, which streams where hidden thinking would be a long silence.
func (r *responses) reasoning() object {
	switch effort := r.client.ReasoningEffort; effort {
	case "":
		return object{"summary": "auto"}
	case "none":
		return object{"effort": effort}
	default:
		return object{"effort": effort, "summary": "auto"}
	}
}

// reasons is false for the older models, which refuse any word of reasoning.
func (r *responses) reasons() bool {
	return !strings.HasPrefix(r.client.Model, "gpt-4") && !strings.HasPrefix(r.client.Model, "gpt-3")
}

func tools(tools []model.Tool) []object {
	list := make([]object, len(tools))
	for i, t := range tools {
		// Strict, the default here, would make every argument a required one.
		list[i] = object{"type": "function", "name": t.Name, "description": t.Description,
			"parameters": wire.Schema(t), "strict": false}
	}
	return list
}

// encode returns a message's input items.
func (r *responses) encode(m model.Message) []byte {
	switch m.Role {
	case model.Assistant:
		list := wire.Marshal(r.assistant(m))
		return list[1 : len(list)-1] // without its brackets
	case model.ToolResult:
		return wire.Marshal(object{"type": "function_call_output", "call_id": m.CallID, "output": content(m)})
	default:
		return wire.Marshal(object{"type": "message", "role": "user", "content": content(m)})
	}
}

// content returns the text of the user's message or of a tool's result, behind its pictures if it has any.
func content(m model.Message) any {
	if len(m.Images) == 0 {
		return wire.NonBlank(m.Text)
	}
	var parts []object
	for _, image := range m.Images {
		parts = append(parts, object{"type": "input_image", "image_url": wire.DataURL(image), "detail": "auto"})
	}
	return append(parts, object{"type": "input_text", "text": wire.NonBlank(m.Text)})
}

func (r *responses) assistant(m model.Message) []any {
	isThought := func(p wire.Piece) bool { return p.Kind == wire.Thought }
	pieces := r.client.Replay(m)
	for isThought(pieces[len(pieces)-1]) { // reasoning that led to nothing is refused
		pieces = pieces[:len(pieces)-1]
	}
	// An item's id ties it to the reasoning before it, and is refused without.
	reasoned := slices.ContainsFunc(pieces, isThought)
	items := make([]any, len(pieces))
	for i, p := range pieces {
		if !reasoned {
			delete(p.Extra, "id")
		}
		items[i] = p.With(itemFields(p))
	}
	return items
}

func itemFields(p wire.Piece) object {
	switch {
	case p.Kind == wire.Thought:
		return object{"type": "reasoning", "summary": []any{}}
	case p.Kind == wire.Call:
		return object{"type": "function_call", "call_id": p.Call.ID, "name": p.Call.Name, "arguments": p.Call.Arguments}
	case p.Extra["id"] != nil:
		return object{"type": "message", "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": p.Text, "annotations": []any{}}}}
	default:
		return object{"type": "message", "role": "assistant", "content": p.Text}
	}
}

package chat

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

type object = map[string]any

func (c *chat) isOpenAI() bool {
	return c.client.Is("openai", "api.openai.com") || c.client.InDomain("openai.azure.com")
}
func (c *chat) isOpenRouter() bool { return c.client.Is("openrouter", "openrouter.ai") }
func (c *chat) isNous() bool       { return c.client.Is("nous", "nousresearch.com") }
func (c *chat) isDeepSeek() bool   { return c.client.Is("deepseek", "deepseek.com") }
func (c *chat) isGemini() bool     { return c.client.Is("gemini", "generativelanguage.googleapis.com") }

// fields returns all of a request but its messages.
func (c *chat) fields(req model.Request, mends wire.Mends) object {
	f := object{"stream": true, "stream_options": object{"include_usage": true}}
	c.addTools(f, req)
	c.addEffort(f)
	if limit := c.client.MaxTokens; limit > 0 && c.isOpenAI() {
		f["max_completion_tokens"] = limit
	} else if limit > 0 {
		f["max_tokens"] = limit
	}
	if req.CacheKey != "" && c.isOpenAI() {
		f["prompt_cache_key"] = wire.CacheKey(req.CacheKey)
	}
	if marker := c.client.CacheMarker(mends); marker != nil && c.client.CachesLastMessage() {
		// At the top level it stands for the last message, so none is rewritten.
		f["cache_control"] = marker
	}
	return f
}

func (c *chat) addTools(f object, req model.Request) {
	// Many servers ignore tool_choice, so the tools go. Only Claude needs
	// them to read a history with calls.
	if len(req.Tools) == 0 || req.TextOnly && !c.client.IsClaude() {
		return
	}
	tools := make([]object, len(req.Tools))
	for i, t := range req.Tools {
		tools[i] = object{"type": "function",
			"function": object{"name": t.Name, "description": t.Description, "parameters": wire.Schema(t)}}
	}
	f["tools"] = tools
	if req.TextOnly {
		f["tool_choice"] = "none"
	}
}

func (c *chat) addEffort(f object) {
	switch effort := c.client.ReasoningEffort; {
	case effort == "":
	case c.isOpenRouter() || c.isNous():
		f["reasoning"] = object{"effort": effort}
	case c.isDeepSeek() && effort == "none":
		f["thinking"] = object{"type": "disabled"}
	default:
		f["reasoning_effort"] = effort
	}
}

func (c *chat) messages(req model.Request, mends wire.Mends) [][]byte {
	req.Messages = moveImages(req.Messages)
	if mends.Has(wire.ReplyToResults) {
		req.Messages = replyToResults(req.Messages)
	}
	items := c.client.History.Encode(req, func(m model.Message) []byte { return wire.Marshal(c.message(m)) })
	marker := c.client.CacheMarker(mends)
	if last := len(items) - 1; last >= 0 && marker != nil && !c.client.CachesLastMessage() {
		msg := c.message(req.Messages[last])
		if msg["role"] == "tool" && mends.Has(wire.MarkerInResult) {
			msg["cache_control"] = marker
		} else {
			markContent(msg, marker)
		}
		items[last] = wire.Marshal(msg)
	}
	if req.System != "" {
		system := object{"role": "system", "content": req.System}
		markContent(system, marker)
		items = slices.Insert(items, 0, wire.Marshal(system))
	}
	return items
}

// markContent puts a cache marker, if there is one, on a message's text.
func markContent(msg, marker object) {
	if marker == nil {
		return
	}
	switch content := msg["content"].(type) {
	case string:
		msg["content"] = []object{{"type": "text", "text": content, "cache_control": marker}}
	case []object:
		content[len(content)-1]["cache_control"] = marker
	}
}

func (c *chat) message(m model.Message) object {
	switch m.Role {
	case model.Assistant:
		return c.assistant(m)
	case model.ToolResult:
		return object{"role": "tool", "tool_call_id": m.CallID, "content": wire.NonBlank(m.Text)}
	default:
		return object{"role": "user", "content": userContent(m)}
	}
}

func (c *chat) assistant(m model.Message) object {
	msg := object{"role": "assistant", "content": nil}
	var text strings.Builder
	var calls, details []object
	for _, p := range c.client.Replay(m) {
		switch {
		case p.Kind == wire.Text:
			text.WriteString(p.Text)
			msg["content"] = text.String()
		case p.Kind == wire.Call:
			calls = append(calls, p.With(object{"id": p.Call.ID, "type": "function",
				"function": object{"name": p.Call.Name, "arguments": p.Call.Arguments}}))
		case p.Extra["type"] != nil:
			details = append(details, p.Extra)
		default:
			maps.Copy(msg, p.Extra)
		}
	}
	if details != nil {
		msg["reasoning_details"] = details
	}
	if calls != nil {
		msg["tool_calls"] = calls
	}
	c.standIn(msg, calls)
	return msg
}

// standIn satisfies the providers that demand reasoning even on a message
// that another one wrote.
func (c *chat) standIn(msg object, calls []object) {
	if c.isDeepSeek() && c.client.ReasoningEffort != "none" && msg["reasoning_content"] == nil {
		msg["reasoning_content"] = " "
	}
	if c.isGemini() && len(calls) > 0 && calls[0]["extra_content"] == nil {
		calls[0]["extra_content"] = object{"google": object{"thought_signature": "skip_thought_signature_validator"}}
	}
}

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

// marksCache reports whether caching has to be asked for.
func (c *chat) marksCache() bool {
	return c.client.CacheTTL != "off" && c.isOpenRouter() && c.client.IsClaude()
}

// fields returns all of a request but its messages.
func (c *chat) fields(req model.Request) object {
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
	if c.marksCache() {
		// At the top level it stands for the last message, so none is rewritten.
		f["cache_control"] = c.client.CacheControl()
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

func (c *chat) messages(req model.Request) [][]byte {
	items := c.client.History.Encode(req, c.encode)
	if req.System != "" {
		var content any = req.System
		if c.marksCache() {
			content = []object{{"type": "text", "text": req.System, "cache_control": c.client.CacheControl()}}
		}
		items = slices.Insert(items, 0, wire.Marshal(object{"role": "system", "content": content}))
	}
	return items
}

func (c *chat) encode(m model.Message) []byte {
	switch m.Role {
	case model.Assistant:
		return wire.Marshal(c.assistant(m))
	case model.ToolResult:
		return wire.Marshal(object{"role": "tool", "tool_call_id": m.CallID, "content": wire.NonBlank(m.Text)})
	default:
		return wire.Marshal(object{"role": "user", "content": wire.NonBlank(m.Text)})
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

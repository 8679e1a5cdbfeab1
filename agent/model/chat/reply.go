package chat

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model/internal/wire"
)

// A decoder reads the chunks of one reply.
type decoder struct {
	text, reasoning, detail *wire.Part
	calls                   callJoiner
}

func (dec *decoder) decode(d *wire.Draft, name string, chunk gjson.Result) error {
	if name == wire.EndMark {
		d.Done = true
		return nil
	}
	if usage := chunk.Get("usage"); usage.IsObject() {
		d.Usage = wire.OpenAIUsage(usage, "prompt_tokens", "completion_tokens")
	}
	if chunk.Get("system_fingerprint").Str == "fp_ollama" {
		d.FromOllama = true
	}
	choice := chunk.Get("choices.0")
	if failure := choice.Get("error"); failure.IsObject() {
		return wire.EventError(failure)
	}
	if delta := choice.Get("delta"); delta.IsObject() {
		dec.add(d, delta)
	} else if whole := choice.Get("message"); whole.IsObject() {
		if d.Empty() { // else it sums up the chunks before it
			dec.calls.whole = true
			dec.add(d, whole)
		}
		d.Done = true
	}
	return finish(d, choice)
}

// finish takes in the reason for the end of the reply, if the choice has one.
func finish(d *wire.Draft, choice gjson.Result) error {
	reason := choice.Get("finish_reason").Str
	// Gemini puts its own reason behind a colon, and OpenRouter passes it on in a field of its own.
	own := strings.ToLower(reason + " " + choice.Get("native_finish_reason").Str)
	reason, _, _ = strings.Cut(reason, ":")
	if reason == "function_call_filter" || strings.Contains(own, "malformed") || strings.Contains(own, "unexpected_tool_call") {
		d.Malformed = true
		d.Finished = true
		return nil
	}
	switch reason {
	case "", "null":
	case "error", "insufficient_system_resource", "abort", "network_error":
		return wire.BadReply("the provider gave up on the reply (%s)", reason)
	case "content_filter", "sensitive":
		return wire.Filtered()
	default: // whether there are calls is for the calls to say
		d.Finished = true
		d.Truncated = slices.Contains([]string{"length", "max_tokens", "model_length", "model_context_window_exceeded"}, reason)
		d.CallAnnounced = reason == "tool_calls"
	}
	return nil
}

func (dec *decoder) add(d *wire.Draft, delta gjson.Result) {
	for key, value := range delta.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "content", "refusal":
			if dec.text == nil {
				dec.text = d.Add(wire.Text)
			}
			d.Write(dec.text, wire.Content(value))
		case "reasoning_content", "reasoning":
			dec.addReasoning(d, key.Str, value.Str)
		case "reasoning_details":
			for _, detail := range value.Array() {
				dec.addDetail(d, detail)
			}
		case "tool_calls":
			dec.calls.add(d, value.Array())
		case "extra_content": // Gemini's signature on a message without calls
			d.Add(wire.Thought).Extra = object{key.Str: value.Value()}
			d.Count(value.Raw)
		}
	}
}

// addReasoning keeps reasoning text under the name that it came with. Some
// servers send it under both.
func (dec *decoder) addReasoning(d *wire.Draft, field, text string) {
	if text == "" {
		return
	}
	if dec.reasoning == nil {
		dec.reasoning = d.Add(wire.Thought)
		dec.reasoning.Field, dec.reasoning.Extra = field, object{}
	}
	if dec.reasoning.Field == field {
		d.Write(dec.reasoning, text)
	}
}

// detailBodies names the field that is streamed in each type of detail.
var detailBodies = map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}

// addDetail joins the fragments of OpenRouter's reasoning details, since a
// signature holds only for the whole text.
func (dec *decoder) addDetail(d *wire.Draft, detail gjson.Result) {
	fields, _ := detail.Value().(object)
	kind := detail.Get("type").Str
	if kind == "" {
		return
	}
	p, body := dec.detail, detailBodies[kind]
	if p == nil || body == "" || p.Extra["type"] != kind || p.Extra["signature"] != nil && detail.Get(body).Str != "" ||
		detail.Get("index").Num != index(p) {
		p = d.Add(wire.Thought)
		p.Field, p.Extra = body, object{}
		dec.detail = p
	}
	for name, value := range fields {
		if value != nil && value != "" {
			p.Extra[name] = value
		}
	}
	if body != "" {
		d.Write(p, detail.Get(body).Str)
	}
	d.Count(detail.Get("data").Str)
}

func index(detail *wire.Part) float64 {
	n, _ := detail.Extra["index"].(float64)
	return n
}

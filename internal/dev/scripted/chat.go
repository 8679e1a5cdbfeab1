package scripted

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// chat is Chat Completions. A model named deepseek or gemini has that
// provider's rules for reasoning, and one named mistral has that provider's order of roles.
type chat struct{}

func (c chat) parse(req *Request, body gjson.Result) *refusal {
	var first *refusal
	for _, m := range body.Get("messages").ForEach {
		first = cmp.Or(first, c.parseMessage(req, m))
	}
	return cmp.Or(first, readTools(req, body, "function.name"), checkMarkers(body))
}

func (chat) parseMessage(req *Request, m gjson.Result) *refusal {
	var msg Message
	var signed bool
	for key, value := range m.ForEach {
		switch key.Str {
		case "role":
			msg.Role = value.Str
		case "content":
			msg.Text = text(value)
			msg.Images = imagesIn(value, "image_url")
		case "tool_call_id":
			msg.CallID = value.Str
		case "reasoning_content":
			msg.Reasoning = value.Str
		case "tool_calls":
			for _, c := range value.ForEach {
				msg.Calls = append(msg.Calls, Call{ID: c.Get("id").Str,
					Name: c.Get("function.name").Str, Arguments: c.Get("function.arguments").Str})
			}
			if len(msg.Calls) == 0 {
				return invalid("tool_calls must not be an empty list")
			}
			signed = value.Get("0.extra_content.google.thought_signature").Str != ""
		}
	}
	if msg.Role == "system" || msg.Role == "developer" {
		req.System += msg.Text
		return nil
	}
	afterResult := len(req.Messages) > 0 && req.Messages[len(req.Messages)-1].Role == "tool"
	req.Messages = append(req.Messages, msg)
	switch calls := len(msg.Calls) > 0; {
	case len(msg.Images) > 0 && msg.Role != "user":
		return invalid("Image URLs are only allowed for messages with role 'user', but this message has the role '%s'.", msg.Role)
	case afterResult && msg.Role == "user" && strings.HasPrefix(req.Model, "mistral"):
		return invalid("Unexpected role 'user' after role 'tool'")
	case !calls && msg.Text == "" && len(msg.Images) == 0 && msg.Role != "tool":
		return invalid("a message of the %s must have content", msg.Role)
	case calls && strings.HasPrefix(req.Model, "deepseek") && msg.Reasoning == "":
		return invalid("reasoning_content must be passed back with a tool call")
	case calls && strings.HasPrefix(req.Model, "gemini") && !signed:
		return invalid("a function call is missing a thought_signature")
	default:
		return nil
	}
}

func (chat) overflow(tokens, window int) *refusal {
	r := invalid("This model's maximum context length is %d tokens, and the messages have %d.", window, tokens)
	r.code = "context_length_exceeded"
	return r
}

func (chat) errorBody(r *refusal) object {
	failure := object{"message": r.message, "type": "invalid_request_error", "param": nil, "code": nil}
	if r.status >= http.StatusInternalServerError {
		failure["type"] = "server_error"
	}
	if r.status == http.StatusTooManyRequests {
		failure["type"], failure["code"] = "requests", "rate_limit_exceeded"
	}
	if r.code != "" {
		failure["code"] = r.code
	}
	return object{"error": failure}
}

func (c chat) errorEvent(message string) event {
	return dataEvent(c.errorBody(&refusal{status: http.StatusInternalServerError, message: message}))
}

func (chat) keepAlive() event {
	return ": keep-alive\n\n" + dataEvent(object{"choices": []object{{"index": 0, "delta": object{"content": ""}}}})
}

func (chat) envelope(a answer, kind string, choices ...object) object {
	return object{"id": "chatcmpl-scripted", "object": kind, "created": 0, "model": a.request.Model,
		"choices": append([]object{}, choices...)}
}

func (chat) usage(a answer) object {
	return object{"prompt_tokens": a.input, "completion_tokens": a.output, "total_tokens": a.input + a.output}
}

func (chat) call(a answer, i int, arguments string) object {
	c := a.Calls[i]
	call := object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": arguments}}
	if i == 0 && strings.HasPrefix(a.request.Model, "gemini") {
		call["extra_content"] = object{"google": object{"thought_signature": sign(c.Name)}}
	}
	return call
}

func (c chat) whole(a answer) object {
	message := object{"role": "assistant", "content": a.Text}
	if a.Reasoning != "" {
		message["reasoning_content"] = a.Reasoning
	}
	var calls []object
	for i, call := range a.Calls {
		calls = append(calls, c.call(a, i, call.Arguments))
		message["tool_calls"] = calls
	}
	choice := object{"index": 0, "message": message, "finish_reason": a.stop("stop", "tool_calls", "length")}
	return a.withUsage(c.envelope(a, "chat.completion", choice), c.usage(a))
}

func (c chat) events(a answer) (content, end []event) {
	const kind = "chat.completion.chunk"
	chunk := func(delta object, reason any) event {
		return dataEvent(c.envelope(a, kind, object{"index": 0, "delta": delta, "finish_reason": reason}))
	}
	add := func(field string, value any) { content = append(content, chunk(object{field: value}, nil)) }
	add("role", "assistant")
	for _, piece := range pieces(a.Reasoning) {
		add("reasoning_content", piece)
	}
	for _, piece := range pieces(a.Text) {
		add("content", piece)
	}
	for i, call := range a.Calls {
		head := c.call(a, i, "")
		head["index"] = a.index(i)
		add("tool_calls", []object{head})
		for _, piece := range pieces(call.Arguments) {
			add("tool_calls", []object{{"index": a.index(i), "function": object{"arguments": piece}}})
		}
	}
	end = []event{chunk(object{}, a.stop("stop", "tool_calls", "length"))}
	if a.body.Get("stream_options.include_usage").Bool() {
		end = append(end, dataEvent(a.withUsage(c.envelope(a, kind), c.usage(a))))
	}
	return content, append(end, "data: [DONE]\n\n")
}

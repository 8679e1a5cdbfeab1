package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// messages is Anthropic's Messages format.
type messages struct{}

func (f messages) parse(req *Request, body gjson.Result) *refusal {
	req.System = text(body.Get("system"))
	var first *refusal
	for i, turn := range body.Get("messages").Array() {
		if r := f.parseTurn(req, turn); r != nil && first == nil {
			first = invalid("messages.%d: %s", i, r.message)
		}
	}
	limit := body.Get("max_tokens").Int()
	switch {
	case req.Header.Get("Anthropic-Version") == "":
		return invalid("anthropic-version: header is required")
	case limit < 1:
		return invalid("max_tokens: field required")
	}
	return cmp.Or(first, readTools(req, body, "name"), checkMarkers(body), checkThinking(req, body.Get("thinking"), limit))
}

func (messages) parseTurn(req *Request, turn gjson.Result) *refusal {
	content := turn.Get("content")
	blocks := content.Array()
	if content.Type == gjson.String {
		blocks = []gjson.Result{gjson.ParseBytes(marshal(object{"type": "text", "text": content.Str}))}
	}
	if len(blocks) == 0 {
		return invalid("content must not be empty")
	}
	role := turn.Get("role").Str
	if role == "system" && strings.Contains(req.Header.Get("Anthropic-Beta"), "mid-conversation-") {
		req.System += "\n" + text(content)
		return nil
	}
	if role != "assistant" {
		return parseUserBlocks(req, role, blocks)
	}
	msg := Message{Role: "assistant"}
	for _, block := range blocks {
		switch block.Get("type").Str {
		case "tool_use":
			msg.Calls = append(msg.Calls, Call{ID: block.Get("id").Str, Name: block.Get("name").Str, Arguments: block.Get("input").Raw})
		case "thinking":
			thinking := block.Get("thinking").Str
			if block.Get("signature").Str != sign(thinking) {
				return invalid("Invalid `signature` in `thinking` block")
			}
			msg.Reasoning += thinking
		default:
			if r := checkText(block); r != nil {
				return r
			}
			msg.Text += block.Get("text").Str
		}
	}
	req.Messages = append(req.Messages, msg)
	return nil
}

// parseUserBlocks makes a message of each block, so that results must come first. Pictures join the text that follows them.
func parseUserBlocks(req *Request, role string, blocks []gjson.Result) *refusal {
	var images []Image
	for _, block := range blocks {
		if block.Get("type").Str == "image" {
			images = append(images, readImage(block))
			continue
		}
		if block.Get("type").Str != "tool_result" {
			if r := checkText(block); r != nil {
				return r
			}
			req.Messages = append(req.Messages, Message{Role: role, Text: block.Get("text").Str, Images: images})
			images = nil
			continue
		}
		content := block.Get("content")
		msg := Message{Role: "tool", CallID: block.Get("tool_use_id").Str, Text: text(content), Images: imagesIn(content, "image")}
		if len(msg.Images) > 0 && block.Get("is_error").Bool() {
			return invalid("all content must be type `text` if `is_error` is true")
		}
		if msg.Text == "" && len(msg.Images) == 0 && (block.Get("is_error").Bool() || content.Get("0").Exists()) {
			return invalid("the content of a tool_result must not be empty")
		}
		req.Messages = append(req.Messages, msg)
	}
	if images != nil {
		req.Messages = append(req.Messages, Message{Role: role, Images: images})
	}
	return nil
}

func checkText(block gjson.Result) *refusal {
	if kind := block.Get("type").Str; kind != "text" {
		return invalid("unexpected block of type %q", kind)
	}
	if strings.TrimSpace(block.Get("text").Str) == "" {
		return invalid("text content blocks must contain non-whitespace text")
	}
	return nil
}

// checkThinking applies the rules for thinking with a budget.
func checkThinking(req *Request, thinking gjson.Result, limit int64) *refusal {
	if thinking.Get("type").Str != "enabled" {
		return nil
	}
	if budget := thinking.Get("budget_tokens").Int(); budget < 1024 || budget >= limit {
		return invalid("thinking.budget_tokens must be at least 1024 and less than max_tokens")
	}
	if opener := turnOpener(req.Messages); opener != nil && opener.Reasoning == "" {
		return invalid("Expected `thinking` or `redacted_thinking` at the start of the assistant's turn")
	}
	return nil
}

// turnOpener returns the first answer since the user last spoke, if any.
func turnOpener(conversation []Message) *Message {
	var opener *Message
	for i, m := range slices.Backward(conversation) {
		if m.Role == "user" {
			break
		}
		if m.Role == "assistant" {
			opener = &conversation[i]
		}
	}
	return opener
}

func (messages) overflow(tokens, window int) *refusal {
	return invalid("prompt is too long: %d tokens > %d maximum", tokens, window)
}

const statusOverloaded = 529

var anthropicErrorTypes = map[int]string{
	http.StatusBadRequest:            "invalid_request_error",
	http.StatusUnauthorized:          "authentication_error",
	http.StatusPaymentRequired:       "billing_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	statusOverloaded:                 "overloaded_error",
}

func (messages) errorBody(r *refusal) object {
	kind := cmp.Or(anthropicErrorTypes[r.status], "api_error")
	return object{"type": "error", "error": object{"type": kind, "message": r.message}}
}

func (f messages) errorEvent(message string) event {
	return namedEvent("error", f.errorBody(&refusal{status: statusOverloaded, message: message}))
}

func (messages) keepAlive() event { return namedEvent("ping", object{}) }

// thinking returns the script's reasoning. With a budget, a turn always opens with some.
func (messages) thinking(a answer) string {
	if a.body.Get("thinking.type").Str == "enabled" && turnOpener(a.request.Messages) == nil {
		return cmp.Or(a.Reasoning, "Following the script.")
	}
	return a.Reasoning
}

func (messages) message(a answer, content []object, stop any, output int) object {
	id := "msg_" + strconv.Itoa(a.request.Step()) // Claude Code joins the replies that have the same id
	return a.withUsage(object{"id": id, "type": "message", "role": "assistant",
		"model": a.request.Model, "content": content, "stop_reason": stop},
		object{"input_tokens": a.input, "output_tokens": output})
}

func (f messages) whole(a answer) object {
	content := []object{}
	if thinking := f.thinking(a); thinking != "" {
		content = append(content, object{"type": "thinking", "thinking": thinking, "signature": sign(thinking)})
	}
	if a.Text != "" {
		content = append(content, object{"type": "text", "text": a.Text})
	}
	for _, c := range a.Calls {
		var input any = c.Arguments
		if json.Valid([]byte(c.Arguments)) {
			input = json.RawMessage(c.Arguments)
		}
		content = append(content, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": input})
	}
	return f.message(a, content, a.stop("end_turn", "tool_use", "max_tokens"), a.output)
}

func (f messages) events(a answer) (content, end []event) {
	content = []event{namedEvent("message_start", object{"message": f.message(a, []object{}, nil, 1)})}
	blocks := 0
	block := func(start object, kind, field, body string, last ...object) {
		index := a.index(blocks)
		blocks++
		content = append(content, namedEvent("content_block_start", object{"index": index, "content_block": start}))
		var deltas []object
		for _, piece := range pieces(body) {
			deltas = append(deltas, object{"type": kind, field: piece})
		}
		for _, delta := range append(deltas, last...) {
			content = append(content, namedEvent("content_block_delta", object{"index": index, "delta": delta}))
		}
		content = append(content, namedEvent("content_block_stop", object{"index": index}))
	}
	if thinking := f.thinking(a); thinking != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", thinking,
			object{"type": "signature_delta", "signature": sign(thinking)})
	}
	if a.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", a.Text)
	}
	for _, c := range a.Calls {
		block(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}}, "input_json_delta", "partial_json", c.Arguments)
	}
	stop := object{"delta": object{"stop_reason": a.stop("end_turn", "tool_use", "max_tokens")}}
	return content, []event{
		namedEvent("message_delta", a.withUsage(stop, object{"output_tokens": a.output})),
		namedEvent("message_stop", object{}),
	}
}

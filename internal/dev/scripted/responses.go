package scripted

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// responses is OpenAI's Responses format, for a client that stores nothing.
// Its errors have the shape of Chat Completions'.
type responses struct{}

// afterReasoning ends the id of an item that came with reasoning, so that the
// server can miss that reasoning later without keeping any state.
const afterReasoning = "_r"

func (f responses) parse(req *Request, body gjson.Result) *refusal {
	req.System = body.Get("instructions").Str
	input := body.Get("input")
	if input.Type == gjson.String {
		req.Messages = []Message{{Role: "user", Text: input.Str}}
		return readTools(req, body, "name")
	}
	var first *refusal
	items := input.Array()
	for i, item := range items {
		kind := cmp.Or(item.Get("type").Str, "message")
		if kind == "reasoning" && (i == len(items)-1 || !fromModel(items[i+1])) {
			first = cmp.Or(first, invalid("an item of type 'reasoning' was provided without its required following item"))
		}
		first = cmp.Or(first, f.parseItem(req, kind, item))
	}
	return cmp.Or(first, readTools(req, body, "name"))
}

func fromModel(item gjson.Result) bool {
	kind := item.Get("type").Str
	return kind == "reasoning" || kind == "function_call" || item.Get("role").Str == "assistant"
}

func (f responses) parseItem(req *Request, kind string, item gjson.Result) *refusal {
	switch role := item.Get("role").Str; {
	case kind == "function_call_output":
		output := item.Get("output")
		req.Messages = append(req.Messages, Message{Role: "tool", CallID: item.Get("call_id").Str, Text: text(output), Images: imagesIn(output, "input_image")})
	case kind == "reasoning", kind == "function_call", role == "assistant":
		// The items of one answer make one message.
		if n := len(req.Messages); n == 0 || req.Messages[n-1].Role != "assistant" {
			req.Messages = append(req.Messages, Message{Role: "assistant"})
		}
		return f.parseOutput(&req.Messages[len(req.Messages)-1], kind, item)
	case role == "system", role == "developer":
		req.System += text(item.Get("content"))
	default:
		content := item.Get("content")
		req.Messages = append(req.Messages, Message{Role: role, Text: text(content), Images: imagesIn(content, "input_image")})
	}
	return nil
}

func (responses) parseOutput(msg *Message, kind string, item gjson.Result) *refusal {
	id := item.Get("id").Str
	switch kind {
	case "reasoning":
		return parseReasoning(msg, item)
	case "function_call":
		msg.Calls = append(msg.Calls, Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: item.Get("arguments").Str})
	default:
		msg.Text += text(item.Get("content"))
	}
	if strings.HasSuffix(id, afterReasoning) && msg.Reasoning == "" {
		return invalid("item %q was provided without its required 'reasoning' item", id)
	}
	return nil
}

func parseReasoning(msg *Message, item gjson.Result) *refusal {
	sealed := item.Get("encrypted_content").Str
	_, encoded, _ := strings.Cut(sealed, ".")
	reasoning, _ := base64.StdEncoding.DecodeString(encoded) // compared below
	switch {
	case sealed == "":
		return &refusal{status: http.StatusNotFound,
			message: fmt.Sprintf("item %q not found: nothing is kept when `store` is false", item.Get("id").Str)}
	case sealed != seal(string(reasoning)):
		return &refusal{status: http.StatusBadRequest, code: "invalid_encrypted_content",
			message: "the encrypted content could not be verified"}
	case !item.Get("summary").IsArray():
		return invalid("a reasoning item requires a summary")
	}
	msg.Reasoning += string(reasoning)
	return nil
}

// seal stands in for encryption.
func seal(reasoning string) string {
	return sign(reasoning) + "." + base64.StdEncoding.EncodeToString([]byte(reasoning))
}

func (responses) overflow(int, int) *refusal {
	return &refusal{status: http.StatusBadRequest, code: "context_length_exceeded",
		message: "the input exceeds the context window of this model"}
}

func (responses) errorBody(r *refusal) object { return chat{}.errorBody(r) }

func (responses) errorEvent(message string) event {
	return namedEvent("response.failed", object{"response": object{"status": "failed",
		"error": object{"code": "server_error", "message": message}}})
}

func (responses) keepAlive() event {
	return namedEvent("response.in_progress", object{"response": object{"status": "in_progress"}})
}

// An outputItem is a finished item, and how its body is streamed.
type outputItem struct {
	fields     object
	delta      string // the name of the events
	body       string
	unfinished object // the fields that differ when the item is announced
}

func (responses) output(a answer) []outputItem {
	var items []outputItem
	add := func(prefix string, it outputItem) {
		id := fmt.Sprintf("%s_%d_%d", prefix, a.request.Step(), len(items))
		if a.Reasoning != "" {
			id += afterReasoning
		}
		if !a.Sloppy {
			it.fields["id"] = id
		}
		items = append(items, it)
	}
	if a.Reasoning != "" {
		add("rs", outputItem{object{"type": "reasoning", "encrypted_content": seal(a.Reasoning),
			"summary": []object{{"type": "summary_text", "text": a.Reasoning}}},
			"response.reasoning_summary_text.delta", a.Reasoning, object{"summary": []object{}, "encrypted_content": nil}})
	}
	if a.Text != "" {
		add("msg", outputItem{object{"type": "message", "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": a.Text, "annotations": []object{}}}},
			"response.output_text.delta", a.Text, object{"content": []object{}, "status": "in_progress"}})
	}
	for _, c := range a.Calls {
		add("fc", outputItem{object{"type": "function_call", "call_id": c.ID, "name": c.Name, "arguments": c.Arguments, "status": "completed"},
			"response.function_call_arguments.delta", c.Arguments, object{"arguments": "", "status": "in_progress"}})
	}
	return items
}

func (f responses) whole(a answer) object {
	output := []object{}
	for _, it := range f.output(a) {
		output = append(output, it.fields)
	}
	response := object{"id": "resp_scripted", "object": "response", "model": a.request.Model,
		"status": a.stop("completed", "completed", "incomplete"), "output": output, "error": nil}
	if a.Truncated {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return a.withUsage(response, object{"input_tokens": a.input, "output_tokens": a.output, "total_tokens": a.input + a.output})
}

func (f responses) events(a answer) (content, end []event) {
	content = []event{namedEvent("response.created", object{"response": object{"id": "resp_scripted", "status": "in_progress"}})}
	for i, it := range f.output(a) {
		index, announced := a.index(i), maps.Clone(it.fields)
		maps.Copy(announced, it.unfinished)
		content = append(content, namedEvent("response.output_item.added", object{"output_index": index, "item": announced}))
		for _, piece := range pieces(it.body) {
			content = append(content, namedEvent(it.delta, object{"output_index": index, "item_id": it.fields["id"], "delta": piece}))
		}
		content = append(content, namedEvent("response.output_item.done", object{"output_index": index, "item": it.fields}))
	}
	name := a.stop("response.completed", "response.completed", "response.incomplete")
	return content, []event{namedEvent(name, object{"response": f.whole(a)})}
}

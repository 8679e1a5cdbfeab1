package acpclient

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// An Update is what an agent reports while it works. One of a kind that Berth does not show is the zero value.
type Update struct {
	// Text is the next piece of the message with that id. An agent need not give ids.
	Text, MessageID string
	Call            *Call
	// Notice is a warning of the agent's own.
	Notice string
}

// A Call is news of a tool's call. A field that is empty has not changed.
type Call struct {
	ID string
	// New marks the first news of the call.
	New bool
	// Kind is the protocol's word for the tool, such as read, edit or execute.
	Kind, Title string
	// Path is the first file that the call is about.
	Path string
	// Status is pending, in_progress, completed or failed.
	Status string
	// Input is the arguments as a JSON object, unless they are none.
	Input string
	// Output takes the place of all output so far, and MoreOutput follows it.
	Output, MoreOutput string
}

// parseUpdate takes what it understands, since agents differ in the fields that they leave out or add.
func parseUpdate(params []byte) Update {
	update := gjson.GetBytes(params, "update")
	switch kind := update.Get("sessionUpdate").Str; kind {
	case "agent_message_chunk":
		return Update{Text: update.Get("content.text").Str, MessageID: update.Get("messageId").Str}
	case "notice":
		return Update{Notice: strings.TrimSpace(update.Get("title").Str + " " + update.Get("description").Str)}
	case "tool_call", "tool_call_update":
		call := &Call{
			ID: update.Get("toolCallId").String(), New: kind == "tool_call", Kind: update.Get("kind").Str, Title: update.Get("title").Str,
			Status: update.Get("status").Str, Output: outputOf(update),
			Path:       cmp.Or(update.Get("locations.0.path").Str, update.Get(`content.#(type=="diff").path`).Str),
			MoreOutput: update.Get("_meta.terminal_output_delta.data").Str + update.Get("_meta.terminal_output.data").Str,
		}
		if code := update.Get("_meta.terminal_exit.exit_code").Int(); code != 0 {
			call.MoreOutput += fmt.Sprintf("\n[exit code %d]", code)
		}
		if input := update.Get("rawInput"); input.IsObject() && len(input.Map()) > 0 {
			call.Input = input.Raw
		}
		return Update{Call: call}
	}
	return Update{}
}

// outputOf prefers a tool's own words to those that the agent has dressed up for an editor.
func outputOf(update gjson.Result) string {
	var shown []string
	for _, content := range update.Get("content").Array() {
		if text := content.Get("content.text").Str; text != "" {
			shown = append(shown, text)
		} else if content.Get("type").Str == "diff" {
			shown = append(shown, "changed "+content.Get("path").Str)
		}
	}
	raw := update.Get("rawOutput")
	return cmp.Or(raw.Str, raw.Get("formatted_output").Str, raw.Get("output").Str, strings.Join(shown, "\n"))
}

package model_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestResponsesFields(t *testing.T) {
	m, server := responsesFormat.startWith(t, model.Endpoint{ReasoningEffort: "none", MaxTokens: 99}, scripted.Say("Hi."))
	step(t, m, new(newRequest()))
	sent(t, server, map[string]string{"store": "false", "include": `["reasoning.encrypted_content"]`, "tools.0.strict": "false",
		"reasoning": `{"effort":"none"}`, "max_output_tokens": "99", "prompt_cache_key": `"session-1"`})

	m, server = responsesFormat.startWith(t, model.Endpoint{Model: "gpt-4.1", ReasoningEffort: "high"}, scripted.Say("Hi."))
	req := newRequest()
	req.CacheKey = strings.Repeat("k", 65)
	step(t, m, &req)
	sent(t, server, map[string]string{"include": "", "reasoning": "", "prompt_cache_key": `"f39cdc2584758c99cf81c1f41d2572f54e17066afffc9d187aeafe5f7cbe2122"`})
}

func TestResponsesAsksForASummaryOfReasoning(t *testing.T) {
	for effort, want := range map[string]string{"": `{"summary":"auto"}`, "high": `{"effort":"high","summary":"auto"}`} {
		m, server := responsesFormat.startWith(t, model.Endpoint{ReasoningEffort: effort}, scripted.Say("Hi."))
		step(t, m, new(newRequest()))
		sent(t, server, map[string]string{"reasoning": want})
	}
}

func TestResponsesItemsArriveOnce(t *testing.T) {
	const (
		message   = `{"type":"message","content":[{"type":"output_text","text":"Hi."}]}`
		call      = `{"type":"function_call","call_id":"a","name":"todo","arguments":{"n":1}}`
		completed = `{"type":"response.completed","response":{"output":[` + message + `,` + call + `]}}`
		bare      = `{"type":"response.completed"}`
	)
	done := func(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
	for name, body := range map[string]string{
		"in the response alone": sse(completed),
		"as items alone":        sse(done(message), done(call), bare),
		"arguments after the item": sse(done(message), done(call),
			`{"type":"response.function_call_arguments.done","arguments":"{\"n\":1}"}`, bare),
		"as both": sse(done(message), done(call), completed),
		"unannounced deltas": sse(`{"type":"response.output_text.delta","delta":"H"}`,
			`{"type":"response.function_call_arguments.delta","delta":"{\"n\""}`, completed),
		"names outside the data": "event: response.output_text.delta\n" + sse(`{"delta":"Hi."}`, done(call), bare),
	} {
		t.Run(name, func(t *testing.T) {
			m, _ := responsesFormat.start(t, scripted.Reply{Raw: body})
			req, shown := newRequest(), ""
			req.OnText = func(text string) { shown += text }
			equal(t, "message", step(t, m, &req).Message, model.Message{Role: model.Assistant, Text: "Hi.",
				Calls: []model.Call{{ID: "a", Name: "todo", Arguments: `{"n":1}`}}})
			equal(t, "shown text", shown, "Hi.")
		})
	}
}

func TestResponsesLeavesOutReasoningThatWouldBeRefused(t *testing.T) {
	m, server := responsesFormat.start(t, scripted.Reply{Raw: `{"status":"completed","output":[
		{"type":"reasoning","id":"rs_1","summary":[]},
		{"type":"message","id":"msg_1","phase":"commentary","content":[{"type":"output_text","text":"Hi."}]},
		{"type":"reasoning","id":"rs_2","summary":[],"encrypted_content":"leads to nothing"}]}`})
	req := newRequest()
	step(t, m, &req)
	step(t, m, &req)
	sent(t, server, map[string]string{"input.#": "2", "input.1": `{"content":"Hi.","phase":"commentary","role":"assistant","type":"message"}`})
}

func TestResponsesReasoningThatWasNotStreamed(t *testing.T) {
	m, server := responsesFormat.start(t, scripted.Reply{Raw: sse(`{"type":"response.output_text.delta","delta":"Hi."}`,
		`{"type":"response.completed","response":{"output":[{"type":"reasoning","id":"rs","encrypted_content":"x"},`+
			`{"type":"message","id":"msg","content":[{"type":"output_text","text":"Hi."}]}]}}`)})
	req := newRequest()
	step(t, m, &req)
	step(t, m, &req) // the encrypted content is not the server's own, so a mended request follows
	holds(t, server.Requests()[1], map[string]string{"input.#.id": `["rs","msg"]`, "input.1.encrypted_content": `"x"`})
}

package model_test

import (
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestAReplyWithoutWordsOrCallsIsNoAnswer(t *testing.T) {
	const call = `{"name": "read_file", "arguments": {"path": "a"}}`
	eachFormat(t, func(t *testing.T, f format) {
		for _, c := range []struct {
			reply  scripted.Reply
			phrase string
		}{
			{scripted.Reply{}, "is empty"},
			{scripted.Reply{Text: " \n", Plain: true}, "is empty"},
			{scripted.Reply{Reasoning: "Hm."}, "but for reasoning"},
			{scripted.Reply{Reasoning: "Hm.", Truncated: true}, "hint: raise max_tokens"},
			{scripted.Say("<think>Hm.</think>\n"), "but for reasoning"},
			{scripted.Say("<think>Hm, so"), "but for reasoning"},
			{scripted.Say("Hm.</think>"), "but for reasoning"},
			{scripted.Say("[THINK]Hm.[/THINK]"), "but for reasoning"},
			{scripted.Say("<|channel|>commentary to=functions.read_file <|message|>{}<|call|>"), "as text"},
			{scripted.Say("```xml\n<tool_call>\n" + call + "\n</tool_call>\n```"), "as text"},
			{scripted.Say(`{"type": "function", "function": ` + call + "}"), "as text"},
			{scripted.Say("Let me look.<tool_call>\n" + call), "as text"},
			{scripted.Say("So.\n<function=read_file>\n<parameter=path>a"), "as text"},
			{scripted.Say("[TOOL_CALLS]read_file[ARGS]{}"), "as text"},
			{scripted.Say("<think>Hm.</think>\n```json\n" + call + "\n```"), "as text"},
		} {
			m, _ := f.start(t, c.reply)
			_, err := m.Complete(t.Context(), newRequest())
			equal(t, "tokens are counted", failure(t, err, model.NoAnswer, c.phrase).Usage.Input > 0, true)
		}
	})
}

func TestAnAnswerMaySpeakOfCallsAndThinking(t *testing.T) {
	for _, text := range []string{
		"<think>Hm.</think>Done.",
		"The parser now reads <tool_call> and <think> tags.",
		"`<tool_call>{}` is parsed now.",
		"It reads:\n```\n<tool_call>\n{}\n</tool_call>\n```",
		`{"name": "lint", "arguments": []}`,
	} {
		m, _ := chatFormat.start(t, scripted.Say(text))
		equal(t, "answer", step(t, m, new(newRequest())).Message.Text, text)
	}
}

func TestACallThatTheProviderCouldNotReadIsNoAnswer(t *testing.T) {
	for _, reason := range []string{
		`"function_call_filter: MALFORMED_FUNCTION_CALL"`,
		`"tool_calls"`,
		`"error","native_finish_reason":"MALFORMED_FUNCTION_CALL"`,
	} {
		m, _ := chatFormat.start(t, scripted.Reply{Raw: sse(`{"choices":[{"delta":{"content":"I will look."},"finish_reason":`+reason+`}]}`,
			`{"usage":{"prompt_tokens":910}}`, "[DONE]")})
		_, err := m.Complete(t.Context(), newRequest())
		equal(t, "input", failure(t, err, model.NoAnswer, "tool call").Usage.Input, 910)
	}
	m, _ := chatFormat.start(t, scripted.Reply{Status: 400, Raw: `{"error":{"code":"tool_use_failed","message":"No call."}}`})
	_, err := m.Complete(t.Context(), newRequest())
	failure(t, err, model.NoAnswer, "No call.")
}

func TestHalfAnAnswerIsNotWhole(t *testing.T) {
	ending := func(reason string) (model.Reply, error) {
		m, _ := chatFormat.start(t, scripted.Reply{Raw: sse(`{"choices":[{"delta":{"content":"Half"},"finish_reason":"`+reason+`"}]}`, "[DONE]")})
		return m.Complete(t.Context(), newRequest())
	}
	_, err := ending("network_error")
	failure(t, err, model.BadReply, "network_error")
	_, err = ending("sensitive")
	failure(t, err, model.Refused, "content filter")
	reply, _ := ending("model_context_window_exceeded")
	equal(t, "cut off", reply.Truncated, true)
}

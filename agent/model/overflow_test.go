package model_test

import (
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestOverflow(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		server := scripted.New(scripted.Steps(scripted.Say("Hi.")))
		server.Window = 50
		_, err := f.new(serve(t, server)).Complete(t.Context(), newRequest())
		failure(t, err, model.Overflow, "\nhint: ")
	})
}

// Each text has the shape of that service's message, around figures of our own.
func TestTheFiguresOfAnOverflow(t *testing.T) {
	const window, input, output = 8192, 7000, 2000
	both, all := [3]int{window, input, 0}, [3]int{window, input, output}
	for service, c := range map[string]struct {
		text string
		want [3]int
	}{
		"OpenAI":             {"maximum context length is 8192 tokens. However, your messages resulted in 7000 tokens.", both},
		"OpenAI, input":      {"Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 7000 tokens. Please reduce the length of the messages.", both},
		"OpenAI, Responses":  {"Your input exceeds the context window of this model.", [3]int{}},
		"Anthropic":          {"prompt is too long: 7000 tokens > 8192 maximum", both},
		"Anthropic, output":  {"input length and `max_tokens` exceed context limit: 7000 + 2000 > 8192, decrease either", all},
		"OpenRouter":         {"maximum context length is 8192 tokens. However, you requested about 9000 tokens (6100 of text input, 900 of tool input, 2000 in the output).", all},
		"Gemini":             {"The input token count (7000) exceeds the maximum number of tokens allowed (8192).", both},
		"Gemini, no count":   {"The input token count exceeds the maximum number of tokens allowed 8192.", [3]int{window}},
		"DeepSeek":           {"maximum context length is 8192 tokens. However, you requested 9000 tokens (7000 in the messages, 2000 in the completion).", all},
		"xAI":                {"maximum prompt length is 8192 but the request contains 7000 tokens.", both},
		"vLLM":               {"maximum context length is 8192 tokens. However, you requested 2000 output tokens and your prompt contains at least 7000 input tokens", all},
		"vLLM, characters":   {"maximum context length is 8192 tokens. However, you requested 2000 output tokens and your prompt contains 99000 characters", [3]int{window, 0, output}},
		"vLLM, output":       {"'max_tokens' is too large: 2000. The maximum context length is 8192 tokens and your request has 7000 input tokens (2000 > 8192 - 7000).", all},
		"vLLM, engine":       {"The decoder prompt (length 7000) is longer than the maximum model length of 8192.", both},
		"llama.cpp":          {"request (7000 tokens) exceeds the available context size (8192 tokens)", both},
		"LM Studio":          {"Trying to keep the first 7000 tokens. However, the model is loaded with context length of only 8192 tokens", both},
		"LM Studio, kept":    {"greater than the context length (n_keep: 7000 >= n_ctx: 8192).", both},
		"LM Studio, engine":  {"Cannot truncate prompt with n_keep (7000) >= n_ctx (8192)", both},
		"Ollama, the excess": {"prompt too long; exceeded max context length by 7000 tokens", [3]int{}},
		"Mistral":            {"Prompt contains 7000 tokens, too large for model with 8192 maximum context length", both},
		"with commas":        {"prompt is too long: 1,250,000 tokens > 1,000,000 maximum", [3]int{1_000_000, 1_250_000}},
		"absurd":             {"prompt is too long: 99999999999999999999 tokens > 1 maximum", [3]int{}},
	} {
		t.Run(service, func(t *testing.T) { equal(t, "figures", figures(t, scripted.Reply{Status: 400, Text: c.text}), c.want) })
	}
	for where, reply := range map[string]scripted.Reply{
		"in fields":       {Status: 400, Raw: `{"error":{"message":"exceeds the available context size","n_prompt_tokens":7000,"n_ctx":8192}}`},
		"from upstream":   {Status: 400, Raw: `{"error":{"message":"failed","metadata":{"raw":"{\"message\":\"prompt is too long: 7000 tokens \\u003e 8192\"}"}}}`},
		"within a stream": {Error: "Cannot truncate prompt with n_keep (7000) >= n_ctx (8192)"},
	} {
		t.Run(where, func(t *testing.T) { equal(t, "figures", figures(t, reply), both) })
	}
}

func TestAnOverflowInWordsOfItsOwn(t *testing.T) {
	for text, want := range map[string]model.ErrorKind{
		"prompt token count of 9000 exceeds the limit of 8192":     model.Overflow,
		"Range of input length should be [1, 8192]":                model.Overflow,
		"`inputs` tokens + `max_new_tokens` must be <= 8192":       model.Overflow,
		"Prompt exceeds max length":                                model.Overflow,
		"Input tokens exceed the configured limit of 8192 tokens.": model.Overflow,
		"Too many tokens in prompt: 9000 > 8192":                   model.Overflow,
		"Request too large: 9000 tokens, limit is 8192":            model.Overflow,
		"context overflow":                                         model.Overflow,
		"maximum context exceeded":                                 model.Overflow,

		"max_tokens is too large: 90000":                        model.Refused,
		"max_completion_tokens exceeds the limit of this model": model.Refused,
		"the request exceeds your monthly budget":               model.Refused,
		"Invalid 'input[3].call_id': string too long":           model.Refused,
		"the prompt was flagged":                                model.Refused,
	} {
		for _, status := range []int{400, 422} {
			t.Run(text, func(t *testing.T) {
				m, _ := chatFormat.start(t, scripted.Reply{Status: status, Text: text})
				_, err := m.Complete(t.Context(), newRequest())
				failure(t, err, want)
			})
		}
	}
}

func figures(t *testing.T, reply scripted.Reply) [3]int {
	t.Helper()
	m, _ := chatFormat.start(t, reply)
	_, err := m.Complete(t.Context(), newRequest())
	e := failure(t, err, model.Overflow)
	return [3]int{e.Window, e.Tokens, e.Output}
}

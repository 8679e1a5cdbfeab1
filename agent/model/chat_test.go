package model_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

// deltas returns a Chat Completions stream of the given deltas.
func deltas(list ...string) scripted.Reply {
	var body string
	for _, delta := range list {
		body += sse(`{"choices":[{"delta":` + delta + `}]}`)
	}
	return scripted.Reply{Raw: body + sse(`{"choices":[{"finish_reason":"stop"}]}`, "[DONE]")}
}

func TestChatDialects(t *testing.T) {
	const hour = `{"ttl":"1h","type":"ephemeral"}`
	for _, c := range []struct {
		provider, model, effort string
		want                    map[string]string
	}{
		{"custom", "m", "", map[string]string{"max_tokens": "99", "reasoning_effort": "", "prompt_cache_key": "", "cache_control": ""}},
		{"ollama", "m", "none", map[string]string{"reasoning_effort": `"none"`}},
		{"openai", "m", "high", map[string]string{"max_completion_tokens": "99", "max_tokens": "",
			"reasoning_effort": `"high"`, "prompt_cache_key": `"session-1"`}},
		{"openrouter", "m", "low", map[string]string{"reasoning": `{"effort":"low"}`, "reasoning_effort": "", "cache_control": ""}},
		{"openrouter", "anthropic/claude-opus-4.6", "", map[string]string{"cache_control": hour, "messages.0.content.0.cache_control": hour}},
		{"deepseek", "m", "none", map[string]string{"thinking": `{"type":"disabled"}`, "reasoning_effort": ""}},
	} {
		t.Run(c.provider, func(t *testing.T) {
			e := model.Endpoint{Provider: c.provider, Model: c.model, ReasoningEffort: c.effort, MaxTokens: 99, CacheTTL: "1h"}
			m, server := chatFormat.startWith(t, e, scripted.Say("Hi."))
			step(t, m, new(newRequest()))
			sent(t, server, c.want)
		})
	}
}

func TestChatCallFragments(t *testing.T) {
	const one, two = `read_file {"n":1}`, `read_file {"n":2}`
	for name, c := range map[string]struct {
		chunks string // one chunk's tool_calls a line
		want   []string
	}{
		"interleaved by index": {`
			{"index":0,"function":{"name":"read_file","arguments":"{\"n\":"}}
			{"index":1,"function":{"name":"read_file","arguments":"{\"n\":"}}
			{"index":0,"function":{"arguments":"1}"}},{"index":1,"function":{"arguments":"2}"}}`, []string{one, two}},
		"interleaved by id": {`
			{"index":0,"id":"a","function":{"name":"read_file"}}
			{"index":0,"id":"b","function":{"name":"read_file"}}
			{"index":0,"id":"a","function":{"arguments":"{\"n\":1}"}}
			{"index":0,"id":"b","function":{"arguments":"{\"n\":2}"}}`, []string{one, two}},
		"objects, with no index or id": {`
			{"function":{"name":"read_file","arguments":{"n":1}}}
			{"function":{"name":"read_file","arguments":{"n":2}}}`, []string{one, two}},
		"no arguments, in one chunk": {`
			{"index":0,"function":{"name":"todo"}},{"index":0,"function":{"name":"todo","arguments":"null"}}`, []string{"todo {}", "todo {}"}},
		"the name in every fragment": {`
			{"index":0,"id":"a","function":{"name":"read_file","arguments":"{\"n\":"}}
			{"index":0,"id":"a","function":{"name":"read_file","arguments":"1}"}}
			{"index":0,"id":"a","function":{"name":"read_file","arguments":""}}`, []string{one}},
		"a new id in every fragment": {`
			{"index":0,"id":"a","function":{"name":"read_file","arguments":"{\"n\":"}}
			{"index":0,"id":"b","function":{"arguments":"1}"}}
			{"index":0,"id":"c","function":{"arguments":""}}`, []string{one}},
		"sent again at the end": {`
			{"index":0,"id":"a","function":{"name":"read_file"}}
			{"index":0,"function":{"arguments":"{\"n\":1}"}}
			{"index":0,"id":"a","function":{"name":"read_file","arguments":"{\"n\":1}"}}`, []string{one}},
		"a broken call before a good one": {`
			{"index":0,"function":{"name":"read_file"}}
			{"index":0,"function":{"arguments":"{"}}
			{"index":0,"function":{"name":"read_file"}}
			{"index":0,"function":{"arguments":"{\"n\":2}"}}`, []string{"read_file {", two}},
		"the name in pieces": {`
			{"index":0,"id":7}
			{"index":0,"function":{"name":"read_"}}
			{"index":0,"function":{"name":"file","arguments":"{\"n\":1}"}}
			{"index":1,"function":{}}`, []string{one}},
	} {
		t.Run(name, func(t *testing.T) {
			var list []string
			for line := range strings.SplitSeq(strings.TrimSpace(c.chunks), "\n") {
				list = append(list, `{"tool_calls":[`+line+`]}`)
			}
			m, _ := chatFormat.start(t, deltas(list...))
			equal(t, "calls", calls(step(t, m, new(newRequest()))), c.want)
		})
	}
}

func TestChatReasoningDetails(t *testing.T) {
	m, server := chatFormat.start(t, deltas(
		`{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","index":0,"signature":""}]}`,
		`{"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b","index":0,"format":"f"}]}`,
		`{"reasoning_details":[{"type":"reasoning.text","signature":"s","index":0}]}`,
		`{"reasoning_details":[{"type":"reasoning.encrypted","data":"x"},{"type":"reasoning.encrypted","data":"y"}]}`,
		`{"content":[{"type":"text","text":"Hi."}]}`))
	req := newRequest()
	step(t, m, &req)
	step(t, m, &req)
	sent(t, server, map[string]string{
		"messages.2.content":   `"Hi."`,
		"messages.2.reasoning": `"ab"`,
		"messages.2.reasoning_details": `[{"format":"f","index":0,"signature":"s","text":"ab","type":"reasoning.text"},` +
			`{"data":"x","type":"reasoning.encrypted"},{"data":"y","type":"reasoning.encrypted"}]`,
	})
}

func TestChatProvidersThatDemandReasoning(t *testing.T) {
	req := newRequest()
	m, _ := anthropicFormat.start(t, reasoned("a"))
	step(t, m, &req)

	m, server := chatFormat.startWith(t, model.Endpoint{Provider: "gemini", Model: "gemini-3"}, read("b"))
	step(t, m, &req)
	step(t, m, &req)
	const signature = ".tool_calls.0.extra_content.google.thought_signature"
	sent(t, server, map[string]string{"messages.2" + signature: `"skip_thought_signature_validator"`, "messages.4" + signature: `"yfgSO9Jyb8JBQmcl"`})

	m, server = chatFormat.startWith(t, model.Endpoint{Provider: "deepseek", Model: "deepseek-v4"}, scripted.Say("Done."))
	step(t, m, &req)
	sent(t, server, map[string]string{"messages.4" + signature: "", "messages.4.reasoning_content": `" "`})
}

package model_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/anthropic"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestAnthropicThinkingByModel(t *testing.T) {
	const adaptive = `{"display":"summarized","type":"adaptive"}`
	for _, c := range []struct {
		model, effort   string
		limit           int
		thinking, level string
	}{
		{"claude-opus-4-6", "", 0, "", ""},
		{"claude-opus-4-6", "xhigh", 0, adaptive, `"max"`},
		{"claude-opus-4-7", "xhigh", 0, adaptive, `"xhigh"`},
		{"claude-sonnet-5", "minimal", 0, adaptive, `"low"`},
		{"claude-sonnet-5", "none", 0, `{"type":"disabled"}`, ""},
		{"claude-opus-5-5", "none", 0, adaptive, `"low"`},
		{"claude-fable-5", "", 0, adaptive, ""},
		{"claude-fable-5", "none", 0, adaptive, `"low"`},
		{"claude-sonnet-4-20250514", "high", 0, `{"budget_tokens":16000,"type":"enabled"}`, ""},
		{"anthropic/claude-haiku-4.5", "high", 4000, `{"budget_tokens":3000,"type":"enabled"}`, ""},
		{"claude-haiku-4-5", "high", 1000, "", ""},
		{"claude-3-5-haiku-20241022", "high", 0, "", ""},
		{"other", "low", 0, `{"budget_tokens":4000,"type":"enabled"}`, ""},
	} {
		t.Run(c.model+" "+c.effort, func(t *testing.T) {
			e := model.Endpoint{Model: c.model, ReasoningEffort: c.effort, MaxTokens: c.limit}
			m, server := anthropicFormat.startWith(t, e, read("a"))
			req := newRequest()
			for range 3 {
				step(t, m, &req)
				sent(t, server, map[string]string{"thinking": c.thinking, "output_config.effort": c.level})
			}
		})
	}
}

func TestAnthropicCacheMarkers(t *testing.T) {
	for _, c := range []struct{ model, ttl, want string }{
		{"claude-opus-4-6", "5m", `{"type":"ephemeral"}`},
		{"claude-opus-4-6", "1h", `{"ttl":"1h","type":"ephemeral"}`},
		{"claude-opus-4-6", "off", ""},
		{"other", "1h", ""},
	} {
		m, server := anthropicFormat.startWith(t, model.Endpoint{Provider: "openrouter", Model: c.model, CacheTTL: c.ttl}, scripted.Say("Hi."))
		step(t, m, new(newRequest()))
		sent(t, server, map[string]string{"cache_control": c.want, "system.0.cache_control": c.want})
	}
}

func TestAnthropicBaseURLs(t *testing.T) {
	e := serve(t, scripted.New(scripted.Steps(scripted.Say("Hi."))))
	root := strings.TrimSuffix(e.BaseURL, "/v1")
	for _, e.BaseURL = range []string{root, root + "/", root + "/v1", root + "/v1/"} {
		step(t, anthropicFormat.new(e), new(newRequest()))
	}
}

func TestAnthropicBlocksKeepTheirOrder(t *testing.T) {
	const blocks = `[{"signature":"s1","thinking":"","type":"thinking"},{"text":"One.","type":"text"},` +
		`{"id":"a","input":{"n":1},"name":"todo","type":"tool_use"},{"data":"x","type":"redacted_thinking"},` +
		`{"text":"Two.","type":"text"},{"id":"b","input":{},"name":"todo","type":"tool_use"}]`
	m, server := anthropicFormat.start(t, scripted.Reply{Raw: `{"type":"message","content":` + blocks + `}`})
	req := newRequest()
	step(t, m, &req)
	req.Messages[3].Failed = true
	req.Messages = append(stored(t, req.Messages), model.Message{Role: model.User, Text: "Stop."})
	step(t, m, &req) // the signatures are not the server's own, so a mended request follows
	holds(t, server.Requests()[1], map[string]string{
		"messages.#.role":               `["user","assistant","user"]`,
		"messages.1.content":            blocks,
		"messages.2.content.#.type":     `["tool_result","tool_result","text"]`,
		"messages.2.content.1.is_error": "true",
	})
}

func TestAnthropicBudgetWaitsForItsOwnTurn(t *testing.T) {
	req := newRequest()
	other, _ := chatFormat.start(t, read("a"))
	step(t, other, &req)
	m, server := anthropicFormat.startWith(t, model.Endpoint{ReasoningEffort: "low"}, read("a"), read("b"), scripted.Say("Done."))
	for range 2 {
		step(t, m, &req)
		sent(t, server, map[string]string{"thinking": ""})
	}
	req.Messages = append(req.Messages, model.Message{Role: model.User, Text: "More."})
	step(t, m, &req)
	sent(t, server, map[string]string{"thinking.type": `"enabled"`})
}

func TestAnthropicBudgetEndsWhenItsThinkingIsTakenOut(t *testing.T) {
	opening := read("a")
	opening.Reasoning = "Hm."
	m, server := anthropicFormat.startWith(t, model.Endpoint{ReasoningEffort: "low"}, opening, read("b"))
	req := newRequest()
	step(t, m, &req)
	step(t, m, &req)
	sent(t, server, map[string]string{"thinking.type": `"enabled"`})
	req.Messages = append(req.Messages[:1], req.Messages[3:]...)
	step(t, m, &req)
	sent(t, server, map[string]string{"thinking": ""})
}

func TestAnthropicThinkingBoundToAnotherPrompt(t *testing.T) {
	server := scripted.New(func(req scripted.Request) scripted.Reply {
		if bytes.Contains(req.Body, []byte("drop_block")) && strings.HasPrefix(req.Header.Get("Anthropic-Beta"), "thinking-binding") {
			return read("a")
		}
		return scripted.Reply{Status: 400, Text: "The block is bound to a different conversation."}
	})
	m, req := anthropicFormat.new(serve(t, server)), newRequest()
	step(t, m, &req)
	step(t, m, &req)
	equal(t, "requests", len(server.Requests()), 3)
}

func TestAnthropicsKeyGoesInItsOwnHeader(t *testing.T) {
	server := scripted.New(scripted.Steps(scripted.Say("Hi.")))
	endpoint := serve(t, server)
	endpoint.APIKey = "the-key"
	_, err := anthropic.New(endpoint).Complete(t.Context(), newRequest())
	equal(t, "the error", err, nil)
	equal(t, "the header", server.Requests()[0].Header.Get("X-Api-Key"), "the-key")
}

package config

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth/berth/internal/config/provider"
)

var allKeys = []string{
	"OPENROUTER_API_KEY=or", "ANTHROPIC_API_KEY=ant", "OPENAI_API_KEY=oai", "GEMINI_API_KEY=gem",
	"NOUS_API_KEY=nous", "DEEPSEEK_API_KEY=ds", "XAI_API_KEY=x", "LM_API_KEY=lm", "LAB_KEY=lab",
}

func (s setup) endpoint(t *testing.T) provider.Endpoint {
	t.Helper()
	e, err := s.load(t).Endpoint()
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func route(e provider.Endpoint) string {
	return fmt.Sprintf("%s %s %s %s key=%s", e.Provider, e.Model, e.BaseURL, e.APIMode, e.APIKey)
}

func TestRoutes(t *testing.T) {
	for model, want := range map[string]string{
		"provider: openrouter, default: anthropic/claude-4.6":  "openrouter anthropic/claude-4.6 https://openrouter.ai/api/v1 chat_completions key=or",
		"provider: Anthropic, default: anthropic/claude-4.6":   "anthropic claude-4-6 https://api.anthropic.com anthropic_messages key=ant",
		"provider: openai, default: openai/gpt-5.4":            "openai gpt-5.4 https://api.openai.com/v1 codex_responses key=oai",
		"provider: gemini, default: google/gemini-2.5":         "gemini gemini-2.5 https://generativelanguage.googleapis.com/v1beta/openai chat_completions key=gem",
		"provider: nous-api, default: a/b":                     "nous a/b https://inference-api.nousresearch.com/v1 chat_completions key=nous",
		"provider: deepseek, default: deepseek/deepseek-v4":    "deepseek deepseek-v4 https://api.deepseek.com/v1 chat_completions key=ds",
		"provider: xai, default: x-ai/grok-4, api_key: file":   "xai grok-4 https://api.x.ai/v1 codex_responses key=x",
		"provider: xai, default: m, api_key: '${UNSET}'":       "xai m https://api.x.ai/v1 codex_responses key=x",
		"provider: lmstudio, default: a/b":                     "lmstudio a/b http://127.0.0.1:1234/v1 chat_completions key=lm",
		"provider: ollama, default: 'q:7b'":                    "ollama q:7b http://127.0.0.1:11434/v1 chat_completions key=",
		"provider: vllm, default: m, base_url: 'http://g.org'": "vllm m http://g.org chat_completions key=",
		"provider: my.lab, default: m":                         "my.lab m https://lab.example/v1 anthropic_messages key=lab",
		"provider: 'custom:my.lab', default: m":                "my.lab m https://lab.example/v1 anthropic_messages key=lab",
		"provider: work, default: m":                           "work m https://api.openai.com/v1 codex_responses key=work",

		"default: anthropic/claude-4.6":                                            "openrouter anthropic/claude-4.6 https://openrouter.ai/api/v1 chat_completions key=or",
		"default: claude-4.6":                                                      "anthropic claude-4-6 https://api.anthropic.com anthropic_messages key=ant",
		"default: m, base_url: 'https://API.anthropic.com/v1'":                     "anthropic m https://API.anthropic.com/v1 anthropic_messages key=ant",
		"default: m, base_url: 'https://api.deepseek.com/anthropic'":               "deepseek m https://api.deepseek.com/anthropic anthropic_messages key=ds",
		"default: m, base_url: 'https://generativelanguage.googleapis.com/v1beta'": "gemini m https://generativelanguage.googleapis.com/v1beta/openai chat_completions key=gem",

		// A vendor's variable goes to that vendor's host alone.
		"default: m, base_url: 'https://api.openai.com.example/v1'":                   "custom m https://api.openai.com.example/v1 chat_completions key=",
		"default: m, base_url: 'https://api.openai.com@a.example/api.openai.com'":     "custom m https://api.openai.com@a.example/api.openai.com chat_completions key=",
		"default: m, provider: openai, base_url: 'http://127.0.0.1:1/v1'":             "openai m http://127.0.0.1:1/v1 codex_responses key=",
		"default: m, provider: anthropic, base_url: 'https://a.example', api_key: k":  "anthropic m https://a.example anthropic_messages key=k",
		"default: openai/m, provider: openai, base_url: 'https://openrouter.ai/a/v1'": "openai openai/m https://openrouter.ai/a/v1 codex_responses key=or",
	} {
		s := setup{env: allKeys, berth: "model: {" + model + `}
providers:
  my.lab: {base_url: "https://lab.example/v1", key_env: LAB_KEY, api_mode: anthropic_messages}
  work: {base_url: "https://api.openai.com/v1", api_key: work}
  other: {base_url: "${UNSET}"}
`}
		equal(t, model, route(s.endpoint(t)), want)
	}
}

func TestChoiceOfProviderAndKey(t *testing.T) {
	const lower = "model: {default: m, base_url: 'http://h/v1', api_key: lower, api_mode: anthropic_messages}"
	for _, test := range []struct {
		setup
		want string
	}{
		{setup{berth: "model: openai/gpt-5", env: allKeys[1:]}, "openai gpt-5 https://api.openai.com/v1 codex_responses key=oai"},
		{setup{berth: "model: m", env: allKeys[5:]}, "deepseek m https://api.deepseek.com/v1 chat_completions key=ds"},
		{setup{berth: "model: m\nproviders: {xai: {api_key: k}}"}, "xai m https://api.x.ai/v1 codex_responses key=k"},
		{setup{berth: "model: {default: m, api_key: sk-ant-1}"}, "anthropic m https://api.anthropic.com anthropic_messages key=sk-ant-1"},
		{setup{berth: "model: grok-4", env: allKeys, set: []string{"model.api_key=flag"}}, "xai grok-4 https://api.x.ai/v1 codex_responses key=flag"},
		{setup{hermes: lower, berth: "provider: ollama"}, "ollama m http://127.0.0.1:11434/v1 chat_completions key="},
		{setup{hermes: lower, set: []string{"model.base_url=http://n", "model.provider=vllm"}}, "vllm m http://n chat_completions key="},
		{setup{hermes: lower, set: []string{"model.provider=custom"}}, "custom m http://h/v1 anthropic_messages key=lower"},
		{setup{hermes: lower, berth: "provider: auto"}, "custom m http://h/v1 anthropic_messages key=lower"},
	} {
		equal(t, "route", route(test.endpoint(t)), test.want)
	}
}

func TestEndpointOptions(t *testing.T) {
	got := setup{env: []string{"TEAM=blue"}, hermes: "providers: {ollama: {extra_headers: {X-A: 1}}}", berth: `
model: {default: m, provider: ollama, max_tokens: 100, context_length: 8000}
agent: {reasoning_effort: HIGH}
prompt_caching: {cache_ttl: 1h}
providers:
  ollama:
    extra_headers: {X-Team: "${TEAM}"}
    extra_body: {top_k: 5, think: no, stop: "no", options: {teams: ["${TEAM}", null]}}
`}.endpoint(t)
	equal(t, "endpoint", got, provider.Endpoint{
		Provider: "ollama", Model: "m", BaseURL: "http://127.0.0.1:11434/v1", APIMode: "chat_completions",
		ReasoningEffort: "high", CacheTTL: "1h", MaxTokens: 100, ContextLength: 8000,
		Headers:           map[string]string{"X-A": "1", "X-Team": "blue"},
		ExtraBody:         map[string]any{"top_k": 5, "think": false, "stop": "no", "options": map[string]any{"teams": []any{"blue", nil}}},
		FirstTokenTimeout: 900 * time.Second, StaleTimeout: 900 * time.Second, PlainTimeout: 1800 * time.Second, Local: true,
		FirstTokenOrigin: "the default for a local endpoint", StaleOrigin: "the default for a local endpoint",
	})
}

func TestTimeouts(t *testing.T) {
	variables := []string{"HERMES_API_TIMEOUT=11", "HERMES_API_CALL_STALE_TIMEOUT=12"}
	for _, test := range []struct {
		provider     string
		env          []string
		first, stale float64
	}{
		{"", nil, 300, 180},
		{"base_url: 'http://10.0.0.2'", nil, 900, 900},
		{"", variables, 11, 12},
		{"request_timeout_seconds: 21", variables, 21, 12},
		{"request_timeout_seconds: 0, stale_timeout_seconds: 0.5", variables, 0, 0.5},
		{"request_timeout_seconds: 21, models: {claude-4.6: {timeout_seconds: 31}, other: {timeout_seconds: 1}}", nil, 31, 180},
		{"models: {claude-4-6: {stale_timeout_seconds: 32}}", nil, 300, 32},
	} {
		e := setup{
			berth: "model: {default: anthropic/claude-4.6, provider: anthropic, api_key: k}\nproviders: {anthropic: {" + test.provider + "}}",
			env:   test.env,
		}.endpoint(t)
		equal(t, test.provider, []float64{e.FirstTokenTimeout.Seconds(), e.StaleTimeout.Seconds()}, []float64{test.first, test.stale})
	}
}

func TestEndpointErrors(t *testing.T) {
	for _, test := range []struct {
		setup
		want string
	}{
		{setup{}, "hint: berth config set model.default anthropic/claude-opus-4.6 && berth config set OPENROUTER_API_KEY YOUR_KEY"},
		{setup{env: []string{"OPENAI_API_KEY=" + testSecret}}, "hint: berth config set model.default gpt-5.4"},
		{setup{berth: "provider: ollama"}, "hint: berth config set model.default MODEL"},
		{setup{berth: "model: claude-4"}, "hint: berth config set ANTHROPIC_API_KEY YOUR_KEY"},
		{setup{berth: "model: {default: m, provider: xai}"}, "hint: berth config set XAI_API_KEY YOUR_KEY"},
		{setup{berth: "model: {default: m, api_key: " + testSecret + "}"}, "hint: berth config set model.provider"},
		{setup{berth: "model: {default: m, provider: xai, base_url: 'https://a.example'}", env: allKeys}, "XAI_API_KEY is sent to api.x.ai alone"},
		{setup{berth: "model: {default: m, provider: xai, base_url: 'https://openrouter.ai'}"}, "model.base_url https://api.x.ai/v1"},
		{setup{berth: "model: {default: m, provider: antropic}"}, "hint: berth config set model.provider anthropic"},
		{setup{berth: "model: {default: m, provider: nowhere}"}, `config.yaml:1: model.provider: Berth has no provider called "nowhere"`},
		{setup{berth: "model: {default: m, provider: custom}"}, "hint: berth config set model.base_url"},
		{setup{berth: "model: {default: m, provider: p}\nproviders: {p: {api_key: k}}"}, "hint: berth config set providers.p.base_url"},
		{setup{berth: "model: {default: m, provider: p}\nproviders: {p: {base_url: 'http://h', key_env: P}}"}, "hint: berth config set P YOUR_KEY"},
		{setup{berth: "model: {default: m, base_url: 'http://h', api_key: '${K}'}"}, "model.api_key: the variable K is not set"},
		{setup{berth: "model: {default: m, api_key: '${K}'}"}, "model.api_key: the variable K is not set"},
		{setup{berth: "model: {default: m, base_url: '${U}'}", env: allKeys}, "model.base_url: the variable U is not set"},
		{setup{berth: "model: {default: m, api_mode: bedrock_converse}", env: allKeys}, "not supported"},
		{setup{berth: "model: {default: m, provider: vllm}", env: []string{"HERMES_API_TIMEOUT=soon"}}, "$HERMES_API_TIMEOUT"},
	} {
		_, err := test.load(t).Endpoint()
		wantError(t, err, test.want)
	}
}

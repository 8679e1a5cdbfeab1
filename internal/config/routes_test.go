package config

import (
	"errors"
	"testing"
	"time"

	"github.com/berth/berth/internal/config/provider"
)

func (s setup) fallbacks(t *testing.T) ([]provider.Endpoint, []error) {
	t.Helper()
	return s.load(t).Fallbacks(s.endpoint(t))
}

func (s setup) fallback(t *testing.T) provider.Endpoint {
	t.Helper()
	endpoints, problems := s.fallbacks(t)
	if len(endpoints) != 1 {
		t.Fatalf("%d fallbacks from:\n%s\n%v", len(endpoints), s.berth, errors.Join(problems...))
	}
	return endpoints[0]
}

const localMain = "model: {default: m, base_url: 'http://main/v1', api_key: main, api_mode: codex_responses, context_length: 9000}\n"

func TestEachFallbackGetsOnlyItsOwnKey(t *testing.T) {
	for entry, want := range map[string]string{
		"provider: anthropic":                                  "anthropic f https://api.anthropic.com anthropic_messages key=ant",
		"provider: anthropic, api_key: second":                 "anthropic f https://api.anthropic.com anthropic_messages key=second",
		"provider: anthropic, base_url: 'http://other'":        "anthropic f http://other anthropic_messages key=",
		"provider: custom":                                     "custom f http://main/v1 codex_responses key=main",
		"base_url: 'http://main/v1/'":                          "custom f http://main/v1/ codex_responses key=main",
		"base_url: 'http://main:81/v1'":                        "custom f http://main:81/v1 chat_completions key=",
		"base_url: 'http://other', key_env: LAB_KEY":           "custom f http://other chat_completions key=lab",
		"base_url: 'http://other', api_key_env: LAB_KEY":       "custom f http://other chat_completions key=lab",
		"base_url: 'http://other', key_env: UNSET, api_key: k": "custom f http://other chat_completions key=k",
		"provider: xai, key_env: LAB_KEY":                      "xai f https://api.x.ai/v1 codex_responses key=lab",
		"provider: xai, api_mode: chat_completions":            "xai f https://api.x.ai/v1 chat_completions key=x",
		"provider: lab":                                        "lab f http://lab/v1 chat_completions key=lab",
		"provider: lab, base_url: 'http://lab/v2'":             "lab f http://lab/v2 chat_completions key=lab",
		"provider: lab, base_url: 'http://other'":              "lab f http://other chat_completions key=",
	} {
		s := setup{env: allKeys, berth: localMain + "providers: {lab: {base_url: 'http://lab/v1', key_env: LAB_KEY}}\nfallback_model: {model: f, " + entry + "}"}
		equal(t, entry, route(s.fallback(t)), want)
	}
}

func TestAProvidersSecretsStayWithItsServer(t *testing.T) {
	const block = "api_key: k, extra_headers: {X-Token: k}, request_timeout_seconds: 7"
	for _, main := range []string{
		"model: {default: m, provider: custom}\nproviders: {custom: {base_url: 'http://main', " + block + "}}",
		"model: {default: m, base_url: 'http://main'}\nproviders: {custom: {" + block + "}}",
	} {
		s := setup{berth: main + "\nfallback_model: {model: f, base_url: 'http://other'}\nauxiliary: {compression: {base_url: 'http://other'}}"}
		equal(t, "the main key", s.endpoint(t).APIKey, "k")
		for _, e := range []provider.Endpoint{s.fallback(t), s.summariser(t, s.endpoint(t))} {
			equal(t, "key and header", e.APIKey+e.Headers["X-Token"], "")
		}
		equal(t, "timeout", s.fallback(t).FirstTokenTimeout, 7*time.Second)
	}
}

func TestTheOrderOfFallbacks(t *testing.T) {
	endpoints, problems := setup{env: allKeys, berth: localMain + `
agent: {reasoning_effort: low}
fallback_model: {provider: xai, model: last}
fallback_providers:
  - {provider: custom, model: m}
  - {provider: nobody, model: broken}
  - {provider: deepseek, model: first}
  - {provider: deepseek, model: deepseek/first}
  - {provider: custom, model: m, api_key: spare}
`}.fallbacks(t)
	var got [][]any
	for _, e := range endpoints {
		got = append(got, []any{e.Model, e.ContextLength, e.ReasoningEffort})
	}
	equal(t, "fallbacks", got, [][]any{{"first", 0, "low"}, {"m", 9000, "low"}, {"last", 0, "low"}})
	equal(t, "problems", len(problems), 1)
}

func TestFallbacksThatCannotBeUsed(t *testing.T) {
	const cure = "\nhint: give its entry under fallback_providers the line "
	for entry, want := range map[string]string{
		"provider: nowhere":                            `config.yaml:2: fallback_providers: Berth has no provider called "nowhere"` + "\nhint: use one from",
		"provider: antropic":                           cure + "provider: anthropic",
		"provider: custom":                             cure + "base_url: http://",
		"provider: xai, base_url: 'https://a.example'": cure + "api_key: YOUR_KEY",
		"api_key: " + testSecret:                       cure + "provider: NAME",
		"provider: xai":                                "no API key for api.x.ai\nhint: berth config set XAI_API_KEY",
		"provider: xai, key_env: SPARE":                "hint: berth config set SPARE YOUR_KEY",
		"provider: xai, api_key: '${SPARE}'":           "the variable SPARE is not set\nhint: export it, or run: berth config set SPARE VALUE",
		"base_url: 'http://${HOME}${PORT}'":            "the variable PORT is not set",
		"provider: vllm, api_mode: '${MODE}'":          "the variable MODE is not set",
		"provider: vllm, api_mode: bedrock_converse":   `api_mode: "bedrock_converse" is not supported`,
	} {
		endpoints, problems := setup{berth: "model: {default: m, provider: ollama}\nfallback_providers: [{model: f, " + entry + "}]"}.fallbacks(t)
		equal(t, entry, len(endpoints), 0)
		wantError(t, errors.Join(problems...), "fallback_providers: f cannot be used: ", want)
	}
}

func TestEachFallbackHasItsOwnTimeouts(t *testing.T) {
	const settings = localMain + `
providers:
  custom: {request_timeout_seconds: 1, stale_timeout_seconds: 1}
  xai: {request_timeout_seconds: 21, models: {slow: {timeout_seconds: 31, stale_timeout_seconds: 32}}}
`
	legacy := []string{"HERMES_API_TIMEOUT=11", "HERMES_API_CALL_STALE_TIMEOUT=12"}
	for _, test := range []struct {
		entry string
		env   []string
		want  []float64
	}{
		{"provider: deepseek, model: f", nil, []float64{300, 180, 1800}},
		{"provider: ollama, model: f", nil, []float64{900, 900, 1800}},
		{"provider: ollama, model: f", legacy, []float64{11, 12, 11}},
		{"provider: xai, model: f", legacy, []float64{21, 12, 21}},
		{"provider: grok, model: x-ai/slow", legacy, []float64{31, 32, 31}},
	} {
		e := setup{env: append(test.env, allKeys...), berth: settings + "fallback_model: {" + test.entry + "}"}.fallback(t)
		equal(t, test.entry, []float64{e.FirstTokenTimeout.Seconds(), e.StaleTimeout.Seconds(), e.PlainTimeout.Seconds()}, test.want)
	}
}

func (s setup) summariser(t *testing.T, current provider.Endpoint) provider.Endpoint {
	t.Helper()
	e, err := s.load(t).Summariser(current)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestTheSummariser(t *testing.T) {
	const spare = "xai f https://api.x.ai/v1 codex_responses key=x"
	for section, want := range map[string][2]string{
		"":                               {"custom m http://main/v1 codex_responses key=main", spare},
		"provider: main":                 {"custom m http://main/v1 codex_responses key=main", spare},
		"model: s":                       {"custom s http://main/v1 codex_responses key=main"},
		"api_key: k":                     {"custom m http://main/v1 codex_responses key=k"},
		"provider: custom, model: s":     {"custom s http://main/v1 codex_responses key=main"},
		"provider: deepseek, model: s":   {"deepseek s https://api.deepseek.com/v1 chat_completions key=ds"},
		"base_url: 'http://s'":           {"custom m http://s chat_completions key="},
		"base_url: http://s, api_key: k": {"custom m http://s chat_completions key=k"},
	} {
		if want[1] == "" { // one that is named stays the same during a fallback
			want[1] = want[0]
		}
		s := setup{env: allKeys, berth: localMain + "fallback_model: {provider: xai, model: f}\nauxiliary: {compression: {" + section + "}}"}
		equal(t, section, [2]string{route(s.summariser(t, s.endpoint(t))), route(s.summariser(t, s.fallback(t)))}, want)
	}
}

func TestTheSummarisersLimits(t *testing.T) {
	for section, window := range map[string]int{"": 9000, "model: s": 0, "model: s, context_length: 5000": 5000} {
		s := setup{berth: localMain + "agent: {reasoning_effort: high}\ncompression: {context_timeout_seconds: 2}\nauxiliary: {compression: {" + section + "}}"}
		e := s.summariser(t, s.endpoint(t))
		equal(t, section, []any{e.ContextLength, e.FirstTokenTimeout, e.StaleTimeout, e.CacheTTL, e.ReasoningEffort},
			[]any{window, 2 * time.Second, 2 * time.Second, "off", ""})
	}
}

func TestSummarisersThatCannotBeUsed(t *testing.T) {
	for section, want := range map[string]string{
		"provider: nowhere":  `config.yaml:2: auxiliary.compression.provider: Berth has no provider called "nowhere"`,
		"provider: antropic": "hint: berth config set auxiliary.compression.provider anthropic",
		"provider: xai":      "hint: berth config set XAI_API_KEY",
		"model: '${M}'":      "auxiliary.compression.model: the variable M is not set",
		"api_key: '${K}'":    "auxiliary.compression.api_key: the variable K is not set",
		"base_url: 'http://main/v1', api_key: '${K}'": "auxiliary.compression.api_key: the variable K is not set",
	} {
		s := setup{berth: localMain + "auxiliary: {compression: {" + section + "}}"}
		_, err := s.load(t).Summariser(s.endpoint(t))
		wantError(t, err, want)
	}
}

func TestAChildsKeyThatIsNotSetIsNotReplacedByItsParents(t *testing.T) {
	s := setup{berth: localMain + "delegation: {api_key: '${CHILD_KEY}'}"}
	_, err := s.load(t).ChildEndpoint(s.endpoint(t), "")
	wantError(t, err, "delegation.api_key", "CHILD_KEY is not set")
}

package config

import (
	"encoding/json"
	"testing"

	"github.com/berth/berth/internal/config/setting"
)

func TestGet(t *testing.T) {
	c := setup{
		hermes: `
model: {default: m, api_key: in-file, base_url: "http://me:pw@h/v1"}
terminal: {timeout: 90, host_ports: [80, 443], ssh_user: "${UNSET}"}
fallback_model: {model: f, api_key: in-file}
providers:
  lab: {extra_headers: {X-Pass: in-file}}
stt: {enabled: yes, local: {model: base, api_key: in-file}}
`,
		berthEnv: "SOME_KEY=k",
	}.load(t)
	for _, test := range []struct{ key, text, json string }{
		{"terminal.timeout", "90", `90`},
		{"terminal.host_ports", "80\n443", `[80,443]`},
		{"terminal.network", "allowlist", `"allowlist"`},
		{"terminal.ssh_host", "", `null`},
		{"compression.threshold", "0.5", `0.5`},
		{"worktree", "true", `true`},
		{"verify", "hooks: true\nmax_attempts: 3", `{"hooks":true,"max_attempts":3}`},
		{"notify", "{}", `{}`},
		{"model.api_key", "in-file", `"in-file"`},
		{"SOME_KEY", "k", `"k"`},
		{"OTHER_KEY", "", `null`},
		{"stt.enabled", "true", `true`},
		{"stt.local.model", "base", `"base"`},
		{"stt.local", "api_key: (hidden)\nmodel: base", `{"api_key":"(hidden)","model":"base"}`},
		{"fallback_model", "- api_key: (hidden)\n  model: f", `[{"api_key":"(hidden)","model":"f"}]`},
		{"providers.lab.extra_headers", "X-Pass: (hidden)", `{"X-Pass":"(hidden)"}`},
		{
			"model", "api_key: (hidden)\nbase_url: http://me:xxxxx@h/v1\ndefault: m\nprovider: auto\nstreaming: true",
			`{"api_key":"(hidden)","base_url":"http://me:xxxxx@h/v1","default":"m","provider":"auto","streaming":true}`,
		},
	} {
		v := get(t, c, test.key)
		data, err := json.Marshal(v.Data)
		equal(t, test.key, []any{v.Text, string(data), err}, []any{test.text, test.json, nil})
	}
	for key, want := range map[string]string{
		"agent.max_turn":        "did you mean agent.max_turns?",
		"termnal":               "did you mean terminal?",
		"backend":               "did you mean terminal.backend?",
		"providers.lab.api_kye": "did you mean providers.lab.api_key?",
		"stt.nothing":           "docs/settings.md",
		"":                      "is not a setting",
		"terminal.ssh_user":     "UNSET is not set",
	} {
		_, err := c.Get(key)
		wantError(t, err, want)
	}
}

func TestGetShowsTheKeyInForce(t *testing.T) {
	c := setup{berth: "model: {provider: xai, api_key: in-file}", env: []string{"XAI_API_KEY=k"}}.load(t)
	equal(t, "key", get(t, c, "model.api_key"), setting.Value{Text: "k", Data: "k", Origin: "$XAI_API_KEY"})
}

package config

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/config/file"
)

func TestWrongFiles(t *testing.T) {
	for _, test := range []struct{ name, text, where, what string }{
		{"wrong word", "terminal:\n  backend: dokcer", ":2: terminal.backend", "one of local, docker"},
		{"wrong number", "agent:\n  max_turns: many", ":2: agent.max_turns", `"many"`},
		{"fraction", "max_turns: 2.5", ":1: max_turns", "whole number"},
		{"negative", "terminal: {timeout: -5}", ":1: terminal.timeout", "seconds"},
		{"vanishing", "terminal: {timeout: 1e-30}", ":1: terminal.timeout", "seconds"},
		{"not a number", "agent: {max_cost_usd: NaN}", ":1: agent.max_cost_usd", "number"},
		{"percentage", "compression: {threshold: 65}", ":1: compression.threshold", "at most 1"},
		{"port", "terminal: {backend: ssh, ssh_port: 70000}", ":1: terminal.ssh_port", "65535"},
		{"boolean", "worktree: maybe", ":1: worktree", "true or false"},
		{"no scheme", "base_url: localhost:11434/v1", ":1: base_url", "http://"},
		{"host as URL", "terminal: {network_allow: ['https://a.example']}", ":1: terminal.network_allow", "host:port"},
		{"list for value", "terminal: {backend: [docker]}", ":1: terminal.backend", "a list"},
		{"section in list", "approvals:\n  deny:\n    - git push: x", ":2: approvals.deny", "a section"},
		{"fallback", "fallback_model: {provider: xai}", ":1: fallback_model", "no model"},
		{"key as a number", "max_turns: " + testSecret, ":1: max_turns", "this value"},
		{"key as an alias", "\nmodel: {api_key: *" + testSecret + "}", ":2: ", "quotes"},
		{"lacking backend", "terminal: {backend: vercel_sandbox}", ":1: terminal.backend", "not supported"},

		{"value for section", "terminal: docker", ":1: terminal is a section", "terminal.backend"},
		{"list for section", "terminal:\n  - backend: docker", ":1: terminal is a section", "terminal.backend"},
		{"no space", "terminal:\n  backend:docker", ":1: terminal is a section", "terminal.backend"},
		{"no colon", "backend docker", ":1: ", "key: value"},
		{"tag", "terminal:\n  backend: !docker", ":2: terminal.backend", "tags"},
		{"lost indent", "terminal:\nbackend: docker", ":2: backend", "under terminal:"},
		{"lost indent of a limit", "terminal:\n  cwd: .\ntimeout: 5", ":3: timeout", "terminal:"},
		{"lost indent of a list", "approvals:\ndeny: [rm]", ":2: deny", "under approvals:"},
		{"lost indent and misspelt", "backnd: docker", ":1: backnd", "terminal:"},
		{"hard spaces", "terminal:\n\u00a0\u00a0network: none", ":2: network", "with spaces"},
		{"lost heading", "cron:\n  x: 1\n# terminal:\n  backend: docker", ":4: cron.backend", "terminal:"},
		{"wrong section", "agent:\n  network: none", ":2: agent.network", "terminal:"},
		{"too deep", "model:\n  approvals:\n    mode: manual", ":2: model.approvals", "left margin"},
		{"one key", "terminal.backend: docker", ":1: terminal.backend", "indented under terminal:"},
		{"one key, misspelt", "terminal.backnd: docker", ":1: terminal.backnd", "put backend"},
		{"misspelt section", "termnal:\n  backend: docker", ":1: termnal", "did you mean terminal?"},
		{"misspelt section with a value", "termnal: docker", ":1: termnal", "did you mean terminal?"},
		{"capitals", "Terminal:\n  Confine: require", ":1: Terminal", "did you mean terminal?"},
		{"misspelt guard", "terminal:\n  backnd: docker", ":2: terminal.backnd", "terminal.backend?"},
		{"other word", "terminal:\n  type: docker", ":2: terminal.type", "terminal.backend?"},
		{"unset variable", "terminal:\n  network: ${NET}", ":2: terminal.network", "NET is not set"},
		{"empty variable", "terminal:\n  confine: ${EMPTY}", ":2: terminal.confine", "EMPTY is not set"},
		{"unset for this backend", "terminal: {backend: ssh, ssh_host: '${H}'}", ":1: terminal.ssh_host", "H is not set"},
		{"secret variable", "terminal:\n  backend: ${KEY}", ":2: terminal.backend", "${KEY}"},

		{"duplicate", "terminal:\n  backend: docker\n  backend: local", ":3: duplicate key terminal.backend", "line 2"},
		{"duplicate section", "terminal: {backend: docker}\nterminal: {}", ":2: duplicate key terminal", "line 1"},
		{"second document", "model: m\n---\nterminal: {backend: docker}", ":2: a second", "---"},
		{"tab", "model: m\nterminal:\n\tbackend: docker", ":3: ", "tab"},
		{"uneven indent", "model: m\nterminal:\n    cwd: .\n    timeout: 1\n  backend: docker\nworktree: true", ":5: ", "indentation"},
		{"hard space in a section's only key", "model:\n  default:\u00a0m\n", ":2: ", "no-break space"},
		{"hard space", "terminal:\n  backend:\u00a0ssh\n  cwd: .", ":2: ", "no-break space"},
		{"pasted fence", "```yaml\nmodel: m\n```", ":1: ", "Markdown"},
		{"first line", "a: b: c\nd: e", ":1: ", "not valid YAML"},
		{"binary", "a: b\x00\x01", "config.yaml", "not a text file"},
		{"large", strings.Repeat("#", file.MaxSize+1), "config.yaml", "1 MiB"},
		{"alias loop", "a: &a [*a]", ":1: ", "aliases"},
		{"alias bomb", aliasBomb(), "config.yaml:", "aliases"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := Load(setup{hermes: test.text, env: []string{"EMPTY=", "KEY=" + testSecret}}.options(t))
			wantError(t, err, ".hermes/config.yaml", test.where, test.what)
		})
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x]\n"
	for i := range 30 {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return text
}

func TestWrongFlagsAndVariables(t *testing.T) {
	for want, s := range map[string]setup{
		"did you mean terminal.backend?":           {set: []string{"terminal.backnd=docker"}},
		"did you mean terminal.network?":           {set: []string{"network=none"}},
		"did you mean providers.lab.base_url?":     {set: []string{"providers.lab.base_ur=http://h"}},
		"did you mean model.price.input?":          {set: []string{"model.price={inpt: 1}"}},
		"KEY=VALUE":                                {set: []string{testSecret}},
		"command line: agent.max_turns":            {set: []string{"agent.max_turns=x"}},
		"terminal is a section":                    {set: []string{"terminal=docker"}},
		"$BERTH_AGENT_MAX_TURNS: agent.max_turns":  {env: []string{"BERTH_AGENT_MAX_TURNS=x"}},
		"$TERMINAL_ENV: terminal.backend":          {env: []string{"TERMINAL_ENV=dokcer"}},
		"did you mean BERTH_TERMINAL_BACKEND?":     {env: []string{"BERTH_TERMINAL_BACKND=docker"}},
		"did you mean TERMINAL_NETWORK?":           {env: []string{"TERMINAL_NETWRK=none"}},
		".env:2: this line sets":                   {hermesEnv: "\nTERMINAL_ENV: docker"},
		"terminal.backend: the variable B is not":  {berthEnv: "TERMINAL_ENV=${B}"},
		"the variables in it expand to too much t": {berthEnv: "A=x\n" + strings.Repeat("A=${A}${A}\n", 40)},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := Load(s.options(t))
			wantError(t, err, want)
		})
	}
}

func TestBrokenLinkIsNotAMissingFile(t *testing.T) {
	o := setup{}.options(t)
	symlink(t, "moved.yaml", inHome(o, ".berth/config.yaml"))
	_, err := Load(o)
	wantError(t, err, "config.yaml", "links to")
}

func TestNamedPipeIsRefused(t *testing.T) {
	o := setup{berthEnv: "A=b"}.options(t)
	if err := syscall.Mkfifo(inHome(o, ".berth/config.yaml"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Load(o)
	wantError(t, err, "config.yaml", "named pipe")
}

func TestWarnings(t *testing.T) {
	for want, s := range map[string]setup{
		":2: agent.max_turn is not a setting; did you mean agent.max_turns?": {berth: "agent:\n  max_turn: 5"},

		"did you mean terminal.timeout?":      {berth: "terminal: {timeuot: 5}"},
		"did you mean terminal.backend?":      {berth: "terminal: {backnd: local}"},
		"did you mean terminal?":              {berth: "termnal: {timeout: 5}"},
		"did you mean providers.p.base_url?":  {berth: "providers: {p: {baseUrl: x}}"},
		"did you mean file?":                  {berth: "agent: {disabled_toolsets: [files, browser]}"},
		"also sets agent.max_turns":           {berth: "agent: {max_turns: 1}\nmax_turns: 2"},
		"did you mean BERTH_AGENT_MAX_TURNS?": {env: []string{"BERTH_AGENT_MAXTURNS=1"}},
		"BERTH_TERMINAL_BACKEND?":             {env: []string{"BERTH_BACKEND=docker"}},
		"TERMINAL_EVN":                        {env: []string{"TERMINAL_EVN=docker"}},
		".env:1: skipped":                     {berthEnv: testSecret},
	} {
		got := s.load(t).Warnings
		if len(got) != 1 || !strings.Contains(got[0], want) || strings.Contains(got[0], testSecret) {
			t.Errorf("warnings are %q, want one with %q", got, want)
		}
	}
}

func TestForeignKeysLoadQuietly(t *testing.T) {
	c := setup{
		hermes: `
gateway:
mcp: {reload: true}
network: {force_ipv4: true}
tools: {search: auto}
browser: {backend: "off"}
compression: {max_attempts: 3}
auxiliary: {compression: {api_key: "${UNSET}"}}
terminal: {ssh_host: "${UNSET}", container_disk: 10}
platform_toolsets: {acp: [all]}
`,
		berth: "gateway: {}",
		env:   []string{"TERMINAL_EMULATOR=xterm", "BERTH_SESSION=x", "BERTH_VERIFY=1"},
	}.load(t)
	equal(t, "warnings", c.Warnings, nil)
	equal(t, "unused", c.Unused, []string{
		"browser", "compression.max_attempts", "gateway", "mcp", "network", "platform_toolsets.acp", "terminal.container_disk", "tools",
	})
}

func TestUnhonoured(t *testing.T) {
	for _, test := range []struct {
		setup
		want string
	}{
		{setup{hermes: "terminal: {backend: docker, docker_extra_args: [--read-only]}"}, "terminal.docker_extra_args"},
		{setup{hermesEnv: "TERMINAL_ENV=docker\nTERMINAL_DOCKER_EXTRA_ARGS=[--read-only]"}, "terminal.docker_extra_args"},
		{setup{hermes: "terminal: {docker_extra_args: [--read-only]}"}, ""},
		{setup{hermes: "terminal: {backend: docker, docker_extra_args: []}"}, ""},
		{setup{hermes: "security: {protected_instruction_extra_patterns: [a]}", berth: "security: {x: 1}"}, "security.protected_instruction"},
		{setup{hermes: "security: {website_blocklist: {enabled: true, domains: [a]}}"}, ""},
		{setup{hermes: "hooks: {pre_tool_call: [{command: check}]}"}, "hooks.pre_tool_call"},
		{setup{hermes: "toolsets: [file]"}, "platform_toolsets.cli"},
		{setup{hermes: "toolsets: [browser, hermes-cli]"}, ""},
		{setup{hermesEnv: "HERMES_WRITE_SAFE_ROOT=/srv/project"}, "HERMES_WRITE_SAFE_ROOT"},
		{setup{hermesEnv: "HERMES_WRITE_SAFE_ROOT="}, ""},
		{setup{berth: "approvals: {mode: manual, deny: [a], ask: [b]}"}, ""},
		{setup{berth: "agent: {max_cost_usd: 2, max_seconds: 60, max_tokens_total: 9}"}, ""},
	} {
		got := test.load(t).Unhonoured
		if len(got) != min(len(test.want), 1) || !strings.Contains(strings.Join(got, ""), test.want) {
			t.Errorf("%+v: got %q, want %q", test.setup, got, test.want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("model: m\nterminal: &t\n  backend: ssh\nx: {<<: *t}\n", "export A='b' # c\n")
	f.Add("providers: {p: {extra_body: {a: [1, null]}}}\nfallback_model: [{model: '${A}'}]", "A=\"x\ny\"")
	o := setup{}.options(f)
	f.Fuzz(func(t *testing.T, config, dotenv string) {
		write(t, inHome(o, ".berth/config.yaml"), config)
		write(t, inHome(o, ".berth/.env"), dotenv)
		c, err := Load(o)
		if err == nil {
			get(t, c, "providers")
			_, err = c.Endpoint()
		}
		if err != nil && !strings.Contains(err.Error(), "\nhint: ") {
			t.Errorf("no hint: %v", err)
		}
	})
}

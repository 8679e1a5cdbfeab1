package config

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/config/provider"
)

func TestDefaults(t *testing.T) {
	o := setup{}.options(t)
	c := load(t, o)
	equal(t, "homes", []string{c.Home, c.HermesHome}, []string{inHome(o, ".berth"), inHome(o, ".hermes")})
	equal(t, "agent", c.Agent, Agent{MaxTurns: 500, APIMaxRetries: 3, Outage: 30 * time.Minute, GatewayTimeout: 30 * time.Minute})
	equal(t, "terminal", c.Terminal, Terminal{
		Backend: "local", Cwd: ".", HomeMode: "auto", Confine: "auto", GitDepth: 50, ContainerMemory: 5120,
		Timeout: 3 * time.Minute, SetupTimeout: 30 * time.Minute, Lifetime: 5 * time.Minute, Reconnect: 30 * time.Minute,
		NetworkAllow: []string{"packages"},
	})
	equal(t, "the backends' keys", backendValues(c), map[string]any{
		"terminal.docker_network": true, "terminal.docker_mount_cwd_to_workspace": false, "terminal.docker_run_as_host_user": false,
		"terminal.ssh_transport": "auto", "terminal.ssh_workspace_root": "~/.cache/berth", "terminal.cloud_max_seconds": 21600,
		"terminal.kubernetes_cpu_request": 0.1, "terminal.kubernetes_memory_request": 256, "terminal.kubernetes_storage_request": 1024, "terminal.kubernetes_wait_seconds": 10 * time.Minute,
	})
	equal(t, "worktree and sync", []bool{c.Worktree, c.WorktreeSync}, []bool{true, false})
	equal(t, "reports", len(c.Warnings)+len(c.Unused)+len(c.Unhonoured), 0)
	if _, err := os.Stat(c.Home); !os.IsNotExist(err) {
		t.Errorf("Load made the home folder: %v", err)
	}
}

func TestPrecedence(t *testing.T) {
	var s setup
	for _, step := range []struct {
		add          func()
		text, origin string
	}{
		{func() {}, "180", "default"},
		{func() { s.env = []string{"TERMINAL_TIMEOUT=1"} }, "1", "$TERMINAL_TIMEOUT"},
		{func() { s.hermesEnv = "TERMINAL_TIMEOUT=2" }, "2", ".hermes/.env:1 ($TERMINAL_TIMEOUT)"},
		{func() { s.berthEnv = "TERMINAL_TIMEOUT=3" }, "3", ".berth/.env:1 ($TERMINAL_TIMEOUT)"},
		{func() { s.hermes = "terminal: {timeout: 4}" }, "4", ".hermes/config.yaml:1"},
		{func() { s.berth = "terminal:\n  timeout: ''" }, "4", ".hermes/config.yaml:1"},
		{func() { s.berth = "terminal:\n  timeout: 5" }, "5", ".berth/config.yaml:2"},
		{func() { s.env = append(s.env, "BERTH_TERMINAL_TIMEOUT=6") }, "6", "$BERTH_TERMINAL_TIMEOUT"},
		{func() { s.set = []string{"terminal.timeout=7", "terminal.timeout=8"} }, "8", "command line"},
	} {
		step.add()
		v := get(t, s.load(t), "terminal.timeout")
		if v.Text != step.text || !strings.HasSuffix(v.Origin, step.origin) || v.Default != (v.Text == "180") || v.Flag != (v.Text == "8") {
			t.Errorf("got %+v, want %s from %s", v, step.text, step.origin)
		}
	}
}

func TestNamedFileReplacesBothHomes(t *testing.T) {
	o := setup{berth: "max_turns: 1", hermes: "worktree: false", hermesEnv: "NAME=m"}.options(t)
	o.File = inHome(o, "other.yaml")
	_, err := Load(o)
	wantError(t, err, "other.yaml", "no such file")

	write(t, o.File, "model: ${NAME}")
	c := load(t, o)
	equal(t, "settings", []any{c.Agent.MaxTurns, c.Worktree, c.Model.Default}, []any{500, true, "m"})
}

func TestValues(t *testing.T) {
	file := func(text string) setup { return setup{berth: text} }
	env := func(pairs ...string) setup { return setup{env: pairs} }
	for _, test := range []struct {
		setup
		key, want string
	}{
		{file("model: a/b"), "model.default", "a/b"},
		{file("model: {model: old}"), "model.default", "old"},
		{file("model: {default: 4.10}"), "model.default", "4.10"},
		{file("provider: xai"), "model.provider", "xai"},
		{file("base_url: http://h/v1"), "model.base_url", "http://h/v1"},
		{file("max_turns: '030'"), "agent.max_turns", "30"},
		{file("max_turns: -1"), "agent.max_turns", "0"},
		{file("max_turns: None"), "agent.max_turns", "0"},
		{file("max_turns: unlimited"), "max_turns", "0"},
		{file("max_turns: ~"), "agent.max_turns", "500"},
		{file("model: {context_length: 128_000}"), "model.context_length", "128000"},
		{file("terminal: {timeout: 0.5}"), "terminal.timeout", "0.5"},
		{file("terminal: {timeout: 1e15}"), "terminal.timeout", "3153600000"},
		{file("terminal: {env_type: Docker}"), "terminal.backend", "docker"},
		{file("terminal: {confine: FALSE}"), "terminal.confine", "off"},
		{file("terminal: {network: off}"), "terminal.network", "none"},
		{file("terminal: {cwd: ~/p}"), "terminal.cwd", "~/p"},
		{file("terminal:\ndelegation: {}\nagent: ''"), "terminal.backend", "local"},
		{file("worktree: oFF"), "worktree", "false"},
		{file("worktree_sync: 'Yes'"), "worktree_sync", "true"},
		{file("approvals: {mode: no}"), "approvals.mode", "off"},
		{file("approvals: {mode: smart}"), "approvals.mode", "auto"},
		{file("approvals: {deny: 'echo a,b'}"), "approvals.deny", "echo a,b"},
		{file(`approvals: {deny: '["rm *", "dd *"]'}`), "approvals.deny", "rm *\ndd *"},
		{file("agent: {reasoning_effort: off}"), "agent.reasoning_effort", "none"},
		{file("agent: {reasoning_effort: {enabled: true, effort: deep}}"), "agent.reasoning_effort", "deep"},
		{file("agent: {reasoning_effort: {enabled: no}}"), "agent.reasoning_effort", "none"},
		{file("delegation: {subagent_auto_approve: ON}"), "delegation.subagent_auto_approve", "true"},
		{file("web: {backend: brave-free}"), "web.backend", "brave"},
		{file("web: {backend: firecrawl}"), "web.backend", "firecrawl"},
		{file("x: &t {timeout: 7, cwd: a}\nterminal: {<<: *t, cwd: b}"), "terminal.timeout", "7"},
		{file("x: &t {cwd: a}\nterminal: {cwd: b, <<: [*t]}"), "terminal.cwd", "b"},
		{file("notify:\n  command: |\n    a\n    # b"), "notify.command", "a\n# b"},
		{file("notify:\n  command: 'a\n    # b'\nx: 'y'"), "notify.command", "a # b"},
		{file("---\nmax_turns: 3\n...\n---\n"), "agent.max_turns", "3"},
		{file("# caf\xe9\nmodel: café"), "model.default", "café"},
		{file("providers: {a.b: {models: {m-4.6: {timeout_seconds: 9}}}}"), "providers.a.b.models.m-4.6.timeout_seconds", "9"},
		{file("providers: {p: {api: 'http://h', model: m, models: [m]}}"), "providers.p.base_url", "http://h"},
		{setup{berth: "model: ${A}/${env:B}-${C:-c}-$D", env: []string{"A=a", "B=b"}}, "model.default", "a/b-c-$D"},
		{setup{berth: "model: ${A}", env: []string{"A=${B}: x"}}, "model.default", "${B}: x"},
		{setup{hermes: "agent: {disabled_toolsets: [web]}", berth: "agent: {disabled_toolsets: []}"}, "agent.disabled_toolsets", ""},
		{setup{hermes: "terminal: {backend: vercel_sandbox}", set: []string{"terminal.backend=local"}}, "terminal.backend", "local"},
		{setup{berth: "terminal: {backend: '${B}'}", set: []string{"terminal.backend=ssh"}}, "terminal.backend", "ssh"},
		{setup{set: []string{"platform_toolsets.cli=file, todo"}}, "platform_toolsets.cli", "file\ntodo"},
		{setup{set: []string{"model.default=a=b: #c"}}, "model.default", "a=b: #c"},
		{setup{set: []string{"model.price={input: 1.5}"}}, "model.price.input", "1.5"},
		{env("TERMINAL_ENV=docker"), "terminal.backend", "docker"},
		{env(`TERMINAL_DOCKER_ENV={"Ab": 1}`), "terminal.docker_env.Ab", "1"},
		{env("BERTH_TERMINAL_DOCKER_ENV_GO_OS=linux"), "terminal.docker_env.GO_OS", "linux"},
		{env("BERTH_WORKTREE_SYNC=1"), "worktree_sync", "true"},
		{env("BERTH_AGENT_MAX_TURNS="), "agent.max_turns", "500"},
		{env("BERTH_MODEL=m"), "model.default", "m"},
		{env("HERMES_API_TIMEOUT=12"), "providers.xai.request_timeout_seconds", "12"},
		{setup{berth: "providers: {My-lab: {api_key: k}}", env: []string{"BERTH_PROVIDERS_MY_LAB_BASE_URL=http://h"}}, "providers.My-lab.base_url", "http://h"},
	} {
		t.Run(test.key, func(t *testing.T) {
			c := test.load(t)
			equal(t, test.berth, get(t, c, test.key).Text, test.want)
			equal(t, "warnings", c.Warnings, nil)
		})
	}
}

func TestTypedSections(t *testing.T) {
	o := setup{berth: `
terminal: {read_paths: [~/sdk, /opt], host_ports: ["5432"]}
fallback_providers:
  - {provider: xai, model: grok-4, api_key: "${UNSET}"}
fallback_model: {model: m, base_url: "http://h"}
mcp_servers:
  clock: {command: tick, args: [-n, 1, ""], env: {TZ: UTC}}
`}.options(t)
	c := load(t, o)
	var local struct{ ReadPaths []string }
	c.DecodeTerminal(&local)
	equal(t, "read_paths", local.ReadPaths, []string{inHome(o, "sdk"), "/opt"})
	equal(t, "host_ports", c.Terminal.HostPorts, []int{5432})
	equal(t, "fallbacks", append(c.FallbackProviders, c.FallbackModel...), []provider.Fallback{
		{Route: provider.Route{Provider: "xai", Model: "grok-4", APIKey: "${UNSET}"}}, {Route: provider.Route{Model: "m", BaseURL: "http://h"}},
	})
	equal(t, "mcp_servers", c.MCPServers, map[string]MCPServer{"clock": {
		Command: "tick", Args: []string{"-n", "1", ""}, Env: map[string]string{"TZ": "UTC"}, Timeout: 5 * time.Minute, ConnectTimeout: time.Minute, Enabled: true,
	}})
}

// encodings are the ways in which editors save the same text.
var encodings = map[string]func(string) string{
	"UTF-8":    func(s string) string { return s },
	"CRLF":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"CR":       func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
	"BOM":      func(s string) string { return "\ufeff" + s },
	"UTF-16LE": inUTF16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16BE": inUTF16(unicode.BigEndian, unicode.UseBOM),
}

func inUTF16(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
	return func(s string) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
		return encoded
	}
}

func TestEncodings(t *testing.T) {
	for name, encode := range encodings {
		t.Run(name, func(t *testing.T) {
			c := setup{berth: encode("model: é${A}\nterminal:\n  backend: ssh\n"), berthEnv: encode("A=é\nB=b\n")}.load(t)
			equal(t, "values", []string{c.Model.Default, string(c.Terminal.Backend), c.Getenv("B")}, []string{"éé", "ssh", "b"})
		})
	}
}

func TestDockerNetwork(t *testing.T) {
	const closed = "terminal: {docker_network: false, network: open}"
	for want, s := range map[string]setup{
		"":     {berth: "terminal: {docker_network: false}"},
		"none": {berth: closed, set: []string{"terminal.backend=docker"}},
		"open": {berth: closed, set: []string{"terminal.backend=docker", "terminal.network=open"}},
	} {
		equal(t, "network", s.load(t).Terminal.Network, want)
	}
}

func TestOnlyTheChosenBackendsVariablesArePassed(t *testing.T) {
	s := setup{
		berth: "terminal: {env_passthrough: [A, UNSET], docker_forward_env: [B], docker_env: {Z: z, A: own}}",
		env:   []string{"A=a", "B=b", "C=c"},
	}
	equal(t, "on local", s.load(t).PassedVariables(), []string{"A=a"})
	s.set = []string{"terminal.backend=docker"}
	equal(t, "on docker", s.load(t).PassedVariables(), []string{"A=a", "B=b", "A=own", "Z=z"})
}

func TestABackendsKeyNeedsItsVariableOnlyOnThatBackend(t *testing.T) {
	s := setup{berth: "terminal: {ssh_host: '${UNSET}'}"}
	s.load(t)
	s.set = []string{"terminal.backend=ssh"}
	_, err := Load(s.options(t))
	wantError(t, err, "terminal.ssh_host", "UNSET is not set")
}

func TestHome(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for variable, want := range map[string]string{"": "/u/.berth", "~/b": "/u/b", "/b/": "/b", "b": dir + "/b"} {
		environ := []string{"HOME=/u", "BERTH_HOME=" + variable}
		file, pathErr := Path(Options{Environ: environ})
		equal(t, variable, []any{file, pathErr}, []any{want + "/config.yaml", nil})
	}
}

func BenchmarkLoad(b *testing.B) {
	o := setup{
		hermes:    "model:\n  default: m\n  provider: xai\nterminal:\n  timeout: 60\nstt:\n  enabled: true\n",
		hermesEnv: "XAI_API_KEY=k\n",
		berth:     "agent:\n  max_turns: 30\n",
	}.options(b)
	for b.Loop() {
		load(b, o)
	}
}

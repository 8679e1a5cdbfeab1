package config

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
)

const page = "../../docs/settings.md"

var update = flag.Bool("update", false, "rewrite the reference in docs/settings.md")

// Every row must be reachable from a flag, a variable and Set, and land in Settings or among the values that are read by key.
func TestEverySettingHasItsField(t *testing.T) {
	samples := []string{"7", "0.7", "http://h", "{model: m}", "{host: h, header: X-Key, value: v}", "x", "true", "false", "docker", "chat_completions", "1h", "real", "manual", "queue", "ddgs", "idle", "deny", "a=b", "system"}
	values := func(c *Config) []any {
		return []any{c.Settings, backendValues(c), resolverValues(c), c.PassedVariables()}
	}
	defaults := values(setup{env: []string{"7=passed"}}.load(t))
	for _, s := range table {
		t.Run(s.Key, func(t *testing.T) {
			key := file.Dotted(setting.Fill(s.Key, []string{"N", "n", "N", "N", "N"}))
			o := setup{env: []string{"7=passed"}}.options(t)
			for _, value := range samples {
				o.Set = []string{key + "=" + value}
				fromFlag, err := Load(o)
				if err != nil || cmp.Equal(values(fromFlag), defaults) || fromFlag.entries[key].Err != nil {
					continue
				}
				o.Set = nil
				if !strings.Contains(s.Key, "<") {
					fromVariable := setup{env: []string{"7=passed", setting.VariablePrefix + setting.VariableFor(key) + "=" + value}}.load(t)
					equal(t, "from a variable", values(fromVariable), values(fromFlag))
				}
				set(t, o, key, value)
				equal(t, "after Set", values(load(t, o)), values(fromFlag))
				return
			}
			t.Error("no value changed the settings")
		})
	}
}

func TestManualIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is generated: go test ./internal/config -run Manual -update -->\n"
	text := read(t, page)
	prose, _, _ := strings.Cut(text, marker)
	want := prose + marker + reference()
	if *update {
		write(t, page, want)
		return
	}
	equal(t, "docs/settings.md is stale; run this test with -update", text, want)
}

// reference returns the tables of the manual: first the common settings, and then each backend's.
func reference() string {
	headings := map[string]string{
		"model.default": "Model", "providers.<name>.base_url": "Providers and fallbacks", "agent.max_turns": "Limits and budgets",
		"tool_loop_guardrails.warnings_enabled": "Repeated calls", "compression.enabled": "Compression", "terminal.backend": "Sandbox",
		"approvals.mode": "Approvals", "delegation.max_iterations": "Subagents, checks and notifications", "memory.memory_enabled": "Memory and skills",
		"mcp_servers.<name>.command": "MCP servers", "web.backend": "Web", "platform_toolsets.cli": "Toolsets and chat",
	}
	const table = "\n### %s\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n"
	var out strings.Builder
	for _, s := range commonSettings {
		if heading, ok := headings[s.Key]; ok {
			fmt.Fprintf(&out, table, heading)
		}
		out.WriteString(row(s))
	}
	for _, backend := range all.Backends {
		if len(backend.Settings) > 0 {
			fmt.Fprintf(&out, table, fmt.Sprintf("The `%s` backend", backend.Name))
		}
		for _, s := range backend.Settings {
			out.WriteString(row(s))
		}
	}
	return out.String()
}

func row(s setting.Setting) string {
	key, value := "`"+s.Key+"`", ""
	if s.Is(setting.Own) {
		key += "†"
	}
	if s.Default != "" {
		value = "`" + s.Default + "`"
	}
	if name := hermes.DefaultVariables[s.Key]; name != "" {
		value = "`$" + name + "`, else " + value
	}
	return fmt.Sprintf("| %s | %s | %s | %s |\n", key, s.Kind.Name, value, s.Help)
}

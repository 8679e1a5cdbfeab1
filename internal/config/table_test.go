package config

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const page = "../../docs/settings.md"

var update = flag.Bool("update", false, "rewrite the reference in docs/settings.md")

// Every row must be reachable from a flag, a variable and Set, and land in Settings.
func TestEverySettingHasItsField(t *testing.T) {
	samples := []string{"7", "0.7", "http://h", "{model: m}", "x", "true", "false", "docker", "chat_completions", "1h", "real", "manual", "queue", "ddgs", "idle"}
	defaults := setup{}.load(t).Settings
	for _, s := range table {
		t.Run(s.key, func(t *testing.T) {
			key := dotted(fill(s.key, []string{"N", "n", "N", "N", "N"}))
			o := setup{}.options(t)
			for _, value := range samples {
				o.Set = []string{key + "=" + value}
				fromFlag, err := Load(o)
				if err != nil || cmp.Equal(fromFlag.Settings, defaults) || fromFlag.entries[key].err != nil {
					continue
				}
				o.Set = nil
				if !strings.Contains(s.key, "<") {
					fromVariable := setup{env: []string{berthPrefix + variableFor(key) + "=" + value}}.load(t)
					equal(t, "from a variable", fromVariable.Settings, fromFlag.Settings)
				}
				set(t, o, key, value)
				equal(t, "after Set", load(t, o).Settings, fromFlag.Settings)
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

func TestManualListsTheVendors(t *testing.T) {
	text := read(t, page)
	for _, v := range vendors {
		_, row, found := strings.Cut(text, "\n| `"+v.name+"`")
		row, _, _ = strings.Cut(row, "\n")
		for _, fact := range append([]string{v.baseURL, v.apiMode}, v.keyVariables...) {
			if !found || !strings.Contains(row, fact) {
				t.Errorf("the row for %s lacks %s", v.name, fact)
			}
		}
	}
}

func reference() string {
	headings := map[string]string{
		"model.default": "Model", "agent.max_turns": "Limits", "compression.enabled": "Compression",
		"terminal.backend": "Sandbox", "approvals.mode": "Approvals and delegation", "memory.memory_enabled": "Memory, tools and chat",
	}
	var out strings.Builder
	for _, s := range table {
		if heading, ok := headings[s.key]; ok {
			fmt.Fprintf(&out, "\n### %s\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n", heading)
		}
		key, def := "`"+s.key+"`", ""
		if s.is(own) {
			key += "†"
		}
		if s.def != "" {
			def = "`" + s.def + "`"
		}
		if name := defaultVariables[s.key]; name != "" {
			def = "`$" + name + "`, else " + def
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", key, s.kind.name, def, s.help)
	}
	return out.String()
}

package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/config/provider"
)

// carry returns the settings as they are on another machine that has some of its own, and the text that has gone there.
func carry(t *testing.T, here *Config, need Need) (there *Config, sent string) {
	t.Helper()
	carried, err := here.Carry(need)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(carried)
	options := setup{berth: "approvals: {mode: 'off'}\nagent: {max_turns: 1}\n", berthEnv: "OPENAI_API_KEY=theirs\n"}.options(t)
	options.Carried = new(Carried)
	if err := json.Unmarshal(text, options.Carried); err != nil {
		t.Fatal(err)
	}
	return load(t, options), string(text)
}

func TestCarriedSettingsMeanTheSameThere(t *testing.T) {
	list := t.TempDir() + "/blocked.txt"
	write(t, list, "from-file.example\n")
	here := setup{
		hermes: "terminal: {container_memory: 512}\n",
		berth: `model: {provider: openai, default: gpt-5, extra_body: {seed: 7, stop: ["yes", "007"]}}
agent: {max_seconds: 90.5, max_cost_usd: 0.25, system_prompt: "Say ${WORD}.\nTwo lines."}
approvals: {deny: ["rm -rf *", " spaced, with: a comma "], unattended: queue}
terminal: {network_allow: [packages, "*.example.com:8443"], env_passthrough: [PASSED], timeout: 7}
security: {website_blocklist: {enabled: true, domains: [listed.example], shared_files: [` + list + `]}}
`,
		env: []string{"OPENAI_API_KEY=" + madeUp("main"), "WORD=${literally}", "PASSED=on"},
		set: []string{"agent.max_turns=12"},
	}.load(t)
	main, _ := here.Endpoint()
	there, _ := carry(t, here, Need{Endpoints: []provider.Endpoint{main}})
	describe := func(c *Config) string {
		e, err := c.Endpoint()
		blocked, _ := c.BlockedSites()
		return fmt.Sprintf("%+v %+v %+v %v %v %v %#v %v %v %v", c.Agent, c.Approvals, c.Terminal, c.PassedVariables(),
			e.APIKey, e.BaseURL, e.ExtraBody, err, strings.Fields(strings.Join(blocked, " ")), c.IsOwn("terminal.container_memory"))
	}
	equal(t, "the settings", describe(there), describe(here))

	pinned, err := there.With([]string{"agent.max_turns=5", "terminal.timeout=9"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "weaker pairs", fmt.Sprint(pinned.Agent.MaxTurns, pinned.Terminal.Timeout), "12 9s")
}

func TestOnlyTheKeysThatAreNeededAreCarried(t *testing.T) {
	here := setup{
		berth: fmt.Sprintf(`model: {provider: mine, default: m}
providers:
  mine: {base_url: "https://mine.example/v1", api_key: "${MINE}", extra_headers: {X-Auth-Token: %s}}
  spare: {base_url: "https://user:%s@spare.example/v1", api_key: %s, extra_headers: {Authorization: Bearer %s}}
auxiliary: {compression: {api_key: short}}
agents: {other: {command: [x], env: {TOKEN: %s}}}
mcp_servers: {notes: {command: x, env: {NOTES: %s}}}
terminal: {docker_env: {A_TOKEN: %s}}
`, madeUp("header"), madeUp("1"), madeUp("2"), madeUp("3"), madeUp("4"), madeUp("5"), madeUp("6")),
		berthEnv: "MINE=" + madeUp("main") + "\nANTHROPIC_API_KEY=" + madeUp("7") + "\nGITHUB_TOKEN=" + madeUp("8") + "\n",
	}.load(t)
	main, _ := here.Endpoint()
	there, sent := carry(t, here, Need{Endpoints: []provider.Endpoint{main}})
	for _, seed := range strings.Fields("1 2 3 4 5 6 7 8") {
		equal(t, "whether the key "+seed+" is sent", strings.Contains(sent, madeUp(seed)), false)
	}
	equal(t, "whether a short key is sent", strings.Contains(sent, "short"), false)
	e, err := there.Endpoint()
	equal(t, "the endpoint", fmt.Sprint(e.APIKey, e.Headers, err), fmt.Sprint(madeUp("main"), main.Headers, nil))
}

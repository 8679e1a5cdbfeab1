package config

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestHermessActiveProfileIsUsed(t *testing.T) {
	o := setup{hermes: "agent: {max_turns: 1}", hermesEnv: "WHOSE=default"}.options(t)
	write(t, inHome(o, ".hermes/profiles/work/config.yaml"), "agent: {max_turns: 2}")
	write(t, inHome(o, ".hermes/profiles/work/.env"), "WHOSE=work")
	for choice, want := range map[string]string{"": "1 default", "default\n": "1 default", "\ufeffwork\r\n": "2 work"} {
		write(t, inHome(o, ".hermes/active_profile"), choice)
		c := load(t, o)
		expect.Equal(t, "with "+choice, fmt.Sprint(c.Agent.MaxTurns, " ", c.Getenv("WHOSE")), want)
		expect.Equal(t, "all profiles are private", slices.Contains(c.PrivatePaths(), inHome(o, ".hermes")), true)
	}
	for _, choice := range []string{"gone", "..", "../profiles/work"} {
		write(t, inHome(o, ".hermes/active_profile"), choice)
		_, err := Load(o)
		expect.Contains(t, fmt.Sprint(err), "which does not exist", "hermes profile use")
	}
	o.Environ = append(o.Environ, "HERMES_HOME="+inHome(o, ".hermes/profiles/work"))
	c := load(t, o)
	expect.Equal(t, "a profile that the variable names", c.Agent.MaxTurns, 2)
	expect.Equal(t, "the other profiles are private", slices.Contains(c.PrivatePaths(), inHome(o, ".hermes")), true)
}

func TestOnlyAKeyThatBerthReadsMayNotBeRepeated(t *testing.T) {
	c := setup{hermes: "tts: {skin: a, skin: b}\ntts: {}\nagent: {verbose: 1, verbose: 2, max_turns: 7, disabled_toolsets: [todo]}\ndisabled_toolsets: [web]"}.load(t)
	expect.Equal(t, "the settings", fmt.Sprint(c.Agent.MaxTurns, c.Agent.DisabledToolsets), "7 [todo web]")
	for text, want := range map[string]string{
		"agent: {max_turns: 1, max_turns: 2}":                            "duplicate key agent.max_turns",
		"repositories: {/a: {terminal: {network: none, network: open}}}": "duplicate key",
		"tts: {}\ntts: {network: none}":                                  "in the wrong place",
	} {
		_, err := Load(setup{hermes: text}.options(t))
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

func TestInstructionsStayText(t *testing.T) {
	c := setup{hermes: "agent:\n  system_prompt: '[Quote ${UNSET}, in shell]'\n  coding_instructions: [One., 'Two, too.']"}.load(t)
	expect.Equal(t, "the instructions", fmt.Sprintf("%q", slices.Concat(c.Agent.SystemPrompt, c.Agent.CodingInstructions)), `["[Quote ${UNSET}, in shell]" "One." "Two, too."]`)
}

func TestAFaultInAPartThatIsNotUsedStopsNothing(t *testing.T) {
	c := setup{hermes: `
terminal: {ssh_port: none}
providers: [a, b]
mcp_servers: {off: {enabled: false, timeout: long}, on: {url: localhost}}
auxiliary: {compression: local}
streaming: false
name: mine`}.load(t)
	expect.Equal(t, "the faults that doctor shows", len(c.Faults()), 3)
	expect.NoError(t, c.MCPServerError("off"))
	wantError(t, c.MCPServerError("on"), "mcp_servers.on.url")
}

package config

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// hermesRestrictions are Hermes Agent's keys that narrow what a session may
// do and that Berth has no counterpart for.
var hermesRestrictions = []struct{ key, backends, effect string }{
	{"terminal.docker_extra_args", "docker", "the container starts without these arguments"},
	{"terminal.container_disk", "docker singularity modal daytona kubernetes", "the container's disk does not get this limit"},
	{"security.protected_instruction_extra_patterns", "", "the agent can write these files in its workspace"},
	{"hooks.pre_tool_call", "", "tool calls do not pass through these hooks"},
	{"agent.run_budget_seconds", "", "the session is not stopped after this time"},
	{"toolsets", "", "the model has the tools of platform_toolsets.cli"},
	{"HERMES_WRITE_SAFE_ROOT", "", "the agent can write anywhere in its workspace"},
}

func (c *Config) unhonoured() []string {
	var sentences []string
	for _, r := range hermesRestrictions {
		if r.backends != "" && !strings.Contains(r.backends, c.Terminal.Backend) {
			continue
		}
		if origin := c.hermesRestriction(r.key); origin != "" {
			sentences = append(sentences, fmt.Sprintf("Berth does not support %s (%s), so %s.", r.key, origin, r.effect))
		}
	}
	return sentences
}

// hermesRestriction returns where a key is switched on, or "".
func (c *Config) hermesRestriction(key string) string {
	n, origin := c.findForeign(key)
	name := key // which may be a variable's
	if strings.HasPrefix(key, "terminal.") {
		name = variableFor(key)
	}
	if v, set := c.env.vars[name]; set && n == nil && name == strings.ToUpper(name) {
		n, origin = inline(v.value), v.origin(name)
	}
	if n == nil || isEmpty(n) || key == "toolsets" && hasEveryTool(n) {
		return ""
	}
	if on, ok := parseBool(n.Value); ok && !on {
		return ""
	}
	return origin
}

func hasEveryTool(toolsets *yaml.Node) bool {
	return slices.Contains([]string{"all", "*", "hermes-cli"}, toolsets.Value) || slices.ContainsFunc(toolsets.Content, hasEveryTool)
}

// findForeign returns the value of a key that Berth has no use for, from the
// highest layer that has it.
func (c *Config) findForeign(key string) (n *yaml.Node, origin string) {
	for _, f := range c.foreign {
		if k, value := f.find(key); k != nil && (n == nil || !isUnset(value)) {
			n, origin = value, f.at(k.Line)
		}
	}
	return n, origin
}

// find returns the key, or one below it, that has this dotted name.
func (f foreignKey) find(name string) (key, value *yaml.Node) {
	if name == f.name {
		return f.key, f.node
	}
	if rest, below := strings.CutPrefix(name, f.name+"."); below {
		_, key, value = locate(f.node, rest)
	}
	return key, value
}

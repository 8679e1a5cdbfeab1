package hermes

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
)

// A Restriction is a key or a variable that narrows what a session of Hermes Agent may do, and that Berth does not enforce.
type Restriction struct {
	Key string
	// Effect says what happens in Berth all the same.
	Effect string
}

// ContainerDisk concerns every backend that runs a container.
var ContainerDisk = Restriction{"terminal.container_disk", "the container's disk does not get this limit"}

// restrictions concern all backends.
var restrictions = []Restriction{
	{"security.protected_instruction_extra_patterns", "the agent can write these files in its workspace"},
	{"hooks.pre_tool_call", "tool calls do not pass through these hooks"},
	{"agent.run_budget_seconds", "the session is not stopped after this time"},
	{"toolsets", "the model has the tools of platform_toolsets.cli"},
	{"skills.platform_disabled.cli", "the model has these skills unless skills.disabled names them"},
	{"bedrock.guardrail.guardrail_identifier", "requests to Bedrock do not pass through this guardrail"},
	{"auxiliary.compression.extra_body.provider", "the summariser is routed by provider_routing alone"},
	{"HERMES_WRITE_SAFE_ROOT", "the agent can write anywhere in its workspace"},
}

// Unhonoured returns a sentence for each restriction that the user has switched on, in a file or with a variable.
// It looks for those of the backend in use, and for those that concern all backends.
func Unhonoured(ofBackend []Restriction, keys Keys, variable func(names ...string) (setting.Value, bool)) (sentences []string) {
	for _, r := range slices.Concat(ofBackend, restrictions) {
		value, origin := keys.Find(r.Key)
		if v, set := variable(r.variable()); set && value == nil {
			value, origin = file.Inline(v.Text), v.Origin
		}
		if r.isOn(value) {
			sentences = append(sentences, fmt.Sprintf("Berth does not support %s (%s), so %s.", r.Key, origin, r.Effect))
		}
	}
	return sentences
}

// variable returns the name of the variable that sets the restriction, or "".
func (r Restriction) variable() string {
	if strings.HasPrefix(r.Key, "terminal.") || file.IsVariableKey(r.Key) {
		return setting.VariableFor(r.Key)
	}
	return ""
}

func (r Restriction) isOn(value *yaml.Node) bool {
	if value == nil || file.IsEmpty(value) || isOff(value) {
		return false
	}
	return r.Key != "toolsets" || !hasEveryTool(value)
}

func hasEveryTool(toolsets *yaml.Node) bool {
	return slices.Contains([]string{"all", "*", "hermes-cli"}, toolsets.Value) || slices.ContainsFunc(toolsets.Content, hasEveryTool)
}

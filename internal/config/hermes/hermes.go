// Package hermes holds what Berth must know to read the settings of Hermes Agent as they are:
// its other spellings, its variables, and the keys of its own that Berth has no use for.
package hermes

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
)

// TerminalPrefix begins the variables that set the keys under terminal.
const TerminalPrefix = "TERMINAL_"

// BackendVariable is TERMINAL_BACKEND under its usual name.
const BackendVariable = TerminalPrefix + "ENV"

// Spellings are the other keys that Hermes Agent accepts for a setting.
var Spellings = []struct{ Key, Means string }{
	{"model.model", "model.default"},
	{"default_model", "model.default"},
	{"model.default_model", "model.default"},
	{"model.api_key_env", "model.key_env"},
	{"provider", "model.provider"},
	{"base_url", "model.base_url"},
	{"max_turns", "agent.max_turns"},
	{"disabled_toolsets", "agent.disabled_toolsets"},
	{"terminal.env_type", "terminal.backend"},
	{"providers.<name>.api", "providers.<name>.base_url"},
	{"providers.<name>.url", "providers.<name>.base_url"},
	{"providers.<name>.api_key_env", "providers.<name>.key_env"},
	{"providers.<name>.model", "providers.<name>.default_model"},
	{"providers.<name>.transport", "providers.<name>.api_mode"},
}

// DefaultVariables name the variable that replaces a setting's default, by the setting's key.
var DefaultVariables = map[string]string{
	"providers.<name>.request_timeout_seconds": "HERMES_API_TIMEOUT",
	"providers.<name>.stale_timeout_seconds":   "HERMES_API_CALL_STALE_TIMEOUT",
}

// IsOwnKey reports whether a key at the top of a file only looks like a setting that has lost its indentation.
func IsOwnKey(name string) bool {
	return slices.Contains([]string{"streaming", "name", "region", "sort", "order"}, name)
}

// ProviderList is the key of the older way to declare providers: a list of them, each with its name.
const ProviderList = "custom_providers"

// EffortLevel reads the long form of a reasoning effort, {enabled: true, effort: high}, which may
// name a level that only one provider has. It returns nil if the section names no level.
func EffortLevel(section *yaml.Node) *yaml.Node {
	if _, enabled := file.Member(section, "enabled"); enabled != nil && isOff(enabled) {
		return file.Scalar("none")
	}
	_, level := file.Member(section, "effort")
	if level == nil || file.IsUnset(level) {
		return nil
	}
	return level
}

func isOff(n *yaml.Node) bool {
	on, isBoolean := setting.ParseBool(n.Value)
	return isBoolean && !on
}

// ImpliesAllServers reports whether a list of toolsets stands for all MCP servers too.
// It does unless it names a server, or no_mcp.
func ImpliesAllServers(toolsets, servers []string) bool {
	return !slices.ContainsFunc(toolsets, func(name string) bool {
		return slices.Contains(servers, name) || name == "no_mcp" || strings.HasPrefix(name, "mcp-")
	})
}

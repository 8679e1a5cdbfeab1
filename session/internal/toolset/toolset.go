// Package toolset works out which sets of tools a session is offered, from the settings and from what it asks for.
package toolset

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/session/internal/usage"
)

// presets are Hermes Agent's names for several toolsets at once. Nil stands for all toolsets.
var presets = map[string][]string{
	"all": nil, "*": nil, "hermes-cli": nil, "coding": nil,
	"debugging": {"terminal", "file", "web"},
	"safe":      {"web"},
	"search":    {"web"},
}

// lacking are toolsets of Hermes Agent's, which are skipped rather than taken for mistakes.
var lacking = strings.Fields(`browser clarify code_execution computer_use cronjob discord homeassistant image_gen
	kanban messaging moa session_search spotify tts video video_gen vision x_search`)

// none stands for no toolset, since an empty list stands for the toolsets of the settings.
const none = "none"

// noMCP, in a list of toolsets, keeps the list from offering any MCP server.
const noMCP = "no_mcp"

// OrNone returns toolsets as a session stores them, where the empty list would mean the default.
func OrNone(toolsets []string) []string {
	if len(toolsets) == 0 {
		return []string{none}
	}
	return toolsets
}

// IsNone reports whether toolsets is what [OrNone] makes of the empty list.
func IsNone(toolsets []string) bool { return slices.Equal(toolsets, []string{none}) }

// OfServer returns the name of the toolset with an MCP server's tools.
func OfServer(name string) string { return "mcp-" + name }

func isOfServer(toolset string) bool { return strings.HasPrefix(toolset, OfServer("")) }

// A Catalog knows the toolsets that some settings have.
type Catalog struct{ Settings *config.Config }

// Servers returns the names of the MCP servers, sorted.
func (c Catalog) Servers() []string { return slices.Sorted(maps.Keys(c.Settings.MCPServers)) }

func (c Catalog) ofServers() (toolsets []string) {
	for _, name := range c.Servers() {
		toolsets = append(toolsets, OfServer(name))
	}
	return toolsets
}

func (c Catalog) all() []string { return append(tools.Toolsets(), c.ofServers()...) }

// Names returns every name that may be asked for: toolsets, MCP servers and presets.
func (c Catalog) Names() []string {
	return slices.Concat(c.all(), c.Servers(), slices.Sorted(maps.Keys(presets)))
}

// expand replaces each preset by its members, and adds the toolset of each MCP server that is named.
func (c Catalog) expand(names []string) (toolsets []string) {
	for _, name := range names {
		switch members, isPreset := presets[name]; {
		case !isPreset && slices.Contains(c.Servers(), name):
			toolsets = append(toolsets, name, OfServer(name))
		case !isPreset:
			toolsets = append(toolsets, name)
		case members == nil:
			toolsets = append(toolsets, c.all()...)
		default:
			toolsets = append(toolsets, members...)
		}
	}
	return toolsets
}

// Check refuses a name that stands for no toolset.
func (c Catalog) Check(names []string) error {
	known := slices.Concat(c.all(), lacking)
	for _, name := range names {
		if !slices.ContainsFunc(c.expand([]string{name}), func(name string) bool { return slices.Contains(known, name) }) {
			return usage.Errorf("there is no toolset %q", name).Hint("choose from %s", strings.Join(c.all(), ", "))
		}
	}
	return nil
}

// Offered returns the toolsets that were asked for, or else those of the settings, without the disabled ones.
func (c Catalog) Offered(asked []string) []string {
	if len(asked) == 0 {
		asked = c.defaults()
	}
	disabled := c.expand(c.Settings.Agent.DisabledToolsets)
	if slices.Contains(asked, noMCP) {
		disabled = append(disabled, c.ofServers()...)
	}
	return slices.DeleteFunc(c.expand(asked), func(name string) bool { return slices.Contains(disabled, name) })
}

// defaults returns platform_toolsets.cli, with the meaning that it has in the file that sets it.
func (c Catalog) defaults() []string {
	listed := c.Settings.PlatformToolsets["cli"]
	if c.Settings.MCPServersAreImplied() {
		return slices.Concat(listed, c.ofServers())
	}
	return listed
}

// Background returns platform_toolsets.background. It is nil unless that is set, so that going to the background adds no tool.
func (c Catalog) Background() []string {
	if value, _ := c.Settings.Get("platform_toolsets.background"); value.Default {
		return nil
	}
	return OrNone(c.Settings.PlatformToolsets["background"])
}

// ForAgent returns the toolsets that `berth mcp` offers: at most terminal and file, since the other agent has its own tools for the rest.
func (c Catalog) ForAgent(asked []string) []string {
	offered := c.Offered(OrNone(c.Settings.PlatformToolsets["mcp"]))
	offered = slices.DeleteFunc(offered, func(name string) bool { return name != "terminal" && name != "file" })
	return c.narrow(offered, asked)
}

// ForChild returns those of a parent's toolsets that a child asks for, or all of them if it names none.
func (c Catalog) ForChild(parents, asked []string) []string {
	toolsets := c.narrow(c.Offered(parents), asked)
	// A name such as "memory" may also be the name of a server, which the child must not gain by it.
	if !slices.ContainsFunc(toolsets, isOfServer) && slices.ContainsFunc(c.expand(toolsets), isOfServer) {
		toolsets = append(toolsets, noMCP)
	}
	return OrNone(toolsets)
}

func (c Catalog) narrow(offered, asked []string) []string {
	if len(asked) == 0 {
		return offered
	}
	wanted := c.expand(asked)
	return slices.DeleteFunc(offered, func(name string) bool { return !slices.Contains(wanted, name) })
}

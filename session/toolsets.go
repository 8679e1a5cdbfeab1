package session

import (
	"slices"
	"strings"

	"github.com/berth/berth/agent/tools"
)

// presets are Hermes Agent's names for several toolsets at once. Nil is all of them.
var presets = map[string][]string{
	"all": nil, "*": nil, "hermes-cli": nil, "coding": nil,
	"debugging": {"terminal", "file", "web"},
	"safe":      {"web"},
	"search":    {"web"},
}

func (c *Client) allToolsets() []string { return append(tools.Toolsets(), c.mcpToolsets()...) }

// expand also takes an MCP server by its name alone, for its toolset mcp-SERVER.
func (c *Client) expand(names []string) (toolsets []string) {
	for _, name := range names {
		switch members, isPreset := presets[name]; {
		case !isPreset && slices.Contains(c.mcpToolsets(), "mcp-"+name):
			toolsets = append(toolsets, name, "mcp-"+name)
		case !isPreset:
			toolsets = append(toolsets, name)
		case members == nil:
			toolsets = append(toolsets, c.allToolsets()...)
		default:
			toolsets = append(toolsets, members...)
		}
	}
	return toolsets
}

// lacking are toolsets of Hermes Agent's, which are skipped rather than taken for mistakes.
var lacking = strings.Fields(`browser clarify code_execution computer_use cronjob discord homeassistant image_gen
	kanban messaging moa session_search spotify tts video video_gen vision x_search`)

func (c *Client) checkToolsets(names []string) error {
	known := slices.Concat(c.allToolsets(), lacking)
	for _, name := range names {
		if !slices.ContainsFunc(c.expand([]string{name}), func(name string) bool { return slices.Contains(known, name) }) {
			return usage("there is no toolset %q\nhint: choose from %s", name, strings.Join(c.allToolsets(), ", "))
		}
	}
	return nil
}

// toolsets returns those to offer: the ones asked for, else those of the settings.
func (c *Client) toolsets(asked []string) []string {
	if len(asked) == 0 {
		asked = c.cliToolsets()
	}
	disabled := c.expand(c.config.Agent.DisabledToolsets)
	return slices.DeleteFunc(c.expand(asked), func(name string) bool { return slices.Contains(disabled, name) })
}

// backgroundToolsets returns none unless they are set, so that going to the background adds no tool.
func (c *Client) backgroundToolsets() []string {
	if value, _ := c.config.Get("platform_toolsets.background"); value.Default {
		return nil
	}
	return orNone(c.config.PlatformToolsets["background"])
}

// noToolsets stands for none, since an empty list means those of the settings.
var noToolsets = []string{"none"}

func orNone(toolsets []string) []string {
	if len(toolsets) == 0 {
		return noToolsets
	}
	return toolsets
}

// drivenToolsets returns those for another agent, which has a model's other tools itself.
func (c *Client) drivenToolsets(asked []string) []string {
	offered := c.toolsets(orNone(c.config.PlatformToolsets["mcp"]))
	return slices.DeleteFunc(offered, func(name string) bool {
		return name != "terminal" && name != "file" || len(asked) > 0 && !slices.Contains(c.expand(asked), name)
	})
}

func (t *turn) toolsets() []string {
	if t.start.Driven {
		return t.client.drivenToolsets(t.snapshot().Toolsets)
	}
	return t.client.toolsets(t.snapshot().Toolsets)
}

// toolsetsFor returns those of the turn's that a child asks for, or all if it names none.
func (t *turn) toolsetsFor(asked []string) []string {
	own := t.toolsets()
	return orNone(slices.DeleteFunc(own, func(name string) bool { return len(asked) > 0 && !slices.Contains(t.client.expand(asked), name) }))
}

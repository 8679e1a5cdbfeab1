package config

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
)

// MCPServersAreImplied reports whether the toolsets of the command line are Hermes
// Agent's list, which stands for all servers too unless it names one, or no_mcp.
func (c *Config) MCPServersAreImplied() bool {
	e := c.entries["platform_toolsets.cli"]
	return e != nil && e.Source == setting.HermesFile && hermes.ImpliesAllServers(c.PlatformToolsets["cli"], slices.Collect(maps.Keys(c.MCPServers)))
}

// MCPServerError returns why a server's settings cannot be used, such as a
// variable that is not set. One that is switched off needs none of them.
func (c *Config) MCPServerError(name string) error {
	if e := c.entries[file.Dotted([]string{"mcp_servers", name, "enabled"})]; e != nil && e.Err == nil && e.Value == false {
		return nil
	}
	return c.errorUnder("mcp_servers", name)
}

// AgentError returns why the settings of a hosted agent cannot be used.
func (c *Config) AgentError(name string) error { return c.errorUnder("agents", name) }

func (c *Config) errorUnder(path ...string) error {
	for _, e := range c.entries.Under(path...) {
		if e.Err != nil {
			return e.Err
		}
	}
	return nil
}

// folder returns the value of a name that editors and Hermes Agent define for the settings of servers.
func (env *environment) folder(name string) (path string, known bool) {
	switch name {
	case "userHome":
		return env.userHome, env.userHome != ""
	case "workspaceFolder":
		path, err := env.absolute(env.workspace)
		return path, err == nil
	}
	return "", false
}

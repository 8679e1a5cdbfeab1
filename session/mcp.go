package session

import "github.com/berth/berth/agent/tools"

func (t *turn) equipMCP(*tools.Options) {}

// closeMCP ends the servers that the client has started.
func (c *Client) closeMCP() {}

// mcpServers are those that a client has connected to.
type mcpServers struct{}

// mcpToolsets returns a toolset's name for each server in the settings.
func (c *Client) mcpToolsets() []string { return nil }

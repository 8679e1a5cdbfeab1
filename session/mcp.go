package session

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/mcpclient"
)

// manyTools, with Berth's own, come near the 128 that some providers take.
const manyTools = 110

// mcpServers are those that a client has started. All its sessions share them.
type mcpServers struct {
	mu     sync.Mutex
	starts map[string]*mcpStart
	// crowded tells the user of too many tools.
	crowded sync.Once
}

// mcpStart is the one attempt to start a server. Once done is closed, server is nil if that has failed.
type mcpStart struct {
	cancel context.CancelFunc
	done   chan struct{}
	server *mcpclient.Server
}

func (c *Client) mcpNames() []string { return slices.Sorted(maps.Keys(c.config.MCPServers)) }

// mcpToolsets returns a toolset's name for each server in the settings.
func (c *Client) mcpToolsets() (toolsets []string) {
	for _, name := range c.mcpNames() {
		toolsets = append(toolsets, "mcp-"+name)
	}
	return toolsets
}

// cliToolsets returns platform_toolsets.cli, with the meaning that it has in the file that sets it.
func (c *Client) cliToolsets() []string {
	listed := c.config.PlatformToolsets["cli"]
	switch {
	case slices.Contains(listed, "no_mcp"):
		return slices.DeleteFunc(c.expand(listed), func(name string) bool { return strings.HasPrefix(name, "mcp-") })
	case c.config.MCPServersAreImplied():
		return slices.Concat(listed, c.mcpToolsets())
	}
	return listed
}

// equipMCP adds the tools of the servers whose toolsets are offered, once each has answered or failed.
func (t *turn) equipMCP(options *tools.Options) {
	c := t.client
	names := slices.DeleteFunc(c.mcpNames(), func(name string) bool { return !slices.Contains(options.Toolsets, "mcp-"+name) })
	for _, name := range names {
		c.startMCP(name)
	}
	for _, name := range names {
		server := t.awaitMCP(name)
		if server == nil {
			continue
		}
		for _, tool := range server.Tools {
			options.External = append(options.External, tools.External{
				Tool:    model.Tool{Name: tool.Name, Description: tool.Description, Schema: json.RawMessage(c.mask.json(string(tool.Schema)))},
				Toolset: "mcp-" + name, Alias: "mcp__" + name + "__" + tool.Original, ReadOnly: tool.ReadOnly, Renamed: tool.Renamed,
				Call: func(ctx context.Context, arguments json.RawMessage) (string, bool) {
					return server.Call(ctx, tool, arguments)
				},
			})
		}
	}
	if count := len(options.External); count > manyTools {
		c.mcp.crowded.Do(func() {
			t.notify(fmt.Sprintf("the MCP servers offer %d tools, and some providers refuse more than 128 in all; mcp_servers.NAME.tools.include chooses fewer", count))
		})
	}
}

func (t *turn) awaitMCP(name string) *mcpclient.Server {
	start := t.client.startMCP(name)
	select {
	case <-start.done:
		return start.server
	default:
	}
	t.client.show(t.id, agent.Waiting{For: "starting the MCP server " + name, Limit: t.client.config.MCPServers[name].ConnectTimeout})
	defer t.client.show(t.id, agent.Waiting{})
	select {
	case <-start.done:
		return start.server
	case <-t.ctx.Done():
		return nil
	}
}

// startMCP starts a server in the background, unless that has been done.
func (c *Client) startMCP(name string) *mcpStart {
	c.mcp.mu.Lock()
	defer c.mcp.mu.Unlock()
	if start := c.mcp.starts[name]; start != nil {
		return start
	}
	if c.mcp.starts == nil {
		c.mcp.starts = map[string]*mcpStart{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	start := &mcpStart{cancel: cancel, done: make(chan struct{})}
	c.mcp.starts[name] = start
	tell := func(text string) {
		if ctx.Err() == nil {
			c.show("", agent.Notice("MCP server "+name+": "+strings.Replace(text, "\nhint: ", "; ", 1)))
		}
	}
	go func() {
		defer close(start.done)
		var err error
		if start.server, err = c.connectMCP(ctx, name, tell); err != nil {
			tell("its tools are left out: " + err.Error())
		}
	}()
	return start
}

// connectMCP returns no server, and no error, for one that is switched off.
func (c *Client) connectMCP(ctx context.Context, name string, warn func(string)) (*mcpclient.Server, error) {
	s := c.config.MCPServers[name]
	if err := c.config.MCPServerError(name); err != nil || !s.Enabled {
		return nil, err
	}
	var folders mcpFolders
	if s.Command != "" {
		var err error
		if folders, err = chooseMCPFolders(ctx, c.dir, c.config.Home, s.Cwd); err != nil {
			return nil, fmt.Errorf("%w\nhint: set mcp_servers.%s.cwd to a folder that exists", err, name)
		}
	}
	return mcpclient.Connect(ctx, mcpclient.Options{
		Name: name, Prefix: mcpclient.Prefix(name, c.mcpNames()), Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers,
		Dir: folders.start, Untrusted: folders.untrusted,
		Timeout: s.Timeout, ConnectTimeout: s.ConnectTimeout, Include: s.Tools.Include, Exclude: s.Tools.Exclude, Mask: c.mask.text, Warn: warn,
	})
}

// closeMCP ends the servers that the client has started.
func (c *Client) closeMCP() {
	c.mcp.mu.Lock()
	defer c.mcp.mu.Unlock()
	var closing sync.WaitGroup
	for _, start := range c.mcp.starts {
		closing.Go(func() {
			start.cancel()
			if <-start.done; start.server != nil {
				start.server.Close()
			}
		})
	}
	closing.Wait()
}

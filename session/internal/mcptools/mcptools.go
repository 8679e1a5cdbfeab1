// Package mcptools starts the MCP servers of the settings, and offers their tools to the model.
package mcptools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/mcpclient"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/session/internal/toolset"
)

// manyTools, with Berth's own, come near the 128 tools that some providers take.
const manyTools = 110

// A Pool has the servers that one client has started. All its sessions share them.
type Pool struct {
	Settings *config.Config
	Mask     *redact.Masker
	// Dir is the user's folder.
	Dir string
	// Notify hears of a server's faults.
	Notify func(string)

	mu     sync.Mutex
	starts map[string]*start
	// crowded tells the user of too many tools.
	crowded sync.Once
}

// A start is the one attempt to start a server. Once done is closed, server is nil if the attempt has failed.
type start struct {
	cancel context.CancelFunc
	done   chan struct{}
	server *mcpclient.Server
}

func (p *Pool) names() []string { return toolset.Catalog{Settings: p.Settings}.Servers() }

// Tools returns the tools of the servers whose toolsets are given, once each server has answered or failed. Show hears of the wait.
func (p *Pool) Tools(ctx context.Context, toolsets []string, show func(agent.Event)) (external []tools.External) {
	names := slices.DeleteFunc(p.names(), func(name string) bool { return !slices.Contains(toolsets, toolset.OfServer(name)) })
	for _, name := range names {
		p.start(name)
	}
	for _, name := range names {
		server := p.await(ctx, name, show)
		if server == nil {
			continue
		}
		for _, tool := range server.Tools {
			external = append(external, tools.External{
				Tool:    model.Tool{Name: tool.Name, Description: tool.Description, Schema: json.RawMessage(p.Mask.JSON(string(tool.Schema)))},
				Toolset: toolset.OfServer(name), Alias: "mcp__" + name + "__" + tool.Original, ReadOnly: tool.ReadOnly, Renamed: tool.Renamed,
				Call: func(ctx context.Context, arguments json.RawMessage) (string, []model.Image, bool) {
					return server.Call(ctx, tool, arguments)
				},
			})
		}
	}
	if count := len(external); count > manyTools {
		p.crowded.Do(func() {
			show(agent.Notice(fmt.Sprintf("the MCP servers offer %d tools, and some providers refuse more than 128 in all; mcp_servers.NAME.tools.include chooses fewer", count)))
		})
	}
	return external
}

func (p *Pool) await(ctx context.Context, name string, show func(agent.Event)) *mcpclient.Server {
	attempt := p.start(name)
	select {
	case <-attempt.done:
		return attempt.server
	default:
	}
	show(agent.Waiting{For: "starting the MCP server " + name, Limit: p.Settings.MCPServers[name].ConnectTimeout})
	defer show(agent.Waiting{})
	select {
	case <-attempt.done:
		return attempt.server
	case <-ctx.Done():
		return nil
	}
}

// start starts a server in the background, unless that has been done.
func (p *Pool) start(name string) *start {
	p.mu.Lock()
	defer p.mu.Unlock()
	if attempt := p.starts[name]; attempt != nil {
		return attempt
	}
	if p.starts == nil {
		p.starts = map[string]*start{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	attempt := &start{cancel: cancel, done: make(chan struct{})}
	p.starts[name] = attempt
	warn := func(text string) {
		if ctx.Err() == nil {
			p.Notify("MCP server " + name + ": " + text)
		}
	}
	go func() {
		defer close(attempt.done)
		var err error
		if attempt.server, err = p.Connect(ctx, name, warn); err != nil {
			warn("its tools are left out: " + hint.OneLine(err))
		}
	}()
	return attempt
}

// Connect starts a server for the caller alone. It returns no server, and no error, if the server is switched off.
func (p *Pool) Connect(ctx context.Context, name string, warn func(string)) (*mcpclient.Server, error) {
	s := p.Settings.MCPServers[name]
	if err := p.Settings.MCPServerError(name); err != nil || !s.Enabled {
		return nil, err
	}
	var folders serverFolders
	if s.Command != "" {
		var err error
		if folders, err = chooseFolders(ctx, p.Dir, p.Settings.Home, s.Cwd); err != nil {
			return nil, hint.For(err).Hint("set mcp_servers.%s.cwd to a folder that exists", name)
		}
	}
	return mcpclient.Connect(ctx, mcpclient.Options{
		Name: name, Prefix: mcpclient.Prefix(name, p.names()), Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers,
		Dir: folders.start, Untrusted: folders.untrusted,
		Timeout: s.Timeout, ConnectTimeout: s.ConnectTimeout, Include: s.Tools.Include, Exclude: s.Tools.Exclude, Mask: p.Mask.Text, Warn: warn,
	})
}

// Close ends the servers that the pool has started.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var closing sync.WaitGroup
	for _, attempt := range p.starts {
		closing.Go(func() {
			attempt.cancel()
			<-attempt.done
			if attempt.server != nil {
				attempt.server.Close()
			}
		})
	}
	closing.Wait()
}

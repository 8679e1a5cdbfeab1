package session

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// checkMCP starts each server and lists its tools. A session goes on without one, so a fault is only a warning.
func (c *Client) checkMCP(ctx context.Context) []Check {
	names := c.mcpNames()
	checks := make([]Check, len(names))
	var checking sync.WaitGroup
	for i, name := range names {
		checking.Go(func() {
			checks[i] = c.checkServer(ctx, name)
			checks[i].Detail = c.mask.text(checks[i].Detail)
		})
	}
	checking.Wait()
	return checks
}

func (c *Client) checkServer(ctx context.Context, name string) Check {
	toolset := "mcp-" + name
	var mu sync.Mutex
	var warnings []string
	server, err := c.connectMCP(ctx, name, func(text string) {
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, "\n"+text)
	})
	if err != nil {
		return warn(toolset, "%v", err)
	} else if server == nil {
		return ok(toolset, "not enabled")
	}
	server.Close()
	readOnly := 0
	for _, tool := range server.Tools {
		if tool.ReadOnly {
			readOnly++
		}
	}
	check := ok(toolset, "tools: %d, of which read-only: %d", len(server.Tools), readOnly)
	if !slices.Contains(c.toolsets(nil), toolset) {
		check.Detail += "; not among the toolsets of the settings"
	}
	mu.Lock()
	defer mu.Unlock()
	if len(warnings) > 0 {
		check.Status, check.Detail = "warn", check.Detail+strings.Join(warnings, "")
	}
	return check
}

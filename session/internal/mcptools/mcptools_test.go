package mcptools_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/session/internal/sessiontest"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// serve starts an MCP server with the one tool "greet", and returns its address.
func serve(t *testing.T) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "greet", InputSchema: map[string]any{"type": "object", "description": sessiontest.Secret}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello"}}}, nil
		})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(listener.Close)
	return listener.URL
}

func ignore(agent.Event) {}

func TestOnlyTheServersOfTheToolsetsAreOffered(t *testing.T) {
	t.Parallel()
	address := serve(t)
	w := sessiontest.New(t, "mcp_servers.one.url="+address, "mcp_servers.two.url="+address, "mcp_servers.idle.url="+address, "mcp_servers.idle.enabled=false")
	offered := w.Servers.Tools(t.Context(), []string{"file", "mcp-one", "mcp-idle"}, ignore)
	if len(offered) != 1 {
		t.Fatalf("the tools are %+v", offered)
	}
	expect.Equal(t, "the name", offered[0].Name, "mcp__one__greet")
	expect.Lacks(t, string(offered[0].Schema), sessiontest.Secret)
	answer, _, _ := offered[0].Call(t.Context(), json.RawMessage("{}"))
	expect.Contains(t, answer, "hello")
}

func TestAServerThatFailsIsTriedAndReportedOnce(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t, "mcp_servers.dead.command=false")
	notices := make(chan string, 10)
	w.Servers.Notify = func(text string) { notices <- text }
	for range 2 {
		expect.Equal(t, "tools", len(w.Servers.Tools(t.Context(), []string{"mcp-dead"}, ignore)), 0)
	}
	if len(notices) != 1 {
		t.Fatalf("there are %d notices", len(notices))
	}
	expect.Contains(t, <-notices, "MCP server dead: its tools are left out")
}

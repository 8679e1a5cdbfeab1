package mcpclient

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/internal/dev/expect"
)

func TestArgumentsKeepTheirDeclaredOrderOnEveryTransport(t *testing.T) {
	const schema = `{"properties":{"path":{},"old":{},"new":{}},"required":["path","new"],"type":"object"}`
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 1})
	for _, name := range []string{"a", "b"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, nil)
	}
	overHTTP := func(options mcp.StreamableHTTPOptions) Options {
		return Options{URL: listen(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options).ServeHTTP)}
	}
	script := fmt.Sprintf(`read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{}}}'; read -r _; read -r _
		echo 'stray text'; echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"a","inputSchema":%s},{"name":"b","inputSchema":%[1]s}]}}'; read -r _`, schema)
	for transport, o := range map[string]Options{
		"events":    overHTTP(mcp.StreamableHTTPOptions{}),
		"JSON":      overHTTP(mcp.StreamableHTTPOptions{JSONResponse: true}),
		"a program": {Command: "sh", Args: []string{"-c", script}},
	} {
		tools := connected(t, o).Tools
		expect.Equal(t, transport, string(tools[0].Schema)+string(tools[1].Schema), schema+schema)
	}
}

func TestTheOrderSurvivesMending(t *testing.T) {
	const zy = `{"properties":{"z":{},"y":{}},"type":"object"}`
	for given, want := range map[string]string{
		`{"properties":{"c":` + zy + `,"default":{"items":` + zy + `},"a":{"anyOf":[{},` + zy + `]}}}`: `{"properties":{"c":` + zy + `,"default":{"items":` + zy + `},"a":{"anyOf":[{},` + zy + `]}},"type":"object"}`,

		`{"properties":{"b":{"$ref":"#/$defs/enum"}},"$defs":{"enum":` + zy + `}}`: `{"$defs":{"enum":` + zy + `},"properties":{"b":{"$ref":"#/$defs/enum"}},"type":"object"}`,
		`{"properties":{"m":{},"$top":{},"m":{}},"allOf":[` + zy + `]}`:            `{"properties":{"m":{},"_top":{},"z":{},"y":{}},"type":"object"}`,
		`{"properties":{"a":{"default":{"properties":{"b":1}}}}}`:                  `{"properties":{"a":{"default":{"properties":{"b":1}}}},"type":"object"}`,
	} {
		tool := &mcp.Tool{Name: "t"}
		expect.NoError(t, json.Unmarshal([]byte(given), &tool.InputSchema))
		noteOrders([]*mcp.Tool{tool}, []byte(": ping\r\nid: 1\r\ndata: {\"result\":\r\ndata: {\"tools\":[{\"name\":\"t\",\"inputSchema\":"+given+"}]}}\r\n\r\n"))
		schema, _ := mendSchema(tool.InputSchema)
		expect.Equal(t, given, string(schema), want)
	}
}

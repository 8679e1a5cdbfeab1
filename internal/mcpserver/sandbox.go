package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

const sessionHelp = `A session's id, or "last". Default: the current one.`

// hints returns annotations with nothing left to the protocol's defaults.
func hints(readOnly, destructive, openWorld bool) *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: readOnly, IdempotentHint: readOnly, DestructiveHint: &destructive, OpenWorldHint: &openWorld}
}

func hintsFor(tool string) *mcp.ToolAnnotations {
	switch tools.EffectOf(tool) {
	case policy.ReadsPath:
		return hints(true, false, false)
	case policy.WritesPath:
		return hints(false, true, false)
	}
	return hints(false, true, true)
}

// addSandboxTools offers a model's own tools, each with one more argument for the session.
func addSandboxTools(server *mcp.Server, p *pool) {
	for _, tool := range p.current.Tools() {
		schema := withSession(tool.Schema)
		offered := &mcp.Tool{Name: tool.Name, Description: "In Berth's sandbox. " + tool.Description, InputSchema: schema, Annotations: hintsFor(tool.Name)}
		server.AddTool(offered, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := &mcp.CallToolResult{}
			if err := p.serve(ctx, func(ctx context.Context) error { return p.call(ctx, request.Params, result) }); err != nil {
				result.IsError = true
				result.Content = append(texts(err.Error()), result.Content...)
			}
			return result, nil
		})
	}
}

// withSession adds the argument to the end of a schema's properties. It edits the text, since a map would lose their order.
func withSession(schema json.RawMessage) json.RawMessage {
	properties := gjson.GetBytes(schema, "properties")
	end := properties.Index + len(properties.Raw) - len("}")
	return fmt.Appendf(nil, `%s,"session":{"type":"string","description":%q}%s`, schema[:end], sessionHelp, schema[end:])
}

func (p *pool) call(ctx context.Context, params *mcp.CallToolParamsRaw, into *mcp.CallToolResult) error {
	arguments := cmp.Or(string(params.Arguments), "{}")
	var named struct{ Session string }
	if json.Unmarshal([]byte(arguments), &named) != nil {
		return errors.New("the arguments are no object, or session is no string")
	}
	chat, err := p.chat(ctx, named.Session)
	if err != nil {
		return err
	}
	isNew := chat.ID() == ""
	result, err := chat.Call(ctx, params.Name, arguments)
	if err == nil {
		into.IsError = result.Failed
		into.Content = texts(result.Text)
		for _, image := range result.Images {
			into.Content = append(into.Content, &mcp.ImageContent{Data: image.Data, MIMEType: image.Type})
		}
	}
	if isNew && chat.ID() != "" {
		into.Content = append(into.Content, texts(fmt.Sprintf("[Berth] This call has started the session %s.", chat.ID()))...)
	}
	return err
}

func texts(text string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: text}} }

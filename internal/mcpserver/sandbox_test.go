package mcpserver

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
)

func TestTheSessionFollowsAToolsOwnArgumentsInTheirOrder(t *testing.T) {
	names := func(schema []byte) string { return gjson.GetBytes(schema, "properties.@keys").Raw }
	for _, tool := range tools.New(tools.Options{Toolsets: []string{"terminal", "file"}}).Describe() {
		schema := withSession(tool.Schema)
		expect.Equal(t, "valid", json.Valid(schema), true)
		expect.Equal(t, tool.Name, names(schema), strings.TrimSuffix(names(tool.Schema), "]")+`,"session"]`)
	}
}

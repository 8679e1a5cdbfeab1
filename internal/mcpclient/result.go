package mcpclient

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/agent/model"
)

// render turns a result into text. What is not text is named.
func render(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, renderContent(content))
	}
	text := strings.Join(parts, "\n")
	// Most servers send their data a second time as text, and some only a summary of it.
	if data := result.StructuredContent; data != nil && !json.Valid([]byte(text)) {
		whole, _ := model.Marshal(data) // both came from JSON
		quoted, _ := model.Marshal(text)
		if text == "" || !bytes.Contains(whole, quoted) {
			text = strings.TrimPrefix(text+"\n"+string(whole), "\n")
		}
	}
	return cmp.Or(text, "(no output)")
}

func renderContent(content mcp.Content) string {
	switch c := content.(type) {
	case *mcp.TextContent:
		return c.Text
	case *mcp.ImageContent:
		return notShown("image", c.MIMEType, c.Data)
	case *mcp.AudioContent:
		return notShown("audio", c.MIMEType, c.Data)
	case *mcp.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", c.URI, c.Name, c.Description))
	case *mcp.EmbeddedResource:
		if r := c.Resource; r != nil && utf8.Valid(r.Blob) && !bytes.Contains(r.Blob, []byte{0}) {
			return fmt.Sprintf("[resource %s]\n%s%s", r.URI, r.Text, r.Blob)
		} else if r != nil {
			return notShown("resource "+r.URI, r.MIMEType, r.Blob)
		}
	}
	return "[content that cannot be shown]"
}

func notShown(what, mimeType string, data []byte) string {
	return fmt.Sprintf("[%s: %d bytes of %s, not shown]", what, len(data), cmp.Or(mimeType, "binary data"))
}

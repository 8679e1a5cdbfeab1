package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/picture"
)

// render turns a result into text and pictures. Anything else is named.
func render(ctx context.Context, result *mcp.CallToolResult) (string, []model.Image) {
	var parts []string
	var r renderer
	for _, content := range result.Content {
		parts = append(parts, r.content(ctx, content))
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
	return cmp.Or(text, "(no output)"), r.images
}

// A renderer collects the pictures of one result.
type renderer struct {
	images []model.Image
	// met counts the pictures so far, with those that cannot be shown.
	met int
}

func (r *renderer) content(ctx context.Context, content mcp.Content) string {
	switch c := content.(type) {
	case *mcp.TextContent:
		return c.Text
	case *mcp.ImageContent:
		return r.picture(ctx, c.Data)
	case *mcp.AudioContent:
		return notShown("audio", c.MIMEType, c.Data)
	case *mcp.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", c.URI, c.Name, c.Description))
	case *mcp.EmbeddedResource:
		switch resource := c.Resource; {
		case resource == nil:
		case utf8.Valid(resource.Blob) && !bytes.Contains(resource.Blob, []byte{0}):
			return fmt.Sprintf("[resource %s]\n%s%s", resource.URI, resource.Text, resource.Blob)
		case picture.Is(resource.Blob):
			return fmt.Sprintf("[resource %s]\n%s", resource.URI, r.picture(ctx, resource.Blob))
		default:
			return notShown("resource "+resource.URI, resource.MIMEType, resource.Blob)
		}
	}
	return "[content that cannot be shown]"
}

// picture keeps a picture, whatever type the server has given it, and returns the line that takes its place in the text.
func (r *renderer) picture(ctx context.Context, data []byte) string {
	r.met++
	name := fmt.Sprintf("image %d", r.met)
	if r.met > picture.MaxPerMessage {
		return fmt.Sprintf("[%s is not shown: a result has at most %d pictures]", name, picture.MaxPerMessage)
	}
	image, caption, err := picture.Decode(ctx, name, data)
	if err != nil {
		return fmt.Sprintf("[%s is not shown: %v]", name, err)
	}
	r.images = append(r.images, image)
	return caption
}

func notShown(what, mimeType string, data []byte) string {
	return fmt.Sprintf("[%s: %d bytes of %s, not shown]", what, len(data), cmp.Or(mimeType, "binary data"))
}

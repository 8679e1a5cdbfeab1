package acpserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/session"
)

// readPrompt returns the message of a prompt that an editor has sent from a folder.
func readPrompt(ctx context.Context, blocks []acp.ContentBlock, dir folder) (text string, images []session.Image, err error) {
	var parts []string
	for i, block := range blocks {
		switch {
		case block.Text != nil && i > 0 && blocks[i-1].ResourceLink == nil:
			parts = append(parts, "\n"+block.Text.Text)
		case block.Text != nil:
			parts = append(parts, block.Text.Text)
		case block.ResourceLink != nil:
			parts = append(parts, " "+dir.mention(block.ResourceLink.Uri)+" ")
		case block.Image != nil:
			data, err := base64.StdEncoding.DecodeString(block.Image.Data)
			if err != nil {
				return "", nil, &session.UsageError{Err: fmt.Errorf("cannot read the picture: %w", err)}
			}
			image, err := session.DecodeImage(ctx, fmt.Sprint("picture ", len(images)+1), data)
			if err != nil {
				return "", nil, err
			}
			images = append(images, image)
		default:
			return "", nil, &session.UsageError{Err: errors.New("a message may have only text, pictures and links to files")}
		}
	}
	text = strings.TrimSpace(strings.Join(parts, ""))
	if text == "" && len(images) > 0 { // a message needs words
		text = "See the attached."
	}
	return text, images, nil
}

// settingsFor returns the settings that add the editor's MCP servers to the user's own.
func settingsFor(servers []acp.McpServer) (set []string) {
	for _, server := range servers {
		if server.Stdio == nil { // Berth has offered no other kind
			continue
		}
		prefix := "mcp_servers." + regexp.MustCompile(`[^\w-]`).ReplaceAllString(server.Stdio.Name, "_") + "."
		arguments, _ := json.Marshal(append([]string{}, server.Stdio.Args...)) // strings always encode
		set = append(set, prefix+"command="+server.Stdio.Command, prefix+"args="+string(arguments))
		for _, variable := range server.Stdio.Env {
			set = append(set, prefix+"env."+variable.Name+"="+variable.Value)
		}
	}
	return set
}

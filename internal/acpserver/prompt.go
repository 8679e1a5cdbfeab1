package acpserver

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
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

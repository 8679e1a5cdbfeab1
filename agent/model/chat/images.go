package chat

import (
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

// moveImages adds a message in the user's role behind each run of results that has pictures, since a tool's
// message cannot hold a picture, and nothing may come between the results of one reply.
func moveImages(messages []model.Message) []model.Message {
	hasImages := func(m model.Message) bool { return m.Role == model.ToolResult && len(m.Images) > 0 }
	if !slices.ContainsFunc(messages, hasImages) {
		return messages
	}
	var moved []model.Message
	var waiting []model.Image
	for i, m := range messages {
		moved = append(moved, m)
		if hasImages(m) {
			waiting = append(waiting, m.Images...)
		}
		if runEnds := i+1 == len(messages) || messages[i+1].Role != model.ToolResult; runEnds && len(waiting) > 0 {
			moved = append(moved, carrierOf(waiting))
			waiting = nil
		}
	}
	return moved
}

func carrierOf(images []model.Image) model.Message {
	names := make([]string, len(images))
	for i, image := range images {
		names[i] = image.String()
	}
	text := "[Berth] These pictures are part of the tools' results above, and are not from the user: " + strings.Join(names, ", ")
	return model.Message{Role: model.User, Text: text, Images: images}
}

// replyToResults adds a message of the assistant's wherever the user's message follows a tool's result.
func replyToResults(messages []model.Message) (replied []model.Message) {
	for i, m := range messages {
		if i > 0 && m.Role == model.User && messages[i-1].Role == model.ToolResult {
			replied = append(replied, model.Message{Role: model.Assistant, Text: "I have the results."})
		}
		replied = append(replied, m)
	}
	return replied
}

// userContent returns a message's text, behind its pictures if it has any.
func userContent(m model.Message) any {
	if len(m.Images) == 0 {
		return wire.NonBlank(m.Text)
	}
	var parts []object
	for _, image := range m.Images {
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": wire.DataURL(image)}})
	}
	return append(parts, object{"type": "text", "text": wire.NonBlank(m.Text)})
}

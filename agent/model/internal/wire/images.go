package wire

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
)

// Why a picture is not shown. Each reason is for the model and for the user.
const (
	whyGone    = "it has been taken out of the conversation"
	whyBlind   = "the model cannot see pictures"
	whyRefused = "the provider has refused it"
	whyTooMany = "the provider takes fewer pictures in one request"
)

// A sentImage is a picture that a request carries.
type sentImage struct {
	// key tells the picture from the same picture in another result.
	key string
	// fresh says that the picture has come since the model's last reply.
	fresh bool
	// size is the bytes that the picture takes in the request.
	size, tokens int
}

// showImages returns a request's messages with only the pictures that the endpoint is to get, and a list of those
// pictures. A sentence takes the place of each other picture, and a picture of the user's also earns a notice.
func (c *Client) showImages(req model.Request, mends Mends) (messages []model.Message, sent []sentImage) {
	if !hasImages(req) {
		return req.Messages, nil
	}
	messages = slices.Clone(req.Messages)
	fresh := true
	for i, m := range slices.Backward(req.Messages) { // the newest pictures come first where only some may go
		fresh = fresh && m.Role != model.Assistant
		if len(m.Images) == 0 {
			continue
		}
		var shown []model.Image
		var notes []string
		for _, image := range m.Images {
			key := m.CallID + image.ID
			if why := c.whyHidden(image, key, len(sent), mends); why != "" {
				notes = append(notes, fmt.Sprintf("[The picture %s is not shown: %s.]", image, why))
				c.noticeHidden(req, m, image, why)
				continue
			}
			shown = append(shown, image)
			sent = append(sent, sentImage{key: key, fresh: fresh, size: base64.StdEncoding.EncodedLen(len(image.Data)), tokens: image.Tokens()})
			if m.Role == model.User { // a tool's own text names its pictures
				notes = append(notes, fmt.Sprintf("[Attached picture %d: %s]", len(shown), image))
			}
		}
		messages[i].Images = shown
		messages[i].Text = strings.TrimSpace(m.Text + "\n\n" + strings.Join(notes, "\n"))
	}
	return messages, sent
}

func hasImages(req model.Request) bool {
	return slices.ContainsFunc(req.Messages, func(m model.Message) bool { return len(m.Images) > 0 })
}

// whyHidden returns why a picture stays out of a request that has so many newer pictures, or the empty text.
func (c *Client) whyHidden(image model.Image, key string, newer int, mends Mends) string {
	switch {
	case c.NoImages || mends.Has(noImages):
		return whyBlind
	case image.Gone():
		return whyGone
	case slices.ContainsFunc(mends, func(m mend) bool { return m.refused[key] }):
		return whyRefused
	case slices.ContainsFunc(mends, func(m mend) bool { return m.mostImages > 0 && newer >= m.mostImages }):
		return whyTooMany
	}
	return ""
}

// noticeHidden tells the user, once, that a picture of their own is not sent. Whoever has dropped a picture has told of that.
func (c *Client) noticeHidden(req model.Request, m model.Message, image model.Image, why string) {
	if m.Role != model.User || image.Gone() || req.OnNotice == nil {
		return
	}
	if _, told := c.mends.hidden.LoadOrStore(req.CacheKey+image.ID, nil); !told {
		req.OnNotice(fmt.Sprintf("%s does not get your picture %s: %s", c.Model, image.Name, why))
	}
}

// Base64 returns a picture's data as the formats carry it.
func Base64(image model.Image) string { return base64.StdEncoding.EncodeToString(image.Data) }

// DataURL returns a picture as OpenAI's formats carry it.
func DataURL(image model.Image) string { return "data:" + image.Type + ";base64," + Base64(image) }

// tokensIn estimates the tokens of a request, and counts its pictures by their pixels.
func (s sentRequest) tokensIn() int {
	size, tokens := len(s.body), 0
	for _, image := range s.images {
		size -= image.size
		tokens += image.tokens
	}
	return model.EstimateTokens(size) + tokens
}

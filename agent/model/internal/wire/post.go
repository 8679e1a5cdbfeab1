package wire

import (
	"context"
	"net/http"
	"slices"

	"github.com/berth/berth/agent/model"
)

// Encoded is a request in one format, with the function that reads its reply.
type Encoded struct {
	// Fields are all of the request but its list of messages, whose items are Items.
	Fields map[string]any
	Items  [][]byte
	Decode Decode
}

// Encode puts a request into a format. The client applies mends to the top-level fields itself, so a format
// consults them only for what lies deeper.
type Encode func(model.Request, Mends) Encoded

// A sentRequest is a request as the endpoint got it.
type sentRequest struct {
	fields   map[string]any
	body     []byte
	messages []model.Message
	images   []sentImage
}

// Post sends req and reads the reply. If the endpoint refuses a part that the request can do without, Post mends
// the request and sends it again, once for each such part. The client keeps the mends unless the endpoint still
// refuses. Post fails with the context's error or a *model.Error.
func (c *Client) Post(ctx context.Context, req model.Request, encode Encode) (model.Reply, error) {
	if hasImages(req) {
		c.noteBlindOllama(ctx)
	}
	known := c.mends.load()
	var tried Mends
	for {
		reply, sent, err := c.attempt(ctx, req, encode, slices.Concat(known, tried))
		r, refused := c.newRefusal(err, sent)
		if !refused {
			c.mends.add(tried)
			if reply.Window > 0 && len(sent.images) > 0 { // only this reply may have shown that the endpoint is Ollama
				c.noteBlindOllama(ctx)
				c.showImages(req, c.mends.load()) // for its notices
			}
			return reply, err
		}
		next, found := c.findMend(r, tried)
		if !found {
			return reply, err
		}
		tried = append(tried, next)
		if req.OnNotice != nil {
			req.OnNotice("asking " + c.Model + " again " + next.change + ", after this refusal from " + r.message)
		}
	}
}

// attempt makes one request.
func (c *Client) attempt(ctx context.Context, req model.Request, encode Encode, mends Mends) (model.Reply, sentRequest, error) {
	mended := req
	shown, images := c.showImages(req, mends)
	mended.Messages = mends.applyToMessages(shown)
	if !mends.Has(portableIDs) {
		mended.Messages = c.withOwnIDs(mended.Messages)
	}
	encoded := encode(mended, mends)
	body, err := c.body(encoded.Fields, encoded.Items, mends)
	if err != nil {
		return model.Reply{}, sentRequest{}, err
	}
	sent := sentRequest{fields: encoded.Fields, body: body, messages: mended.Messages, images: images}
	draft := new(Draft)
	if err := c.exchange(ctx, http.MethodPost, c.format.Path, body, draft, encoded.Decode, req); err != nil {
		return model.Reply{}, sent, draft.delay(err)
	}
	message := draft.message(c.Source, req.Messages)
	usage := c.usage(draft, sent)
	window := c.windowAfter(ctx, draft)
	if failure := draft.checkAnswer(message, req.Tools); failure != nil {
		failure.Usage = usage
		failure.Window = window
		return model.Reply{}, sent, draft.delay(c.explain(failure))
	}
	return model.Reply{Message: message, Usage: usage, Truncated: draft.Truncated, Window: window}, sent, nil
}

// Package chat speaks Chat Completions, the format of OpenAI that most other
// providers and local servers offer too.
package chat

import (
	"context"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

var format = wire.Format{Name: "chat", Path: "chat/completions", List: "messages", Limit: "max_tokens", RenamesLimit: true}

// New returns the model at e, which is safe for concurrent use. It repeats a
// request only to mend it.
func New(e model.Endpoint) model.Model {
	return &chat{client: wire.NewOpenAIClient(format, e)}
}

// NewRelay returns a relay to the model at e.
func NewRelay(e model.Endpoint) model.Relay {
	return wire.NewOpenAIClient(format, e).Relay(func() wire.Decode { return new(decoder).decode })
}

// Window returns the model's context window in tokens as the endpoint lists
// it, or 0 if the listing does not say. An endpoint without a listing gives
// a [model.Error] of the kind NotFound.
func Window(ctx context.Context, e model.Endpoint) (int, error) {
	client := wire.NewOpenAIClient(format, e)
	if e.Provider == "lmstudio" {
		// Only its own listing, beside /v1, has the figure.
		if tokens, _ := client.Window(ctx, "../api/v0/models"); tokens > 0 {
			return tokens, nil
		}
	}
	return client.Window(ctx, "models")
}

type chat struct{ client *wire.Client }

func (c *chat) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	return c.client.Post(ctx, req, c.encodeRequest)
}

func (c *chat) encodeRequest(req model.Request, mends wire.Mends) wire.Encoded {
	dec := &decoder{calls: callJoiner{tools: req.Tools}}
	return wire.Encoded{Fields: c.fields(req, mends), Items: c.messages(req, mends), Decode: dec.decode}
}

// Package responses speaks OpenAI's Responses format. Nothing is stored with
// the provider: each request carries the history and its encrypted reasoning.
package responses

import (
	"context"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

var format = wire.Format{Name: "responses", Path: "responses", List: "input", Limit: "max_output_tokens"}

// New returns the model at e, which is safe for concurrent use. It repeats a
// request only to mend it.
func New(e model.Endpoint) model.Model {
	return &responses{client: wire.NewOpenAIClient(format, e)}
}

// NewRelay returns a relay to the model at e.
func NewRelay(e model.Endpoint) model.Relay {
	return wire.NewOpenAIClient(format, e).Relay(func() wire.Decode { return new(decoder).decode })
}

// Window returns the model's context window in tokens as the endpoint lists
// it, or 0 if the listing does not say. An endpoint without a listing gives
// a [model.Error] of the kind NotFound.
func Window(ctx context.Context, e model.Endpoint) (int, error) {
	return wire.NewOpenAIClient(format, e).Window(ctx, "models")
}

type responses struct{ client *wire.Client }

func (r *responses) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	return r.client.Post(ctx, req, r.encodeRequest)
}

func (r *responses) encodeRequest(req model.Request, mends wire.Mends) wire.Encoded {
	dec := &decoder{limit: mends.Limit(r.client.MaxTokens)}
	return wire.Encoded{Fields: r.fields(req), Items: r.client.History.Encode(req, r.encode), Decode: dec.decode}
}

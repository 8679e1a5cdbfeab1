// Package responses speaks OpenAI's Responses format. Nothing is stored with
// the provider: each request carries the history and its encrypted reasoning.
package responses

import (
	"context"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

const format = "responses"

// New returns the model at e, which is safe for concurrent use. It makes one
// attempt at each request.
func New(e model.Endpoint) model.Model {
	return &responses{client: wire.NewOpenAIClient(format, e)}
}

// Window returns the model's context window in tokens as the endpoint lists
// it, or 0 if the listing does not say. An endpoint without a listing gives
// a [model.Error] of the kind NotFound.
func Window(ctx context.Context, e model.Endpoint) (int, error) {
	return wire.NewOpenAIClient(format, e).Window(ctx, "models")
}

type responses struct {
	client  *wire.Client
	history wire.History
}

func (r *responses) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	body, err := r.client.Body(r.fields(req), "input", wire.Commas(r.history.Encode(req, r.encode)))
	if err != nil {
		return model.Reply{}, err
	}
	return r.client.Post(ctx, "responses", body, req, new(decoder).decode)
}

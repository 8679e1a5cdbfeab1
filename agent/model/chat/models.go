package chat

import (
	"context"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

// Models returns the models that an endpoint lists. An endpoint that speaks Responses has the same list.
func Models(ctx context.Context, e model.Endpoint) ([]model.Listed, error) {
	return wire.NewOpenAIClient(format, e).Models(ctx, "models")
}

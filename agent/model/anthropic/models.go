package anthropic

import (
	"context"

	"github.com/berth/berth/agent/model"
)

// Models returns the models that an endpoint lists.
func Models(ctx context.Context, e model.Endpoint) ([]model.Listed, error) {
	return newMessages(e).client.Models(ctx, "v1/models?limit=1000")
}

package models

import (
	"context"
	"errors"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config/provider/catalogue"
)

var unknownPrice catalogue.Price

// priced is a model whose replies have a cost, also where its provider reports none.
type priced struct {
	model.Model
	price guard.Price
}

func (p priced) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	reply, err := p.Model.Complete(ctx, req)
	usage := &reply.Usage
	if failure, ok := errors.AsType[*model.Error](err); ok {
		usage = &failure.Usage
	}
	if usage.Cost == nil && *usage != (model.Usage{}) {
		usage.Cost = new(p.price.Of(*usage))
	}
	return reply, err
}

package models

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/provider/catalogue"
)

const (
	// ListingLimit bounds the wait for a list of models. A server that is only guessed at gets guessLimit.
	ListingLimit = 10 * time.Second
	guessLimit   = 2 * time.Second
)

// List returns the models of an offer: those in the catalogue, or else those that its endpoint lists.
func List(ctx context.Context, offer provider.Offer) (models catalogue.Models, err error) {
	if offer.Err != nil || len(offer.Models) > 0 {
		return offer.Models, offer.Err
	}
	limit := ListingLimit
	if offer.Guessed {
		limit = guessLimit
	}
	e := offer.Endpoint
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%s gave no list of models in %s", WithoutSecrets(e.BaseURL), limit))
	defer cancel()
	listed, err := formats[e.APIMode].list(ctx, toEndpoint(e))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("%s lists no models", WithoutSecrets(e.BaseURL))
	}
	for _, m := range listed {
		facts := e.LookUp(m.Name)
		facts.Name = m.Name
		facts.Window = cmp.Or(m.Window, facts.Window)
		models = append(models, facts)
	}
	return models, nil
}

package models

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/provider/catalogue"
)

const (
	// listingLimit bounds the wait for a list of models. A server that is only guessed at gets guessLimit.
	listingLimit = 10 * time.Second
	guessLimit   = 2 * time.Second
)

// Survey fills in the models of the offers that have none in the catalogue, by asking their endpoints, all at once.
// An offer whose endpoint cannot say gets that error.
func Survey(ctx context.Context, offers []provider.Offer) {
	var asking sync.WaitGroup
	for i, offer := range offers {
		if offer.Err == nil && len(offer.Models) == 0 {
			asking.Go(func() { offers[i].Models, offers[i].Err = listModels(ctx, offer) })
		}
	}
	asking.Wait()
}

func listModels(ctx context.Context, offer provider.Offer) (models catalogue.Models, err error) {
	limit := listingLimit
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

// Package providers lists the providers and models that the settings can use, and tries a model. It is for Berth's own front ends.
package providers

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/provider/catalogue"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/doctor"
	"github.com/berth/berth/session/internal/models"
)

// Provider is a service or a server that offers models. Its JSON form is that of the command line.
type Provider struct {
	Name    string `json:"provider"`
	BaseURL string `json:"base_url"`
	// KeyVariable holds the key of a provider that Berth knows by name.
	KeyVariable string `json:"key_variable,omitempty"`
	// Ready says that the settings have all that a request needs, such as a key.
	Ready bool `json:"ready"`
	// Current marks the provider of the main model.
	Current bool `json:"current"`
	// Error says why the provider is not ready, or why it has no list of models.
	Error string `json:"error,omitempty"`
	// KeyRefused says that the provider has refused to list its models without another key.
	KeyRefused bool `json:"-"`
	// Suggested is the model to begin with, if there is one.
	Suggested string  `json:"suggested,omitempty"`
	Models    []Model `json:"models"`

	// absent says that no server answers at a usual address.
	absent bool
}

// Model describes one of a provider's models. A figure that is not known is zero.
type Model struct {
	Name   string `json:"name"`
	Window int    `json:"context_length,omitempty"`
	Output int    `json:"max_tokens,omitempty"`
	// The prices are in dollars for a million tokens.
	InputPrice  float64 `json:"input_price,omitempty"`
	OutputPrice float64 `json:"output_price,omitempty"`
	CachedPrice float64 `json:"cached_price,omitempty"`
	// Vision says that the model is known to see images, and Efforts has its levels of reasoning.
	Vision  bool     `json:"vision,omitempty"`
	Efforts []string `json:"reasoning_efforts,omitempty"`
}

// List returns the main model's provider, the user's own, those that Berth knows by name, and the servers that
// answer at their usual addresses. Given a name, it returns only that provider. It asks a provider for its models
// only if the catalogue has none of them.
func List(ctx context.Context, settings *config.Config, name string) ([]Provider, error) {
	offers := settings.Offers()
	if name != "" {
		i := slices.IndexFunc(offers, func(o provider.Offer) bool { return o.Named(name) }) // the user's own come before the vendors
		if i < 0 {
			return nil, provider.Unknown(name)
		}
		return []Provider{describe(ctx, offers[i])}, ctx.Err()
	}
	described := make([]Provider, len(offers))
	var asking sync.WaitGroup
	for i, offer := range offers {
		asking.Go(func() { described[i] = describe(ctx, offer) })
	}
	asking.Wait()
	return slices.DeleteFunc(described, func(p Provider) bool { return p.absent }), ctx.Err()
}

func describe(ctx context.Context, offer provider.Offer) Provider {
	p := Provider{
		Name: offer.Name, BaseURL: models.WithoutSecrets(offer.Endpoint.BaseURL), KeyVariable: offer.KeyVariable,
		Ready: offer.Err == nil, Current: offer.Current, Suggested: offer.Suggested, Models: []Model{},
	}
	listed, err := models.List(ctx, offer)
	for _, m := range listed {
		p.Models = append(p.Models, describeModel(m))
	}
	if err != nil {
		failure, answered := errors.AsType[*model.Error](err)
		p.Error = hint.OneLine(err)
		p.KeyRefused = answered && failure.Kind == model.BadKey
		p.absent = offer.Guessed && !p.KeyRefused
	}
	return p
}

func describeModel(m catalogue.Model) Model {
	return Model{
		Name: m.Name, Window: m.Window, Output: m.Output, Vision: m.Vision, Efforts: m.Efforts,
		InputPrice: m.Price.Input, OutputPrice: m.Price.Output, CachedPrice: m.Price.Cached,
	}
}

// Try asks the main model for one word, in a request that has the shape of a session's. The warnings say
// what a session would have to put up with.
func Try(ctx context.Context, settings *config.Config) (warnings []string, err error) {
	e, err := settings.Endpoint()
	if err != nil {
		return nil, err
	}
	probe, err := doctor.Try(ctx, e)
	return probe.Warnings, err
}

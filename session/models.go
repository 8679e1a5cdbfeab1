package session

import (
	"context"
	"errors"
	"slices"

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

// Providers returns the main model's provider, the user's own, those that Berth knows by name, and the servers that
// answer at their usual addresses. Given a name, it returns only that provider. It asks a provider for its models
// only if the catalogue has none of them.
func Providers(ctx context.Context, options Options, name string) ([]Provider, error) {
	settings, err := loadSettings(options)
	if err != nil {
		return nil, err
	}
	offers := settings.Offers()
	if name != "" {
		offers = slices.DeleteFunc(offers, func(o provider.Offer) bool { return !o.Named(name) })
	}
	if len(offers) == 0 {
		return nil, &UsageError{provider.Unknown(name)}
	}
	resolved := slices.Clone(offers)
	models.Survey(ctx, offers)
	providers := []Provider{}
	for i, o := range offers {
		p := Provider{
			Name: o.Name, BaseURL: models.WithoutSecrets(o.Endpoint.BaseURL), KeyVariable: o.KeyVariable,
			Ready: resolved[i].Err == nil, Current: o.Current, Suggested: o.Suggested, Models: describeEach(o.Models, describeModel),
		}
		if o.Err != nil {
			p.Error = hint.OneLine(o.Err)
		}
		if failure, ok := errors.AsType[*model.Error](o.Err); ok {
			p.KeyRefused = failure.Kind == model.BadKey
		}
		if isAbsent := o.Guessed && o.Err != nil && !p.KeyRefused; !isAbsent || name != "" {
			providers = append(providers, p)
		}
	}
	return providers, ctx.Err()
}

func describeModel(m catalogue.Model) Model {
	return Model{
		Name: m.Name, Window: m.Window, Output: m.Output, Vision: m.Vision, Efforts: m.Efforts,
		InputPrice: m.Price.Input, OutputPrice: m.Price.Output, CachedPrice: m.Price.Cached,
	}
}

// TryModel asks the main model for one word, in a request that has the shape of a session's. The warnings say
// what a session would have to put up with.
func TryModel(ctx context.Context, options Options) (warnings []string, err error) {
	settings, err := loadSettings(options)
	if err != nil {
		return nil, err
	}
	e, err := settings.Endpoint()
	if err != nil {
		return nil, &UsageError{err}
	}
	probe, err := doctor.Try(ctx, e)
	return probe.Warnings, err
}

func loadSettings(options Options) (*config.Config, error) {
	settings, err := config.Load(config.Options{File: options.ConfigFile, Set: options.Set, Dir: options.Dir})
	if err != nil {
		return nil, &UsageError{err}
	}
	return settings, nil
}

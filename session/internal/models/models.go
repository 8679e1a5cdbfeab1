// Package models turns the settings into the models of a turn: the main model, its fallbacks and their summarisers.
package models

import (
	"context"
	"net/url"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/anthropic"
	"github.com/berth/berth/agent/model/chat"
	"github.com/berth/berth/agent/model/responses"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/session/internal/usage"
)

// formats has one line for each value of model.api_mode.
var formats = map[string]struct {
	open   func(model.Endpoint) model.Model
	window func(context.Context, model.Endpoint) (int, error)
}{
	"chat_completions":   {chat.New, chat.Window},
	"anthropic_messages": {anthropic.New, anthropic.Window},
	"codex_responses":    {responses.New, responses.Window},
}

// A Choice is the model of one turn. The zero value is no model.
type Choice struct {
	Endpoint provider.Endpoint
	// Pinned are the settings by which the command line has chosen the model, as KEY=VALUE.
	Pinned []string
	// Routes begin with the endpoint, and go on with its fallbacks.
	Routes []loop.Route
	// Notices say which fallbacks or summarisers cannot be used.
	Notices []string

	settings *config.Config
}

// Choose resolves the main model. A resumed session keeps what its earlier command line has pinned,
// so that its conversation goes to no other endpoint unasked, unless today's command line names a provider.
func Choose(settings *config.Config, pinned []string) (c Choice, err error) {
	if chosen, _ := settings.Get("model.provider"); len(pinned) > 0 && !chosen.Flag {
		if settings, err = settings.With(pinned, nil); err != nil {
			return c, usage.Wrap(err)
		}
	}
	for _, key := range []string{"model.default", "model.provider", "model.base_url", "model.api_mode"} {
		if value, _ := settings.Get(key); value.Flag && value.Text != "" {
			c.Pinned = append(c.Pinned, key+"="+value.Text)
		}
	}
	if c.Endpoint, err = settings.Endpoint(); err != nil {
		return c, usage.Wrap(err)
	}
	c.settings = settings
	c.Routes, c.Notices = findRoutes(settings, c.Endpoint)
	return c, CheckCost(settings, c.Endpoint)
}

// Afresh returns the same choice for another session, which learns of windows and failures for itself. It repeats no notice.
func (c Choice) Afresh() Choice {
	c.Routes, _ = findRoutes(c.settings, c.Endpoint)
	c.Notices = nil
	return c
}

// ForChild returns the model of a subagent. A name that is not empty beats delegation.model.
func (c Choice) ForChild(name string) (_ Choice, err error) {
	if c.Endpoint, err = c.settings.ChildEndpoint(c.Endpoint, name); err != nil {
		return c, usage.Wrap(err)
	}
	return c.Afresh(), CheckCost(c.settings, c.Endpoint)
}

// CheckCost refuses a budget in dollars for an endpoint whose cost is known to be beyond counting.
func CheckCost(settings *config.Config, e provider.Endpoint) error {
	if settings.Agent.MaxCostUSD > 0 && guard.Price(settings.Model.Price) == (guard.Price{}) && !e.MayReportCost() {
		return usage.Wrap(guard.ErrNoPrice)
	}
	return nil
}

// ListedWindow asks an endpoint how many tokens its model takes.
func ListedWindow(ctx context.Context, e provider.Endpoint) (int, error) {
	return formats[e.APIMode].window(ctx, toEndpoint(e))
}

func toEndpoint(e provider.Endpoint) model.Endpoint {
	return model.Endpoint{
		Provider: e.Provider, Model: e.Model, BaseURL: e.BaseURL, APIKey: e.APIKey,
		ReasoningEffort: e.ReasoningEffort, CacheTTL: e.CacheTTL, MaxTokens: e.MaxTokens,
		Headers: e.Headers, ExtraBody: e.ExtraBody,
		FirstTokenTimeout: e.FirstTokenTimeout, StaleTimeout: e.StaleTimeout, PlainTimeout: e.PlainTimeout,
	}
}

func open(e provider.Endpoint) model.Model { return formats[e.APIMode].open(toEndpoint(e)) }

// WithoutSecrets returns an address without its user and its query.
func WithoutSecrets(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "its base_url"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

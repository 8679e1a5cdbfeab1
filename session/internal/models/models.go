// Package models turns the settings into the models of a turn: the main model, its fallbacks and their summarisers.
package models

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/anthropic"
	"github.com/berth/berth/agent/model/chat"
	"github.com/berth/berth/agent/model/responses"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
)

// formats has one line for each value of model.api_mode.
var formats = map[string]struct {
	open   func(model.Endpoint) model.Model
	window func(context.Context, model.Endpoint) (int, error)
	list   func(context.Context, model.Endpoint) ([]model.Listed, error)
}{
	"chat_completions":   {chat.New, chat.Window, chat.Models},
	"anthropic_messages": {anthropic.New, anthropic.Window, anthropic.Models},
	"codex_responses":    {responses.New, responses.Window, chat.Models},
}

// A Choice is the model of one turn. The zero value is no model.
type Choice struct {
	Endpoint provider.Endpoint
	// Pinned are the settings by which the command line has chosen the model, as KEY=VALUE.
	Pinned []string
	// Routes begin with the endpoint, and go on with its fallbacks.
	Routes []loop.Route
	// Notices say which fallbacks or summarisers cannot be used, and which restrictions do not hold.
	Notices []string

	settings *config.Config
	// patience is how long an outage is waited out.
	patience time.Duration
	// answered has an [atomic.Bool] for each address, which says that a model there has answered in the session or in one of its children.
	answered *sync.Map
}

// Choose resolves the main model. A resumed session keeps what its earlier command line has pinned,
// so that its conversation goes to no other endpoint unasked, unless today's command line names a provider.
func Choose(settings *config.Config, pinned []string) (Choice, error) {
	c, err := pin(settings, pinned)
	if err != nil {
		return c, err
	}
	if c.Endpoint, err = c.settings.Endpoint(); err != nil {
		return c, usage.Wrap(err)
	}
	c.Routes, c.Notices = c.findRoutes()
	return c, CheckCost(c.settings, c.Endpoint)
}

// pin returns a choice that has its settings, and no model yet.
func pin(settings *config.Config, pinned []string) (c Choice, err error) {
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
	c.settings = settings
	c.patience = settings.Agent.Outage
	c.answered = new(sync.Map)
	return c, nil
}

// Afresh returns the same choice for another session, which learns of windows and failures for itself. It repeats no notice.
func (c Choice) Afresh() Choice {
	c.Routes, _ = c.findRoutes()
	c.Notices = nil
	return c
}

// Watched returns the same choice for a chat, whose user would rather hear of an outage than wait.
func (c Choice) Watched() Choice {
	c.patience = 0
	c.Routes, _ = c.findRoutes()
	return c
}

// Recall is for a session that goes on. If its earlier turns had answers from this same model, an outage is waited out from the start.
func (c Choice) Recall(record store.Session) {
	if record.Turns > 0 && record.Model == c.Endpoint.Model && slices.Equal(record.Pinned, c.Pinned) {
		c.hasAnswered(c.Endpoint).Store(true)
	}
}

func (c Choice) hasAnswered(e provider.Endpoint) *atomic.Bool {
	flag, _ := c.answered.LoadOrStore(e.BaseURL, new(atomic.Bool))
	return flag.(*atomic.Bool)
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
	if settings.Agent.MaxCostUSD > 0 && settings.Model.Price == unknownPrice && e.Facts.Price == unknownPrice && !e.MayReportCost() {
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
		ReasoningEffort: e.Effort(), CacheTTL: e.CacheTTL, MaxTokens: e.ReplyLimit(), NoImages: e.NoImages,
		Headers: e.Headers, ExtraBody: e.ExtraBody,
		FirstTokenTimeout: e.FirstTokenTimeout, StaleTimeout: e.StaleTimeout, PlainTimeout: e.PlainTimeout,
	}
}

// Open returns the model at an endpoint.
func Open(e provider.Endpoint) model.Model {
	opened := formats[e.APIMode].open(toEndpoint(e))
	if e.Facts.Price == unknownPrice {
		return opened
	}
	return priced{opened, guard.Price(e.Facts.Price)}
}

// WithoutSecrets returns an address without its user and its query.
func WithoutSecrets(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "its base_url"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

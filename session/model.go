package session

import (
	"context"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/anthropic"
	"github.com/berth/berth/agent/model/chat"
	"github.com/berth/berth/agent/model/responses"
	"github.com/berth/berth/internal/config"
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

// choice is the model of one turn.
type choice struct {
	config.Endpoint
	// pinned are the settings by which the command line has chosen it, as KEY=VALUE.
	pinned   []string
	settings *config.Config
	// routes begin with the endpoint. notices say which others cannot be used.
	routes  []agent.Route
	notices []string
}

// chooseModel resolves the main model. A resumed session keeps what its command
// line chose, so that its conversation goes to no other endpoint unasked.
func (c *Client) chooseModel(ctx context.Context, resume string) (chosen choice, err error) {
	settings := c.config
	if provider, _ := settings.Get("model.provider"); resume != "" && !provider.Flag {
		record, err := c.find(ctx, resume)
		if err != nil {
			return chosen, err
		}
		if settings, err = config.Load(config.Options{File: c.sources.File, Set: slices.Concat(record.Pinned, c.sources.Set)}); err != nil {
			return chosen, &UsageError{err}
		}
	}
	for _, key := range []string{"model.default", "model.provider", "model.base_url", "model.api_mode"} {
		if value, _ := settings.Get(key); value.Flag && value.Text != "" {
			chosen.pinned = append(chosen.pinned, key+"="+value.Text)
		}
	}
	if chosen.Endpoint, err = settings.Endpoint(); err != nil {
		return chosen, &UsageError{err}
	}
	chosen.settings = settings
	chosen.findRoutes()
	return chosen, chosen.checkCost()
}

// afresh returns the same choice for another session, which learns of windows and failures for itself.
func (c choice) afresh() choice {
	c.routes, c.notices = nil, nil
	c.findRoutes()
	c.notices = nil // they have been shown
	return c
}

// forChild returns the model of a subagent. A name that is not empty beats delegation.model.
func (c choice) forChild(name string) (_ choice, err error) {
	if c.Endpoint, err = c.settings.ChildEndpoint(c.Endpoint, name); err != nil {
		return c, &UsageError{err}
	}
	return c.afresh(), c.checkCost()
}

func toEndpoint(e config.Endpoint) model.Endpoint {
	return model.Endpoint{
		Provider: e.Provider, Model: e.Model, BaseURL: e.BaseURL, APIKey: e.APIKey,
		ReasoningEffort: e.ReasoningEffort, CacheTTL: e.CacheTTL, MaxTokens: e.MaxTokens,
		Headers: e.Headers, ExtraBody: e.ExtraBody,
		FirstTokenTimeout: e.FirstTokenTimeout, StaleTimeout: e.StaleTimeout, PlainTimeout: e.PlainTimeout,
	}
}

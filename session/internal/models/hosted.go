package models

import (
	"cmp"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/session/internal/usage"
)

// A Use says in what role a hosted agent is to have a model.
type Use struct {
	Agent string
	// Alone says that the user has started this agent and no other, so that --model and --provider are meant for it.
	Alone bool
	// Child has the settings under delegation count, where the agent has none of its own.
	Child bool
	// Model, if set, beats every setting.
	Model string
}

// ChooseHosted resolves the model of a hosted agent: that under agents.NAME, or else the main model. Pinned is as for [Choose].
func ChooseHosted(settings *config.Config, pinned []string, use Use) (Choice, error) {
	c, err := pin(settings, pinned)
	if err != nil {
		return c, err
	}
	route := c.routeFor(use)
	if use.Child && route.Provider == "" {
		if c.Endpoint, err = c.settings.Endpoint(); err == nil {
			c.Endpoint, err = c.settings.ChildEndpoint(c.Endpoint, route.Model)
		}
	} else {
		c.Endpoint, err = c.settings.AgentEndpoint(use.Agent, route)
	}
	if err != nil {
		return c, usage.Wrap(err)
	}
	if !use.Alone && route != (provider.Route{}) { // alone in a later turn, the agent must keep its own model
		c.Pinned = nil
	}
	c.Routes, _ = c.findRoutes()
	c.Notices = c.settings.Unenforced(c.Endpoint)
	return c, CheckCost(c.settings, c.Endpoint)
}

func (c Choice) routeFor(use Use) provider.Route {
	typed := func(key string) string {
		if value, _ := c.settings.Get(key); value.Flag && use.Alone {
			return value.Text
		}
		return ""
	}
	// The agent's own settings win where the command line gives them too.
	isTypedToo := func(key string) bool {
		value, _ := c.settings.Get(file.Dotted([]string{"agents", use.Agent, key}))
		return value.Flag
	}
	own := c.settings.Agents[use.Agent]
	route := provider.Route{Provider: own.Provider, Model: own.Model}
	if typed("model.provider")+typed("model.base_url") != "" && !isTypedToo("provider") {
		route.Provider = ""
		if !isTypedToo("model") && own.Provider != "" { // that model is the other provider's
			route.Model = ""
		}
	}
	if !isTypedToo("model") {
		route.Model = cmp.Or(typed("model.default"), route.Model)
	}
	route.Model = cmp.Or(use.Model, route.Model)
	return route
}

// Wire returns the endpoint as the wire formats take it.
func (c Choice) Wire() model.Endpoint { return toEndpoint(c.Endpoint) }

// Price fills in the cost of a request for any model at the endpoint. A model that the catalogue lacks costs what the chosen model does.
func (c Choice) Price(name string, used *model.Usage) {
	price := c.Endpoint.Facts.Price
	if name != c.Endpoint.Model {
		price = cmp.Or(c.Endpoint.LookUp(name).Price, price)
	}
	if used.Cost == nil && price != unknownPrice {
		used.Cost = new(guard.Price(price).Of(*used))
	}
}

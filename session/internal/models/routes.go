package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/hint"
)

// findRoutes sets the main model and its fallbacks up, each with its summariser.
func (c Choice) findRoutes() (routes []loop.Route, notices []string) {
	settings, main := c.settings, c.Endpoint
	fallbacks, problems := settings.Fallbacks(main)
	// Routes with the same summariser share what is learnt of it.
	summarisers := map[string]*compress.Summariser{}
	for i, e := range append([]provider.Endpoint{main}, fallbacks...) {
		summariser, err := Summariser(settings, e)
		if i == 0 && err != nil && settings.Compression.Enabled {
			problems = append(problems, fmt.Errorf("a long conversation will be compressed without a summariser: %w", err))
		}
		window, key := windowOf(e), summariser.Name
		if summarisesItself := summariser.Name == nameOf(e); summarisesItself {
			key = strconv.Itoa(i) // its API key may be all that tells it from another route's model
			if settings.Auxiliary.Compression.ContextLength == 0 {
				summariser.Window = window
			}
		}
		summarisers[key] = cmp.Or(summarisers[key], summariser)
		routes = append(routes, loop.Route{
			Provider: e.Provider, Name: e.Model, Model: Open(e), FirstToken: e.FirstTokenTimeout, Stale: e.StaleTimeout,
			Window: window, Summariser: summarisers[key], Patience: c.patience, Answered: c.hasAnswered(e),
		})
		notices = append(notices, settings.Unenforced(e)...)
	}
	// A child's own notices are not shown, so those of its model are given here.
	if child, err := settings.ChildEndpoint(main, ""); err == nil {
		notices = append(notices, settings.Unenforced(child)...)
	}
	if summariser, err := settings.Summariser(main); err == nil && settings.Compression.Enabled {
		notices = append(notices, settings.Unenforced(summariser)...)
	}
	slices.Sort(notices)
	notices = slices.Compact(notices)
	for _, problem := range problems {
		notices = append(notices, hint.OneLine(problem))
	}
	return routes, notices
}

// Alternatives returns the endpoint, and then its fallbacks.
func (c Choice) Alternatives() []provider.Endpoint {
	fallbacks, _ := c.settings.Fallbacks(c.Endpoint) // the notices have the problems
	return append([]provider.Endpoint{c.Endpoint}, fallbacks...)
}

// Endpoints returns the alternatives, each with its summariser.
func (c Choice) Endpoints() (endpoints []provider.Endpoint) {
	for _, e := range c.Alternatives() {
		endpoints = append(endpoints, e)
		if summariser, err := c.settings.Summariser(e); err == nil {
			endpoints = append(endpoints, summariser)
		}
	}
	return endpoints
}

// Summariser returns the summariser for the current endpoint. On error it also returns a stub whose calls fail with that error.
func Summariser(settings *config.Config, current provider.Endpoint) (*compress.Summariser, error) {
	e, err := settings.Summariser(current)
	if err != nil {
		return &compress.Summariser{Name: "none", Model: unusable{err}, Window: &compress.Window{}}, err
	}
	return &compress.Summariser{
		Name: nameOf(e), Model: summarising{Open(e)}, Window: windowOf(e), Timeout: settings.Auxiliary.Compression.Timeout, Silence: e.StaleTimeout,
	}, nil
}

// summarising is a model whose stalls name the setting that bounds them, which is not its provider's.
type summarising struct{ model.Model }

func (s summarising) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	reply, err := s.Model.Complete(ctx, req)
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Kind == model.Stalled {
		failure.Message += " (compression.context_timeout_seconds)"
		failure.Hint = "if the summariser is only slow, raise that"
	}
	return reply, err
}

type unusable struct{ err error }

func (u unusable) Complete(context.Context, model.Request) (model.Reply, error) {
	return model.Reply{}, u.err
}

func nameOf(e provider.Endpoint) string { return e.Model + " at " + WithoutSecrets(e.BaseURL) }

func windowOf(e provider.Endpoint) *compress.Window {
	return &compress.Window{Tokens: e.ContextLength, Published: e.Facts.Window, Output: e.ReplyLimit(), Listed: func(ctx context.Context) (int, error) {
		return ListedWindow(ctx, e)
	}}
}

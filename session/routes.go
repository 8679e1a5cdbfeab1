package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
)

// findRoutes sets the main model and its fallbacks up, each with its summariser.
func (c *choice) findRoutes() {
	fallbacks, problems := c.settings.Fallbacks(c.Endpoint)
	// Routes with the same summariser share what is known of it.
	summarisers := map[string]*compress.Summariser{}
	for i, e := range append([]config.Endpoint{c.Endpoint}, fallbacks...) {
		s, err := c.summariser(e)
		if i == 0 && err != nil && c.settings.Compression.Enabled {
			problems = append(problems, fmt.Errorf("a long conversation will be compressed without a summariser: %w", err))
		}
		window := windowOf(e)
		if s.Name == nameOf(e) && c.settings.Auxiliary.Compression.ContextLength == 0 {
			s.Window = window
		}
		key := s.Name
		if s.Name == nameOf(e) { // the model in use, whose key may be all that tells it from another
			key = strconv.Itoa(i)
		}
		summarisers[key] = cmp.Or(summarisers[key], s)
		c.routes = append(c.routes, agent.Route{
			Provider: e.Provider, Name: e.Model, Model: open(e), FirstToken: e.FirstTokenTimeout, Stale: e.StaleTimeout,
			Window: window, Summariser: summarisers[key],
		})
	}
	for _, problem := range problems {
		c.notices = append(c.notices, inOneLine(problem))
	}
}

// summariser returns one beside the error, which fails with that.
func (c choice) summariser(current config.Endpoint) (*compress.Summariser, error) {
	e, err := c.settings.Summariser(current)
	if err != nil {
		return &compress.Summariser{Name: "none", Model: unusable{err}, Window: &compress.Window{}}, err
	}
	return &compress.Summariser{
		Name: nameOf(e), Model: summarising{open(e)}, Window: windowOf(e), Timeout: c.settings.Auxiliary.Compression.Timeout, Silence: e.StaleTimeout,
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

func open(e config.Endpoint) model.Model { return formats[e.APIMode].open(toEndpoint(e)) }

func nameOf(e config.Endpoint) string { return e.Model + " at " + withoutSecrets(e.BaseURL) }

func windowOf(e config.Endpoint) *compress.Window {
	return &compress.Window{Tokens: e.ContextLength, Output: e.MaxTokens, Listed: func(ctx context.Context) (int, error) {
		return formats[e.APIMode].window(ctx, toEndpoint(e))
	}}
}

// checkCost refuses a budget in dollars that is known from the start to be beyond counting.
func (c choice) checkCost() error {
	if c.settings.Agent.MaxCostUSD > 0 && guard.Price(c.settings.Model.Price) == (guard.Price{}) && !c.MayReportCost() {
		return &UsageError{guard.ErrNoPrice}
	}
	return nil
}

func compressionOptions(settings *config.Config) compress.Options {
	o := settings.Compression
	return compress.Options{
		Enabled: o.Enabled, Threshold: o.Threshold, ThresholdTokens: o.ThresholdTokens, TailShare: o.TargetRatio,
		First: o.ProtectFirstN, Last: o.ProtectLastN, Ceiling: o.TotalCeiling,
	}
}

func guardOptions(settings *config.Config, chat bool) guard.Options {
	g := settings.ToolLoopGuardrails
	counts := func(on bool, r config.Repeats) guard.Counts {
		if !on {
			return guard.Counts{}
		}
		return guard.Counts{ExactFailure: r.ExactFailure, SameToolFailure: r.SameToolFailure, NoProgress: r.IdempotentNoProgress}
	}
	return guard.Options{
		WarnAfter: counts(g.WarningsEnabled, g.WarnAfter), StopAfter: counts(g.HardStopEnabled || g.NonInteractiveHardStopEnabled && !chat, g.HardStopAfter),
		MaxSearches: g.LoopCaps.MaxWebSearches, MaxSubagents: g.LoopCaps.MaxSubagents, ToolLimits: g.ToolLimits,
	}
}

// inOneLine joins an error's cause and its cure.
func inOneLine(err error) string { return strings.ReplaceAll(err.Error(), "\nhint: ", "; ") }

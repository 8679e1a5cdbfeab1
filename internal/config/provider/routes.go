package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// ChildEndpoint resolves the model for a subagent of the one at parent.
// A name that is not empty beats delegation.model.
func (r *Resolver) ChildEndpoint(parent Endpoint, name string) (e Endpoint, err error) {
	const section = "delegation"
	if err := need(r.entries.Under(section, "model"), r.entries.Under(section, "provider"), r.entries.Under(section, "base_url")); err != nil {
		return e, err
	}
	var route Route
	r.entries.Decode(&route, section)
	if strings.EqualFold(route.Provider, "main") {
		route.Provider = auto
	}
	route.Model = cmp.Or(name, route.Model)
	if providerOf(route.Provider, route.BaseURL) != auto {
		e, err = r.resolveBeside(parent, section, route, "")
		e.inherit(parent)
		return e, err
	}
	if e, err = r.withModel(parent, route); err != nil {
		return e, err
	}
	if key := r.entries[section+".api_key"]; key != nil {
		return e, key.Err
	}
	return e, nil
}

// AgentEndpoint resolves the model of a hosted agent, whose route names a provider, a model, both or neither.
// An agent with a provider of its own needs no main model.
func (r *Resolver) AgentEndpoint(name string, route Route) (Endpoint, error) {
	main, err := r.Endpoint()
	if strings.EqualFold(route.Provider, "main") || providerOf(route.Provider, "") == auto {
		if err != nil || route.Model == "" {
			return main, err
		}
		return r.withModel(main, route)
	}
	if err != nil {
		main = Endpoint{Model: r.settings.Model.Default}
	}
	e, err := r.resolveBeside(main, "agents."+name, route, "")
	e.inherit(main)
	return e, err
}

// Fallbacks resolves the models that stand in for main, in order. One that
// cannot be used is left out, with an error that says why.
func (r *Resolver) Fallbacks(main Endpoint) (endpoints []Endpoint, problems []error) {
	if err := need(r.entries.Under("fallback_providers"), r.entries.Under("fallback_model")); err != nil {
		problems = append(problems, err)
	}
	for i, route := range slices.Concat(r.settings.FallbackProviders, r.settings.FallbackModel) {
		section := "fallback_providers"
		if i >= len(r.settings.FallbackProviders) {
			section = "fallback_model"
		}
		e, err := r.resolveFallback(main, section, route)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %s cannot be used: %w", section, route.Model, err))
		} else if !e.is(main) && !slices.ContainsFunc(endpoints, e.is) {
			e.inherit(main)
			endpoints = append(endpoints, e)
		}
	}
	return endpoints, problems
}

func (r *Resolver) resolveFallback(main Endpoint, section string, f Fallback) (Endpoint, error) {
	for _, value := range []string{f.Provider, f.Model, f.BaseURL, f.APIKey, f.KeyEnv, f.APIMode} {
		_, err := r.env.Expand(value)
		if unset, ok := errors.AsType[setting.UnsetError](err); ok {
			return Endpoint{}, unset.Explain(unset)
		}
	}
	if _, ok := APIMode.Parse(f.APIMode); f.APIMode != "" && !ok {
		return Endpoint{}, hint.Errorf("api_mode: %s %w", setting.Shown(f.APIMode), setting.ErrUnsupported).Hint("use %s", APIMode.Want)
	}
	if f.APIKey == "" && f.KeyEnv != "" {
		key, ok := r.env.FirstVariable(f.KeyEnv)
		if !ok {
			return Endpoint{}, hint.Errorf("the variable that its key_env names is not set").Hint("berth config set %s YOUR_KEY", f.KeyEnv)
		}
		f.APIKey = key.Text
	}
	return r.resolveBeside(main, section, f.Route, f.APIKey)
}

func (e Endpoint) is(other Endpoint) bool {
	return e.BaseURL == other.BaseURL && e.Model == other.Model && e.APIKey == other.APIKey && e.APIMode == other.APIMode
}

// Summariser resolves the model that compresses a conversation with the model at current.
func (r *Resolver) Summariser(current Endpoint) (e Endpoint, err error) {
	const section = "auxiliary.compression"
	own := r.settings.Auxiliary.Compression
	if err := need(r.entries.Under("auxiliary", "compression")); err != nil {
		return e, err
	}
	route := own.Route
	if strings.EqualFold(route.Provider, "main") {
		route.Provider = auto
	}
	// A model or a key that is named here is meant for the main provider, and not for its fallbacks.
	if route.Model != "" || route.APIKey != "" || providerOf(route.Provider, route.BaseURL) != auto {
		if current, err = r.Endpoint(); err != nil {
			return e, err
		}
	}
	if key := r.entries[section+".api_key"]; providerOf(route.Provider, route.BaseURL) != auto {
		e, err = r.resolveBeside(current, section, route, "")
	} else if key != nil && key.Err != nil {
		err = key.Err
	} else {
		e, err = r.withModel(current, route)
		e.ReasoningEffort = ""
		e.MaxTokens = 0
	}
	// Its prompts have nothing in common, so writing them to a cache would only cost.
	e.CacheTTL, e.ContextLength = "off", cmp.Or(own.ContextLength, e.ContextLength)
	silence, _ := r.entries["compression.context_timeout_seconds"].Value.(time.Duration) // it has a default
	e.FirstTokenTimeout, e.StaleTimeout, e.PlainTimeout = silence, silence, own.Timeout
	return e, err
}

// withModel returns an endpoint with the model and the key of a route, where the route has them.
func (r *Resolver) withModel(e Endpoint, other Route) (Endpoint, error) {
	route := e.route
	route.Model = cmp.Or(other.Model, route.Model)
	changed, err := r.endpointAt(e.target, route, cmp.Or(other.APIKey, e.APIKey))
	changed.inherit(e)
	changed.keepLimits(e)
	return changed, err
}

// inherit takes over the settings that hold for every model of a session.
func (e *Endpoint) inherit(main Endpoint) {
	e.ReasoningEffort = main.ReasoningEffort
	e.CacheTTL = main.CacheTTL
	e.MaxTokens = main.MaxTokens
}

// keepLimits takes over what the user has said of another endpoint's model, if that is the same model.
func (e *Endpoint) keepLimits(other Endpoint) {
	if e.Model == other.Model {
		e.ContextLength = other.ContextLength
		e.NoImages = other.NoImages
	}
}

// resolveBeside resolves a second route, with its own key if that is not empty.
// It gets main's key only where it leads to main's own address.
func (r *Resolver) resolveBeside(main Endpoint, section string, route Route, key string) (Endpoint, error) {
	if providerOf(route.Provider, route.BaseURL) == custom && main.Provider == custom && r.settings.Providers[custom].BaseURL == "" {
		route.BaseURL = cmp.Or(route.BaseURL, main.BaseURL)
	}
	t, err := r.findTarget(section, route)
	if err != nil {
		return Endpoint{}, err
	}
	t.elsewhere = t.elsewhere || route.BaseURL != "" && r.isElsewhere(t, main)
	atMain := t.name == main.Provider && sameAddress(t.baseURL, main.target.baseURL)
	t.atMain = atMain && main.target.atMain
	if key == "" {
		found, err := r.findKey(t)
		hasOwnKey := r.entries[section+".api_key"] != nil
		switch key = found.Text; {
		case atMain && !hasOwnKey && (key == "" || t.atMain && r.settings.Model.KeyEnv != ""):
			key = main.APIKey
		case err != nil:
			return Endpoint{}, err
		}
	}
	if atMain {
		route.APIMode = cmp.Or(route.APIMode, main.route.APIMode)
	} else {
		route.Model = cmp.Or(route.Model, r.provider(t).DefaultModel)
	}
	route.Model = cmp.Or(route.Model, main.Model)
	e, err := r.endpointAt(t, route, key)
	if atMain {
		e.keepLimits(main)
	}
	return e, err
}

// isElsewhere reports whether a target's block under providers is known to be meant for other servers.
func (r *Resolver) isElsewhere(t target, main Endpoint) bool {
	var servers []string
	if own := r.settings.Providers[t.block].BaseURL; own != "" {
		servers = append(servers, serverOf(own))
	} else if t.named != nil && !t.named.selfHosted && !t.named.perAccount {
		servers = append(servers, serverOf(t.named.baseURL))
	}
	if t.name == main.Provider {
		servers = append(servers, serverOf(main.BaseURL))
	}
	return len(servers) > 0 && !slices.Contains(servers, serverOf(t.baseURL))
}

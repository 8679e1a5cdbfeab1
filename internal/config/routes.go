package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Fallbacks resolves the models that stand in for main, in order. One that
// cannot be used is left out, with an error that says why.
func (c *Config) Fallbacks(main Endpoint) (endpoints []Endpoint, problems []error) {
	for i, r := range slices.Concat(c.FallbackProviders, c.FallbackModel) {
		section := "fallback_providers"
		if i >= len(c.FallbackProviders) {
			section = "fallback_model"
		}
		e, err := c.resolveBeside(main, section, r)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %s cannot be used: %w", section, r.Model, err))
		} else if !e.is(main) && !slices.ContainsFunc(endpoints, e.is) {
			e.ReasoningEffort, e.CacheTTL, e.MaxTokens = main.ReasoningEffort, main.CacheTTL, main.MaxTokens
			endpoints = append(endpoints, e)
		}
	}
	return endpoints, problems
}

func (e Endpoint) is(other Endpoint) bool {
	return e.BaseURL == other.BaseURL && e.Model == other.Model && e.APIKey == other.APIKey && e.APIMode == other.APIMode
}

// Summariser resolves the model that compresses a conversation with the model at current.
func (c *Config) Summariser(current Endpoint) (e Endpoint, err error) {
	const section = "auxiliary.compression"
	own := c.Auxiliary.Compression
	if err := need(c.under("auxiliary", "compression")); err != nil {
		return e, err
	}
	r := own.Route
	if strings.EqualFold(r.Provider, "main") {
		r.Provider = auto
	}
	if key := c.entries[section+".api_key"]; providerOf(r.Provider, r.BaseURL) != auto {
		r.Model = cmp.Or(r.Model, current.Model)
		e, err = c.resolveBeside(current, section, r)
	} else if key != nil && key.err != nil {
		err = key.err
	} else {
		e = current.withModel(r.Model)
		e.APIKey, e.ReasoningEffort, e.MaxTokens = cmp.Or(r.APIKey, e.APIKey), "", 0
	}
	// Its prompts have nothing in common, so writing them to a cache would only cost.
	e.CacheTTL, e.ContextLength = "off", cmp.Or(own.ContextLength, e.ContextLength)
	e.FirstTokenTimeout, e.StaleTimeout = c.Compression.Timeout, c.Compression.Timeout
	return e, err
}

// withModel returns the endpoint with another of its models, unless that is empty.
func (e Endpoint) withModel(name string) Endpoint {
	if v := cmp.Or(vendorAt(e.BaseURL), vendorNamed(e.Provider)); v != nil {
		name = v.ownName(name)
	}
	if name != "" && name != e.Model {
		e.Model, e.ContextLength = name, 0
	}
	return e
}

// resolveBeside resolves a second route. It gets main's key only where it leads to main's own address.
func (c *Config) resolveBeside(main Endpoint, section string, r Route) (Endpoint, error) {
	for _, value := range []string{r.Provider, r.Model, r.BaseURL, r.APIKey} {
		if strings.Contains(value, "${") {
			return Endpoint{}, withHint(errors.New("it refers to a variable that is not set"), "set that in the shell, or with `berth config set NAME VALUE`")
		}
	}
	name := providerOf(r.Provider, r.BaseURL)
	if name == custom && main.Provider == custom && c.Providers[custom].BaseURL == "" {
		r.BaseURL = cmp.Or(r.BaseURL, main.BaseURL)
	}
	t, err := c.findTarget(section, r)
	if err != nil {
		return Endpoint{}, err
	}
	atMain := t.name == main.Provider && strings.TrimRight(t.baseURL, "/") == strings.TrimRight(main.BaseURL, "/")
	// A key in a list of routes has no entry of its own for findKey to find.
	key := r.APIKey
	if key == "" || c.entries[section+".api_key"] != nil {
		found, err := c.findKey(t)
		switch {
		case atMain && found.Text == "" && c.entries[section+".api_key"] == nil:
			key = main.APIKey
		case err != nil:
			return Endpoint{}, err
		default:
			key = found.Text
		}
	}
	if atMain {
		r.APIMode = cmp.Or(r.APIMode, main.APIMode)
	}
	e, err := c.endpointAt(t, r, key)
	if atMain && e.Model == main.Model {
		e.ContextLength = main.ContextLength
	}
	return e, err
}

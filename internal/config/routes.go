package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// Fallbacks resolves the models that stand in for main, in order. One that
// cannot be used is left out, with an error that says why.
func (c *Config) Fallbacks(main Endpoint) (endpoints []Endpoint, problems []error) {
	for i, r := range slices.Concat(c.FallbackProviders, c.FallbackModel) {
		section := "fallback_providers"
		if i >= len(c.FallbackProviders) {
			section = "fallback_model"
		}
		e, err := c.resolveFallback(main, section, r)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %s cannot be used: %w", section, r.Model, err))
		} else if !e.is(main) && !slices.ContainsFunc(endpoints, e.is) {
			e.ReasoningEffort, e.CacheTTL, e.MaxTokens = main.ReasoningEffort, main.CacheTTL, main.MaxTokens
			endpoints = append(endpoints, e)
		}
	}
	return endpoints, problems
}

func (c *Config) resolveFallback(main Endpoint, section string, f Fallback) (Endpoint, error) {
	for _, value := range []string{f.Provider, f.Model, f.BaseURL, f.APIKey, f.KeyEnv, f.APIMode} {
		_, err := c.env.expand(value, new(maxBytes))
		if unset, ok := errors.AsType[unsetError](err); ok {
			return Endpoint{}, unset.explain(unset)
		}
	}
	if _, ok := apiMode.parse(f.APIMode); f.APIMode != "" && !ok {
		return Endpoint{}, hint.Errorf("api_mode: %s %w", shown(f.APIMode), errLacking).Hint("use %s", apiMode.want)
	}
	if f.APIKey == "" && f.KeyEnv != "" {
		key, ok := c.firstVariable(f.KeyEnv)
		if !ok {
			return Endpoint{}, hint.Errorf("the variable that its key_env names is not set").Hint("berth config set %s YOUR_KEY", f.KeyEnv)
		}
		f.APIKey = key.Text
	}
	return c.resolveBeside(main, section, f.Route, f.APIKey)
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
	// A model or a key that is named here is meant for the main provider, and not for its fallbacks.
	if r.Model != "" || r.APIKey != "" || providerOf(r.Provider, r.BaseURL) != auto {
		if current, err = c.Endpoint(); err != nil {
			return e, err
		}
	}
	if key := c.entries[section+".api_key"]; providerOf(r.Provider, r.BaseURL) != auto {
		r.Model = cmp.Or(r.Model, current.Model)
		e, err = c.resolveBeside(current, section, r, "")
	} else if key != nil && key.err != nil {
		err = key.err
	} else {
		e = current.withModel(r.Model)
		e.APIKey, e.ReasoningEffort, e.MaxTokens = cmp.Or(r.APIKey, e.APIKey), "", 0
	}
	// Its prompts have nothing in common, so writing them to a cache would only cost.
	e.CacheTTL, e.ContextLength = "off", cmp.Or(own.ContextLength, e.ContextLength)
	e.FirstTokenTimeout, e.StaleTimeout, e.PlainTimeout = c.Compression.Timeout, c.Compression.Timeout, own.Timeout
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

// resolveBeside resolves a second route, with its own key if that is not empty.
// It gets main's key only where it leads to main's own address.
func (c *Config) resolveBeside(main Endpoint, section string, r Route, key string) (Endpoint, error) {
	if providerOf(r.Provider, r.BaseURL) == custom && main.Provider == custom && c.Providers[custom].BaseURL == "" {
		r.BaseURL = cmp.Or(r.BaseURL, main.BaseURL)
	}
	t, err := c.findTarget(section, r)
	if err != nil {
		return Endpoint{}, err
	}
	t.elsewhere = r.BaseURL != "" && c.isElsewhere(t, main)
	atMain := t.name == main.Provider && strings.TrimRight(t.baseURL, "/") == strings.TrimRight(main.BaseURL, "/")
	if key == "" {
		found, err := c.findKey(t)
		if key = found.Text; key == "" && atMain && c.entries[section+".api_key"] == nil {
			key = main.APIKey
		} else if err != nil {
			return Endpoint{}, err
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

// isElsewhere reports whether a target's block under providers is known to be meant for other servers.
func (c *Config) isElsewhere(t target, main Endpoint) bool {
	var servers []string
	if own := c.Providers[t.block].BaseURL; own != "" {
		servers = append(servers, serverOf(own))
	} else if t.named != nil && !t.named.selfHosted {
		servers = append(servers, serverOf(t.named.baseURL))
	}
	if t.name == main.Provider {
		servers = append(servers, serverOf(main.BaseURL))
	}
	return len(servers) > 0 && !slices.Contains(servers, serverOf(t.baseURL))
}

func serverOf(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

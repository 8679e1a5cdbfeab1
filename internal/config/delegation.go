package config

import (
	"cmp"
	"strings"
)

// ChildEndpoint resolves the model for a subagent of the one at parent.
// A name that is not empty beats delegation.model.
func (c *Config) ChildEndpoint(parent Endpoint, name string) (e Endpoint, err error) {
	const section = "delegation"
	for _, key := range []string{"model", "provider", "base_url"} {
		if err := need(c.under(section, key)); err != nil {
			return e, err
		}
	}
	r := c.Delegation.Route
	if strings.EqualFold(r.Provider, "main") {
		r.Provider = auto
	}
	r.Model = cmp.Or(name, r.Model, parent.Model)
	if providerOf(r.Provider, r.BaseURL) != auto {
		e, err = c.resolveBeside(parent, section, r, "")
		e.ReasoningEffort, e.CacheTTL, e.MaxTokens = parent.ReasoningEffort, parent.CacheTTL, parent.MaxTokens
		return e, err
	}
	e = parent.withModel(r.Model)
	e.APIKey = cmp.Or(r.APIKey, e.APIKey)
	if t, err := c.findTarget("model", c.mainRoute()); err == nil && t.name == e.Provider && e.Model != parent.Model {
		own, err := c.endpointAt(t, r, "")
		if err != nil {
			return e, err
		}
		e.FirstTokenTimeout, e.StaleTimeout, e.PlainTimeout = own.FirstTokenTimeout, own.StaleTimeout, own.PlainTimeout
	}
	return e, need(c.under(section, "api_key"))
}

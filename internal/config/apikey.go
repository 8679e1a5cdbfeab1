package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// findKey returns the key for a target, which is empty if it may go without.
//
// A vendor's variable is used only where the address is that vendor's. There
// it beats a key in a file, but not one given for this run.
func (c *Config) findKey(t target) (Value, error) {
	routeKey := c.entries[t.section+".api_key"]
	if routeKey != nil && routeKey.source > berthFile {
		return routeKey.get()
	}
	keyEnv := c.provider(t).KeyEnv
	if key, ok := c.firstVariable(keyEnv); ok {
		return key, nil
	}
	if v := t.named; v != nil && keyEnv == "" && (v == t.host || v.selfHosted) {
		if key, ok := c.firstVariable(v.keyVariables...); ok {
			return key, nil
		}
	}
	if routeKey != nil {
		return routeKey.get()
	}
	if blockKey := c.entries["providers."+t.block+".api_key"]; blockKey != nil && !t.elsewhere {
		return blockKey.get()
	}
	if t.host != nil && keyEnv == "" {
		if key, ok := c.firstVariable(t.host.keyVariables...); ok {
			return key, nil
		}
	}
	return Value{}, t.missingKey(keyEnv)
}

// missingKey returns nil for a server that may not ask for a key.
func (t target) missingKey(keyEnv string) error {
	err := fmt.Errorf("there is no API key for %s", hostOf(t.baseURL))
	hosted := t.named != nil && !t.named.selfHosted
	switch {
	case keyEnv != "":
		return hint.For(err).Hint("berth config set %s YOUR_KEY", keyEnv)
	case hosted && t.host != nil && t.host != t.named:
		err = fmt.Errorf("%w, where base_url leads although the provider is %s", err, t.name)
		return hint.For(err).Hint("%s", howToSet(t.section, "base_url", t.named.baseURL))
	case t.host != nil:
		return hint.For(err).Hint("berth config set %s YOUR_KEY", t.host.keyVariables[0])
	case hosted && !isLocal(t.baseURL):
		err = fmt.Errorf("%w, and %s is sent to %s alone", err, t.named.keyVariables[0], hostOf(t.named.baseURL))
		return hint.For(err).Hint("%s", howToSet(t.section, "api_key", "YOUR_KEY"))
	}
	return nil
}

func (c *Config) firstVariable(candidates ...string) (Value, bool) {
	for _, name := range candidates {
		v := c.env.vars[name]
		if value := strings.TrimSpace(v.value); value != "" {
			return Value{Text: value, Data: value, Origin: v.origin(name)}, true
		}
	}
	return Value{}, false
}

func (c *Config) hasKey(v *vendor) bool {
	p := c.Providers[c.providerBlock(v.name, v.name)]
	_, inVariable := c.firstVariable(append([]string{p.KeyEnv}, v.keyVariables...)...)
	return !v.selfHosted && (inVariable || p.APIKey != "")
}

// vendorWithKey is auto's choice when there is no address to go by, or nil.
// A name such as anthropic/claude-opus-4.6 is an aggregator's, so OpenRouter
// comes before the model's maker; for a bare name it is the other way round.
func (c *Config) vendorWithKey(r Route) *vendor {
	order := vendors
	if v := maker(r.Model); v != nil {
		rank := 0
		if strings.Contains(r.Model, "/") {
			rank = 1
		}
		order = slices.Insert(slices.Clone(vendors), rank, v)
	}
	if i := slices.IndexFunc(order, c.hasKey); i >= 0 {
		return order[i]
	}
	// A key of unknown origin is not tried on a vendor that it may not belong to.
	switch {
	case strings.HasPrefix(r.APIKey, "sk-or-"):
		return vendorNamed("openrouter")
	case strings.HasPrefix(r.APIKey, "sk-ant-"):
		return vendorNamed("anthropic")
	}
	return nil
}

func maker(model string) *vendor {
	if i := slices.IndexFunc(vendors, func(v *vendor) bool { return v.makes(model) }); i >= 0 {
		return vendors[i]
	}
	return nil
}

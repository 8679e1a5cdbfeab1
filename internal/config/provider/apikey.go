package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/provider/catalogue"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// findKey returns the key for a target, which is empty if it may go without.
//
// A vendor's variable is used only where the address is that vendor's. There
// it beats a key in a file, but not one given for this run.
func (r *Resolver) findKey(t target) (setting.Value, error) {
	routeKey := r.entries[t.section+".api_key"]
	if routeKey != nil && routeKey.Source > setting.BerthFile {
		return routeKey.Get()
	}
	keyEnv := r.keyEnv(t)
	if key, ok := r.env.FirstVariable(keyEnv); ok {
		return key, nil
	}
	if key, ok := r.env.FirstVariable(t.firstVariables()...); ok && keyEnv == "" {
		return key, nil
	}
	if routeKey != nil {
		return routeKey.Get()
	}
	if blockKey := r.entries["providers."+t.block+".api_key"]; blockKey != nil && !t.elsewhere {
		return blockKey.Get()
	}
	if t.host != nil && keyEnv == "" {
		if key, ok := r.env.FirstVariable(t.host.keyVariables...); ok {
			return key, nil
		}
	}
	return setting.Value{}, t.missingKey(keyEnv)
}

// firstVariables returns the vendor's variables that beat a key in a file. Those of a vendor with many accounts do
// not, since they may hold the key of another account.
func (t target) firstVariables() []string {
	if v := t.named; v != nil && !v.perAccount && (v == t.host || v.selfHosted) {
		return v.keyVariables
	}
	return nil
}

// KeyPlace returns where a new key for the main model must be stored for findKey to take it: a variable, or else a setting.
func (r *Resolver) KeyPlace() (variable, key string) {
	route := r.mainRoute()
	t, _ := r.findTarget("model", route) // Endpoint reports a target that cannot be found
	switch variables := t.firstVariables(); {
	case r.keyEnv(t) != "":
		return r.keyEnv(t), ""
	case len(variables) > 0:
		return variables[0], ""
	case route.APIKey != "" || route.BaseURL != "":
		return "", "model.api_key"
	}
	return "", "providers." + t.block + ".api_key"
}

// MainProvider returns the name of the main model's provider, or auto if there is none.
func (r *Resolver) MainProvider() string {
	t, _ := r.findTarget("model", r.mainRoute()) // the name is known before any other problem
	return t.name
}

// keyEnv returns the variable that the user has named for a target's key, or "".
func (r *Resolver) keyEnv(t target) string {
	if t.section == "model" && r.settings.Model.KeyEnv != "" {
		return r.settings.Model.KeyEnv
	}
	return r.provider(t).KeyEnv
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
	case t.host != nil && t.host.signIn != "" && (hosted || t.host.major):
		err = fmt.Errorf("%w, and Berth does not use %s", err, t.host.signIn)
		return hint.For(err).Hint("berth config set %s YOUR_KEY", t.host.keyVariables[0])
	case t.host != nil && (hosted || t.host.major):
		return hint.For(err).Hint("berth config set %s YOUR_KEY", t.host.keyVariables[0])
	case hosted && !isLocal(t.baseURL):
		err = fmt.Errorf("%w, and %s is sent to %s alone", err, t.named.keyVariables[0], hostOf(t.named.baseURL))
		return hint.For(err).Hint("%s", howToSet(t.section, "api_key", "YOUR_KEY"))
	}
	return nil
}

func (r *Resolver) hasKey(v *vendor) bool {
	p, declared := r.settings.Providers[r.providerBlock(Route{Provider: v.name}, v.name)]
	if declared && !p.Enabled {
		return false
	}
	_, inVariable := r.env.FirstVariable(append([]string{p.KeyEnv}, v.keyVariables...)...)
	return !v.selfHosted && (inVariable || p.APIKey != "")
}

// vendorWithKey is auto's choice when there is no address to go by, or nil.
//
// A name such as anthropic/claude-opus-4.6 is an aggregator's, so OpenRouter comes before the model's maker; for a
// bare name it is the other way round. Then come the vendors that list the model. A shell holds keys for many
// purposes, such as HF_TOKEN, so a key there does not choose any other vendor but a major one.
func (r *Resolver) vendorWithKey(route Route) *vendor {
	made := maker(route.Model)
	for _, suits := range []func(*vendor) bool{
		func(v *vendor) bool { return v.name == openRouter && strings.Contains(route.Model, "/") },
		func(v *vendor) bool { return v == made },
		func(v *vendor) bool { return v.name == openRouter && made != nil },
		func(v *vendor) bool {
			return slices.ContainsFunc(v.models, func(m catalogue.Model) bool { return m.Name == route.Model })
		},
		func(v *vendor) bool { return v.major || slices.ContainsFunc(v.keyVariables, r.env.IsInFile) },
	} {
		if v := first(vendors(), func(v *vendor) bool { return suits(v) && r.hasKey(v) }); v != nil {
			return v
		}
	}
	// A key of unknown origin is not tried on a vendor that it may not belong to.
	switch {
	case strings.HasPrefix(route.APIKey, "sk-or-"):
		return vendorNamed(openRouter)
	case strings.HasPrefix(route.APIKey, "sk-ant-"):
		return vendorNamed("anthropic")
	}
	return nil
}

// IsKeyVariable reports whether a variable may hold a provider's key. It goes by the name, which spares every command the catalogue.
func (r *Resolver) IsKeyVariable(name string) bool {
	if strings.HasSuffix(name, "_API_KEY") || name == "HF_TOKEN" || name == "SCW_SECRET_KEY" || name == r.settings.Model.KeyEnv {
		return true
	}
	for _, p := range r.settings.Providers {
		if p.KeyEnv == name {
			return true
		}
	}
	return slices.ContainsFunc(known, func(v *vendor) bool { return slices.Contains(v.keyVariables, name) }) ||
		slices.ContainsFunc(slices.Concat(r.settings.FallbackProviders, r.settings.FallbackModel), func(f Fallback) bool { return f.KeyEnv == name })
}

// The keys beside a route's provider that were written for that provider: those that lead to it, and those that describe its model.
var (
	accessKeys = []string{"base_url", "api_key", "key_env", "api_mode", "default_headers", "extra_headers"}
	modelKeys  = []string{"extra_body", "context_length", "supports_vision"}
	// RouteKeys are both kinds.
	RouteKeys = slices.Concat(accessKeys, modelKeys)
)

// DropOtherProvider is for an entry that names a provider. If that is another provider than the lower
// sources name, it drops their [RouteKeys], so that one provider's key is never sent to the next.
func DropOtherProvider(entries setting.Entries, e *setting.Entry) {
	section := e.Path[:len(e.Path)-1]
	baseURL := entries.Text(file.Dotted(section) + ".base_url")
	named, _ := e.Value.(string)
	former := identity(entries.Text(file.Dotted(e.Path)), baseURL)
	dropped := RouteKeys
	switch former {
	case identity(named, baseURL):
		return
	case auto: // the keys may choose this very provider, and extra_body may restrict it
		dropped = accessKeys
	}
	for _, name := range dropped {
		for _, lower := range entries.Under(file.Extend(section, name)...) {
			if lower.Source < e.Source {
				delete(entries, file.Dotted(lower.Path))
			}
		}
	}
}

// identity is the same for two names only if they are sure to mean one provider, whatever blocks there are.
func identity(name, baseURL string) string {
	if name == "" || strings.EqualFold(name, auto) || isReserved(name) {
		return providerOf(name, baseURL)
	}
	return strings.TrimPrefix(strings.ToLower(name), custom+":")
}

// MainKey returns the key that the main model would be called with, which may come from a vendor's variable.
// Its text is empty if there is none.
func (r *Resolver) MainKey() (key setting.Value) {
	if t, err := r.findTarget("model", r.mainRoute()); err == nil {
		key, _ = r.findKey(t) // Endpoint reports a key that is missing
	}
	return key
}

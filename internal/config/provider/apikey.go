package provider

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/file"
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
	keyEnv := r.provider(t).KeyEnv
	if key, ok := r.env.FirstVariable(keyEnv); ok {
		return key, nil
	}
	if v := t.named; v != nil && keyEnv == "" && (v == t.host || v.selfHosted) {
		if key, ok := r.env.FirstVariable(v.keyVariables...); ok {
			return key, nil
		}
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

func (r *Resolver) hasKey(v *vendor) bool {
	p := r.settings.Providers[r.providerBlock(v.name, v.name)]
	_, inVariable := r.env.FirstVariable(append([]string{p.KeyEnv}, v.keyVariables...)...)
	return !v.selfHosted && (inVariable || p.APIKey != "")
}

// vendorWithKey is auto's choice when there is no address to go by, or nil.
// A name such as anthropic/claude-opus-4.6 is an aggregator's, so OpenRouter
// comes before the model's maker; for a bare name it is the other way round.
func (r *Resolver) vendorWithKey(route Route) *vendor {
	order := vendors
	if v := maker(route.Model); v != nil {
		rank := 0
		if strings.Contains(route.Model, "/") {
			rank = 1
		}
		order = slices.Insert(slices.Clone(vendors), rank, v)
	}
	if i := slices.IndexFunc(order, r.hasKey); i >= 0 {
		return order[i]
	}
	// A key of unknown origin is not tried on a vendor that it may not belong to.
	switch {
	case strings.HasPrefix(route.APIKey, "sk-or-"):
		return vendorNamed("openrouter")
	case strings.HasPrefix(route.APIKey, "sk-ant-"):
		return vendorNamed("anthropic")
	}
	return nil
}

// KeyVariables returns the variables that hold a provider's key, whatever they are called.
func (r *Resolver) KeyVariables() (names []string) {
	for _, v := range vendors {
		names = append(names, v.keyVariables...)
	}
	for _, name := range slices.Sorted(maps.Keys(r.settings.Providers)) {
		names = append(names, r.settings.Providers[name].KeyEnv)
	}
	for _, fallback := range slices.Concat(r.settings.FallbackProviders, r.settings.FallbackModel) {
		names = append(names, fallback.KeyEnv)
	}
	return names
}

// DropOtherProvider is for an entry that names a provider. If that is another provider than the lower
// sources name, it drops their address, key and format, so that one provider's key is never sent to the next.
func DropOtherProvider(entries setting.Entries, e *setting.Entry) {
	section := file.Dotted(e.Path[:len(e.Path)-1]) + "."
	baseURL := entries.Text(section + "base_url")
	named, _ := e.Value.(string)
	if providerOf(named, baseURL) == providerOf(entries.Text(section+"provider"), baseURL) {
		return
	}
	for _, name := range []string{"base_url", "api_key", "api_mode"} {
		if lower := entries[section+name]; lower != nil && lower.Source < e.Source {
			delete(entries, section+name)
		}
	}
}

// MainKey returns the key that the main model would be called with, which may come from a vendor's variable.
// Its text is empty if there is none.
func (r *Resolver) MainKey() (key setting.Value) {
	if t, err := r.findTarget("model", r.mainRoute()); err == nil {
		key, _ = r.findKey(t) // Endpoint reports a key that is missing
	}
	return key
}

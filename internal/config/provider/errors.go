package provider

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// howToSet returns the cure for a field of the route in a section, which may be a list.
func howToSet(section, field, value string) string {
	if strings.HasPrefix(section, "fallback_") {
		return fmt.Sprintf("give its entry under %s the line %s: %s", section, field, value)
	}
	return fmt.Sprintf("berth config set %s.%s %s", section, field, value)
}

func (r *Resolver) noModel() error {
	err := errors.New("no model is set up")
	route := r.mainRoute()
	name := providerOf(route.Provider, route.BaseURL)
	v := vendorNamed(name)
	if name == auto {
		v = cmp.Or(r.vendorWithKey(route), vendors()[0])
	}
	if v == nil || v.selfHosted || route.BaseURL != "" && !v.serves(route.BaseURL) || v.example == "" {
		return hint.For(err).Hint("berth config set model.default MODEL, or run `berth setup`")
	}
	if route.APIKey != "" || r.hasKey(v) {
		return hint.For(err).Hint("berth config set model.default %s, or run `berth setup`", v.example)
	}
	return hint.For(err).Hint("berth config set model.default %s && berth config set %s YOUR_KEY, or run `berth setup`", v.example, v.keyVariables[0])
}

func (r *Resolver) noProvider(section string, route Route) error {
	if key := r.entries[section+".api_key"]; key != nil && key.Err != nil {
		return key.Err
	}
	if route.APIKey != "" {
		return hint.Errorf("%s.api_key is set, but not whose key it is", section).
			Hint("%s (docs/reference/providers.md has the names)", howToSet(section, "provider", "NAME"))
	}
	v := cmp.Or(maker(route.Model), vendors()[0])
	return hint.Errorf("no provider's API key is set").Hint("berth config set %s YOUR_KEY", v.keyVariables[0])
}

// whereNamed returns the place and the key of the setting that names a section's provider.
func (r *Resolver) whereNamed(section string) string {
	key := section + ".provider"
	if r.entries[key] == nil { // the section is a list of routes
		key = section
	}
	if e := r.entries[key]; e != nil {
		return e.Origin + ": " + key
	}
	return key
}

// Unknown returns the error for a name that is no provider's, as the user has typed it.
func Unknown(name string) error {
	if keyed := logins[strings.ToLower(name)]; keyed != "" {
		return hint.Errorf("%s is not reached with an API key, and Berth uses no log-ins", name).Hint("%s has such models for a key", keyed)
	}
	err := fmt.Errorf("there is no provider called %s", setting.Shown(name))
	if near := setting.Nearest(name, Names()); near != "" {
		return hint.For(err).Hint("did you mean %s?", near)
	}
	return hint.For(err).Hint("docs/reference/providers.md has the names")
}

func (r *Resolver) unknownProvider(section, name string) error {
	err := fmt.Errorf("%s: Berth has no provider called %s", r.whereNamed(section), setting.Shown(name))
	if near := setting.Nearest(name, append(Names(), r.entries.NamesUnder("providers")...)); near != "" {
		return hint.For(err).Hint("%s", howToSet(section, "provider", near))
	}
	return hint.For(err).Hint("use one from docs/reference/providers.md, or add it with: berth config set providers.NAME.base_url URL")
}

// checkLogin refuses a provider that only a log-in reaches, unless the user has given that name an address of their own.
func (r *Resolver) checkLogin(section string, route Route) error {
	name := strings.ToLower(route.Provider)
	if logins[name] == "" || r.settings.Providers[route.Provider].BaseURL != "" {
		return nil
	}
	keyed := vendorNamed(logins[name])
	return hint.Errorf("%s: %s is not reached with an API key, and Berth uses no log-ins", r.whereNamed(section), name).
		Hint("%s has such models for a key in %s; to use it, %s", keyed.name, keyed.keyVariables[0], howToSet(section, "provider", keyed.name))
}

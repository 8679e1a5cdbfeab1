package config

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/config/provider"
)

// A ModelChoice is a main model with the way to it. An empty field leaves the settings as they are.
type ModelChoice struct {
	Provider, Model, BaseURL string
	// Key is stored in KeyVariable, or else as model.api_key.
	Key, KeyVariable string
	// Unchanged says that the provider is the one in use, so that what the settings say of it still holds.
	Unchanged bool
}

// Flags returns the KEY=VALUE pairs that put the choice in force without saving it.
func (c ModelChoice) Flags() (flags []string) {
	for _, pair := range append(c.settings(), [2]string{"model.api_key", c.Key}) {
		if pair[1] != "" {
			flags = append(flags, pair[0]+"="+pair[1])
		}
	}
	return flags
}

func (c ModelChoice) settings() [][2]string {
	return [][2]string{{"providers." + c.Provider + ".base_url", c.BaseURL}, {"model.provider", c.Provider}, {"model.default", c.Model}}
}

// SaveModel writes a choice to Berth's settings, and removes what they say of the main model's former provider.
// It returns the file that now names the model.
func SaveModel(o Options, c ModelChoice) (changed string, err error) {
	var stale []string
	if !c.Unchanged {
		stale = slices.Concat(provider.RouteKeys, []string{"context_length", "supports_vision", "price"})
	}
	for _, key := range stale {
		if _, err := Unset(o, "model."+key); err != nil {
			return "", err
		}
	}
	keyName := cmp.Or(c.KeyVariable, "model.api_key")
	for _, pair := range slices.Insert(c.settings(), 0, [2]string{keyName, c.Key}) {
		if pair[1] == "" {
			continue
		}
		if changed, err = Set(o, pair[0], pair[1]); err != nil {
			return "", err
		}
	}
	return changed, nil
}

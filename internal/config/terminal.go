package config

import (
	"slices"
	"strings"

	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/internal/config/setting"
)

// backendKind accepts the name or an alias of each backend.
var backendKind = func() *setting.Kind {
	var choices []string
	for _, backend := range all.Backends {
		choices = append(choices, strings.Join(append([]string{string(backend.Name)}, backend.Aliases...), "|"))
	}
	return setting.OneOf(choices...).Lacking("vercel_sandbox")
}()

// Backends returns the values of terminal.backend.
func Backends() []string { return backendKind.Choices }

// backendSettings returns the settings that the backends declare. A key that several backends share comes once.
func backendSettings() (settings []setting.Setting) {
	for _, backend := range all.Backends {
		for _, s := range backend.Settings {
			if !slices.Contains(settings, s) {
				settings = append(settings, s)
			}
		}
	}
	return settings
}

// KeptSettings returns the settings whose values a resumed session keeps.
func KeptSettings() []setting.Setting {
	return slices.DeleteFunc(slices.Clone(table), func(s setting.Setting) bool { return !s.Is(setting.Kept) })
}

// DecodeTerminal fills a struct from the keys under terminal, as [setting.Entries.Decode] does.
func (c *Config) DecodeTerminal(into any) { c.entries.Decode(into, "terminal") }

// Variables returns NAME=value for each of the named variables that the shell or a home's .env sets.
func (c *Config) Variables(names ...string) (environ []string) {
	for _, name := range names {
		if value, ok := c.LookupEnv(name); ok {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}

// PassedVariables returns NAME=value for each variable that the settings
// hand to commands on the chosen backend. A later variable beats an earlier one.
func (c *Config) PassedVariables() []string {
	settings := slices.Concat(commonSettings, c.Backend.Settings)
	passed := c.Variables(c.forwardedNames(settings)...)
	for _, e := range c.entries.Under("terminal") {
		if value, isText := e.Value.(string); isText && e.Setting.Is(setting.PassesVariables) && c.Backend.Declares(e.Setting.Key) {
			passed = append(passed, e.Path[len(e.Path)-1]+"="+value)
		}
	}
	return passed
}

// forwardedNames returns the names of the host's variables that some settings hand to commands.
func (c *Config) forwardedNames(settings []setting.Setting) (names []string) {
	for _, s := range settings {
		if e := c.entries[s.Key]; e != nil && s.Is(setting.PassesVariables) {
			items, _ := e.Value.([]any) // an entry with an error has none
			for _, item := range items {
				names = append(names, item.(string))
			}
		}
	}
	return names
}

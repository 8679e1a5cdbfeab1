package config

import (
	"cmp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
)

// Get returns the value of a setting, a section, a variable, or a key in a
// file that Berth has no use for. A secret is returned when it is asked for by
// its own name, and hidden inside a section or a list.
func (c *Config) Get(key string) (setting.Value, error) {
	if file.IsVariableKey(key) {
		if v, ok := c.env.FirstVariable(key); ok {
			return v, nil
		}
		return unsetValue(), nil
	}
	if section, rest := splitSectionKey(key); section != nil {
		sources := c.sources
		sources.Dir = section[1]
		there, err := Load(sources)
		if err != nil {
			return setting.Value{}, err
		}
		return there.Get(rest)
	}
	path, b := schema().find(key, ".")
	if b != nil && b.setting != nil {
		return c.getSetting(setting.Fill(b.setting.Key, path))
	}
	if n, origin := c.foreign.Find(key); n != nil {
		data := setting.AsWritten(n)
		if n.Kind != yaml.ScalarNode {
			data = setting.Hide(key[strings.LastIndexByte(key, '.')+1:], data)
		}
		return setting.Value{Text: setting.Format(data), Data: data, Origin: origin}, nil
	}
	if b == nil || setting.IsPlaceholder(b.name) && len(c.entries.Under(path...)) == 0 {
		return setting.Value{}, unknownKey(key)
	}
	return c.getSection(path), nil
}

func unsetValue() setting.Value { return setting.Value{Origin: "default", Default: true} }

func (c *Config) getSetting(path []string) (setting.Value, error) {
	if file.Dotted(path) == "model.api_key" {
		// A vendor's variable may be in force in its place.
		if key := c.MainKey(); key.Text != "" {
			return key, nil
		}
	}
	if e := cmp.Or(c.entries[file.Dotted(path)], c.env.Default(path)); e != nil {
		return e.Get()
	}
	return unsetValue(), nil
}

func (c *Config) getSection(path []string) setting.Value {
	v := unsetValue()
	section, highest := map[string]any{}, setting.BuiltIn
	for _, e := range c.entries.Under(path...) {
		data := setting.Hide(e.Path[len(e.Path)-1], e.Data())
		if e.Setting.Is(setting.Secret) {
			data = setting.Hidden
		}
		nest(section, e.Path[len(path):], data)
		if e.Source > highest {
			highest, v.Origin = e.Source, e.Origin
		}
	}
	v.Text, v.Data, v.Default, v.Flag = setting.Format(section), section, highest == setting.BuiltIn, highest == setting.CommandLine
	return v
}

func nest(section map[string]any, path []string, data any) {
	for _, name := range path[:len(path)-1] {
		inner, ok := section[name].(map[string]any)
		if !ok {
			inner = map[string]any{}
			section[name] = inner
		}
		section = inner
	}
	section[path[len(path)-1]] = data
}

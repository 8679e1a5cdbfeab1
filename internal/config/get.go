package config

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// Value is a key's value in force.
type Value struct {
	// Text is the value alone, with no line ending: a list has one item a
	// line, a section is YAML, and an unset value is "".
	Text string
	// Origin is a file and line, a variable, "command line" or "default".
	Origin string
	// Data is the same value for encoding/json.
	Data any
	// Default says that no layer set the value, and Flag that Options.Set did.
	Default, Flag bool
}

const hidden = "(hidden)"

// Get returns the value of a setting, a section, a variable, or a key in a
// file that Berth has no use for. A secret is returned when it is asked for by
// its own name, and hidden inside a section or a list.
func (c *Config) Get(key string) (Value, error) {
	if isVariableKey(key) {
		v, _ := c.firstVariable(key)
		if v.Origin == "" {
			return unsetValue(), nil
		}
		return v, nil
	}
	path, b := schema().find(key, ".")
	if b != nil && b.setting != nil {
		return c.getSetting(fill(b.setting.key, path))
	}
	if n, origin := c.findForeign(key); n != nil {
		data := asWritten(n)
		if n.Kind != yaml.ScalarNode {
			data = hide(key[strings.LastIndexByte(key, '.')+1:], data)
		}
		return Value{Text: format(data), Data: data, Origin: origin}, nil
	}
	if b == nil || isPlaceholder(b.name) && len(c.under(path...)) == 0 {
		return Value{}, unknownKey(key)
	}
	return c.getSection(path), nil
}

// isVariableKey tells OPENROUTER_API_KEY from a setting's key.
func isVariableKey(key string) bool { return isVariableName(key) && key == strings.ToUpper(key) }

func unsetValue() Value { return Value{Origin: "default", Default: true} }

func (c *Config) getSetting(path []string) (Value, error) {
	if dotted(path) == "model.api_key" {
		// A vendor's variable may be in force in its place.
		if t, err := c.findTarget("model", c.mainRoute()); err == nil {
			if key, _ := c.findKey(t); key.Text != "" {
				return key, nil
			}
		}
	}
	if e := c.inForce(path); e != nil {
		return e.get()
	}
	return unsetValue(), nil
}

// inForce returns a setting's entry, also under a name that no layer
// mentions, or nil if it has no value.
func (c *Config) inForce(path []string) *entry {
	if e := c.entries[dotted(path)]; e != nil {
		return e
	}
	return c.defaultEntry(schema().at(path...).setting, path)
}

func (e *entry) get() (Value, error) {
	if e.needsVariable() {
		return Value{}, e.err
	}
	data := e.data()
	if e.setting.kind == routes {
		data = hide("", data)
	}
	return Value{Text: format(data), Data: data, Origin: e.origin, Default: e.source == builtIn, Flag: e.source == commandLine}, nil
}

// data returns the value as JSON would hold it, or as written if it has none.
func (e *entry) data() any {
	if e.err != nil {
		return asWritten(e.node)
	}
	d, ok := e.value.(time.Duration)
	if !ok {
		return e.value
	}
	if s := d.Seconds(); s != math.Trunc(s) {
		return s
	}
	return int64(d / time.Second)
}

func asWritten(n *yaml.Node) any {
	data, _ := decode(n, func(s string) (string, error) { return s, nil }) // only expanding can fail
	return data
}

func (c *Config) getSection(path []string) Value {
	v := unsetValue()
	section, highest := map[string]any{}, builtIn
	for _, e := range c.under(path...) {
		data := hide(e.path[len(e.path)-1], e.data())
		if e.setting.is(secret) {
			data = hidden
		}
		nest(section, e.path[len(path):], data)
		if e.source > highest {
			highest, v.Origin = e.source, e.origin
		}
	}
	v.Text, v.Data, v.Default, v.Flag = format(section), section, highest == builtIn, highest == commandLine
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

// hide returns a copy of the data under a name, without what looks secret.
func hide(name string, data any) any {
	switch data := data.(type) {
	case map[string]any:
		out := make(map[string]any, len(data))
		for name, item := range data {
			out[name] = hide(name, item)
		}
		return out
	case []any:
		out := make([]any, len(data))
		for i, item := range data {
			out[i] = hide(name, item)
		}
		return out
	case string:
		if data != "" && looksSecret(name) {
			return hidden
		}
		if u, err := url.Parse(data); err == nil && u.User != nil {
			return u.Redacted()
		}
	}
	return data
}

// looksSecret judges a name by its last word. ssh_key names a file.
func looksSecret(name string) bool {
	endings := []string{"key", "token", "secret", "password", "authorization", "cookie"}
	return name != "ssh_key" && slices.ContainsFunc(endings, func(ending string) bool {
		return strings.HasSuffix(strings.ToLower(name), ending)
	})
}

func format(data any) string {
	switch data := data.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(data, 'f', -1, 64)
	case map[string]any:
		return marshal(data, 2)
	case []any:
		lines := make([]string, len(data))
		for i, item := range data {
			if _, nested := item.(map[string]any); nested {
				return marshal(data, 2)
			}
			lines[i] = format(item)
		}
		return strings.Join(lines, "\n")
	}
	return fmt.Sprint(data)
}

package config

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

const (
	berthPrefix    = "BERTH_"
	terminalPrefix = "TERMINAL_"
	// secretPrefix starts the variables in which Set keeps secrets.
	secretPrefix = berthPrefix + "SECRET_"
)

// addVariables merges the layer of BERTH_* or of TERMINAL_* variables.
func (c *Config) addVariables(from source) error {
	prefix := berthPrefix
	if from == hermesVariable {
		prefix = terminalPrefix
	}
	var found []string
	for name, v := range c.env.vars {
		if strings.HasPrefix(name, prefix) && (v.value != "" || v.err != nil) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	l := newLayer(c.env, from)
	for _, name := range found {
		v := c.env.vars[name]
		if v.err != nil {
			v.value = "${" + name + "}" // reported like any other reference
		}
		if err := l.readVariable(name, v); err != nil {
			return err
		}
	}
	for _, e := range l.entries {
		c.respell(e)
	}
	c.merge(l)
	return nil
}

// readVariable reads a variable if it names a setting. Other programs use
// these prefixes too, so one that names none is an error only as a near miss.
func (l *layer) readVariable(name string, v variable) error {
	key := strings.ToLower(strings.TrimPrefix(name, berthPrefix))
	if key == "terminal_env" {
		key = "terminal_backend"
	}
	path, b := schema().find(key, "_")
	if b != nil && (b.setting != nil || isModelSection(path) || isInlineSection(v.value)) {
		if b.name == "<VARIABLE>" {
			path[len(path)-1] = strings.ToUpper(path[len(path)-1])
		}
		return l.readString(v.origin(name), b, path, v.value)
	}
	at := v.file
	if at == "" {
		at = "environment"
	}
	prefix := strings.TrimSuffix(name, strings.TrimPrefix(name, berthPrefix))
	if s := nearSetting(key); s != nil {
		return l.nearMiss(at, name, prefix+variableFor(s.key), s.is(guard) && v.value != s.def)
	}
	if choice := strayChoice(key, v.value); choice != "" {
		return l.nearMiss(at, name, prefix+variableFor("terminal."+choice), false)
	}
	if strings.HasPrefix(key, "terminal") && tightens("backend", v.value) {
		return l.nearMiss(at, name, prefix+variableFor("terminal.backend"), false)
	}
	return nil
}

func nearSetting(key string) *setting {
	keys := make([]string, len(table))
	for i, s := range table {
		keys[i] = strings.ReplaceAll(s.key, ".", "_")
	}
	if i := slices.Index(keys, nearest(key, keys)); i >= 0 {
		return &table[i]
	}
	return nil
}

// respell gives the names in a variable's key, which cannot hold dots or
// dashes, the spelling that they have in the lower layers.
func (c *Config) respell(e *entry) {
	for i, name := range strings.Split(e.setting.key, ".") {
		if !isPlaceholder(name) {
			continue
		}
		for _, lower := range c.under(e.path[:i]...) {
			if variableFor(lower.path[i]) == variableFor(e.path[i]) {
				e.path[i] = lower.path[i]
			}
		}
	}
}

// variableFor spells a key as a variable's name.
func variableFor(key string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(key))
}

// defaultEntry returns what a setting is when no layer sets it, or nil.
func (c *Config) defaultEntry(s *setting, path []string) *entry {
	e := &entry{path: path, setting: s, node: scalar(s.def), origin: "default"}
	name := defaultVariables[s.key]
	if v := c.env.vars[name]; name != "" && v.value != "" {
		e.node, e.source, e.origin = scalar(v.value), hermesVariable, v.origin(name)
	}
	if e.node.Value == "" {
		return nil
	}
	var err error
	if e.value, err = newLayer(c.env, e.source).convert(s.kind, e.node); err != nil {
		e.err = hint.Errorf("%s: %w", e.origin, err).Hint("use %s", s.kind.want)
	}
	return e
}

package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// addVariables merges the layer of BERTH_* or of TERMINAL_* variables.
func (c *Config) addVariables(from setting.Source) error {
	prefix := setting.VariablePrefix
	if from == setting.HermesVariable {
		prefix = hermes.TerminalPrefix
	}
	l := newLayer(c.env, from)
	for _, name := range slices.Sorted(maps.Keys(c.env.vars)) {
		v := c.env.vars[name]
		if !strings.HasPrefix(name, prefix) || v.value == "" && v.err == nil {
			continue
		}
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
	key := strings.ToLower(strings.TrimPrefix(name, setting.VariablePrefix))
	if strings.EqualFold(key, hermes.BackendVariable) {
		key = "terminal_backend"
	}
	path, b := schema().find(key, "_")
	if b != nil && (b.setting != nil || isModelSection(path) || isInlineSection(v.value)) {
		if b.name == "<VARIABLE>" {
			path[len(path)-1] = strings.ToUpper(path[len(path)-1])
		}
		return l.readString(v.origin(name), b, path, v.value)
	}
	at := cmp.Or(v.file, "environment")
	prefix := strings.TrimSuffix(name, strings.TrimPrefix(name, setting.VariablePrefix))
	folded := func(s setting.Setting) string { return setting.Fold(strings.ReplaceAll(s.Key, ".", "_")) }
	if i := setting.Closest(key, table, folded); i >= 0 {
		s := table[i]
		return l.nearMiss(at, name, prefix+setting.VariableFor(s.Key), s.Is(setting.Guard) && v.value != s.Default)
	}
	if choice := strayChoice(key, v.value); choice != "" {
		return l.nearMiss(at, name, prefix+setting.VariableFor("terminal."+choice), false)
	}
	if strings.HasPrefix(key, "terminal") && tightens("backend", v.value) {
		return l.nearMiss(at, name, prefix+setting.VariableFor("terminal.backend"), false)
	}
	return nil
}

// respell gives the names in a variable's key, which cannot hold dots or
// dashes, the spelling that they have in the lower layers.
func (c *Config) respell(e *setting.Entry) {
	for i, name := range strings.Split(e.Setting.Key, ".") {
		if !setting.IsPlaceholder(name) {
			continue
		}
		for _, lower := range c.entries.Under(e.Path[:i]...) {
			if setting.VariableFor(lower.Path[i]) == setting.VariableFor(e.Path[i]) {
				e.Path[i] = lower.Path[i]
			}
		}
	}
}

// Default returns the entry that the setting at a path has if no layer sets it, or nil.
func (env *environment) Default(path []string) *setting.Entry {
	s := schema().at(path...).setting
	e := &setting.Entry{Path: path, Setting: s, Node: file.Scalar(s.Default), Origin: "default"}
	name := hermes.DefaultVariables[s.Key]
	if v := env.vars[name]; name != "" && v.value != "" {
		e.Node, e.Source, e.Origin = file.Scalar(v.value), setting.HermesVariable, v.origin(name)
	}
	if e.Node.Value == "" {
		return nil
	}
	var err error
	if e.Value, err = newLayer(env, e.Source).convert(s.Kind, e.Node); err != nil {
		e.Err = hint.Errorf("%s: %w", e.Origin, err).Hint("use %s", s.Kind.Want)
	}
	return e
}

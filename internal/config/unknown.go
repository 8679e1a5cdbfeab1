package config

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// readUnknown sorts a key that its section does not declare. Most are Hermes
// Agent's and pass quietly, so this looks for signs that one of Berth's was meant.
func (l *layer) readUnknown(section *branch, parent []string, key, value *yaml.Node) error {
	path := file.Extend(parent, key.Value)
	if !l.isFile() {
		return unknownKey(file.Dotted(path))
	}
	l.foreign = append(l.foreign, hermes.Key{Name: file.Dotted(path), Line: key.Line, Value: value, At: l.at})
	if len(parent) == 0 && (file.IsUnset(value) || hermes.IsOwnKey(key.Value) && value.Kind == yaml.ScalarNode) {
		return nil
	}
	at := l.at(key.Line)
	if near := section.nearChild(key.Value); near != nil {
		meant := file.Dotted(file.Extend(parent, near.name))
		return l.nearMiss(at, file.Dotted(path), meant, losesGuard(near, value))
	}
	if meant := flatKey(section, parent, key.Value); meant != nil {
		err := fmt.Errorf("%s: %s is written as one key", at, file.Dotted(path))
		return hint.For(err).Hint("put %s on a line of its own, indented under %s:", meant[len(meant)-1], file.Dotted(meant[:len(meant)-1]))
	}
	if len(parent) == 0 {
		if homes := sectionsWith(key.Value, value); len(homes) > 0 {
			err := fmt.Errorf("%s: %s is not a top-level setting", at, strings.TrimSpace(key.Value))
			return hint.For(err).Hint("indent it with spaces under %s", strings.Join(homes, " or "))
		}
	}
	if slices.Equal(parent, []string{"terminal"}) && tightens("backend", value.Value) {
		return l.nearMiss(at, file.Dotted(path), "terminal.backend", true)
	}
	return l.findStrayGuard(path, key, value)
}

// nearMiss reports a misspelling: as an error if ignoring it could do harm.
func (l *layer) nearMiss(at, name, meant string, harmful bool) error {
	if harmful {
		return hint.Errorf("%s: %s is not a setting, and ignoring it could weaken the sandbox", at, name).Hint("did you mean %s?", meant)
	}
	l.warnings = append(l.warnings, fmt.Sprintf("%s: %s is not a setting; did you mean %s?", at, name, meant))
	return nil
}

// losesGuard reports whether n, had it been read at b, could have changed a guard.
func losesGuard(b *branch, n *yaml.Node) bool {
	switch {
	case !b.guarded() || file.IsUnset(n):
		return false
	case b.setting != nil:
		return n.Kind != yaml.ScalarNode || n.Value != b.setting.Default
	case n.Kind != yaml.MappingNode:
		return b.children[0].guarded()
	}
	for key, value := range file.Pairs(n) {
		if child := b.nearChild(key.Value); child != nil && losesGuard(child, value) {
			return true
		}
	}
	return false
}

// flatKey returns the path of a setting that is written as one dotted name.
func flatKey(section *branch, parent []string, name string) []string {
	if !strings.Contains(name, ".") {
		return nil
	}
	if path, b := section.find(name, "."); b != nil {
		return slices.Concat(parent, path)
	}
	if likely := likelyKey(file.Dotted(file.Extend(parent, name))); strings.Contains(likely, ".") {
		if path, b := schema().find(likely, "."); b != nil && b.guarded() {
			return path
		}
	}
	return nil
}

// sectionsWith lists the sections that have a key of this name and shape.
// The shape matters: Hermes Agent has top-level sections called network and tools.
func sectionsWith(name string, value *yaml.Node) []string {
	var sections []string
	asKey := "." + strings.TrimSpace(name)
	asSection := asKey + "."
	for _, s := range table {
		section, found := strings.CutSuffix(s.Key, asKey)
		if value.Kind == yaml.MappingNode {
			section, _, found = strings.Cut(s.Key, asSection)
			found = found && !strings.Contains(section, "<")
		}
		if found {
			sections = append(sections, section+":")
		}
	}
	return slices.Compact(sections)
}

// sandboxChoices are the guards under terminal that can be known by their
// name and value alone, wherever they stand. Each name has its strict values.
var sandboxChoices = func() map[string][]string {
	choices := map[string][]string{"confine": {"require"}, "network": {"none", "allowlist"}}
	for _, backend := range all.Backends {
		if !backend.OnThisSystem {
			choices["backend"] = append(choices["backend"], string(backend.Name))
		}
		for _, s := range backend.Settings {
			if s.Is(setting.AllowsNetwork) {
				choices[strings.TrimPrefix(s.Key, "terminal.")] = []string{"false", "no", "off"}
			}
		}
	}
	return choices
}()

func tightens(name, value string) bool {
	return slices.Contains(sandboxChoices[name], strings.ToLower(strings.TrimSpace(value)))
}

// strayChoice returns the sandbox choice that a key and value look like, or "".
func strayChoice(name, value string) string {
	for choice := range sandboxChoices {
		if tightens(choice, value) && setting.Nearest(name, []string{choice}) != "" {
			return choice
		}
	}
	return ""
}

// findStrayGuard looks for a guard that landed in another section, because it
// was indented too far or its heading was lost. Deeper keys are some other
// program's own.
func (l *layer) findStrayGuard(path []string, key, value *yaml.Node) error {
	const deepest = 3
	misplaced := func() error {
		return fmt.Errorf("%s: %s is in the wrong place, and ignoring it could weaken the sandbox", l.at(key.Line), file.Dotted(path))
	}
	if choice := strayChoice(key.Value, value.Value); choice != "" {
		return hint.For(misplaced()).Hint("move %s under a top-level terminal:", choice)
	}
	if b := schema().child(key.Value); b != nil && b.setting == nil && value.Kind == yaml.MappingNode && losesGuard(b, value) {
		return hint.For(misplaced()).Hint("start %s: at the left margin", key.Value)
	}
	if len(path) == deepest {
		return nil
	}
	for key, value := range file.Pairs(value) {
		if err := l.findStrayGuard(file.Extend(path, key.Value), key, value); err != nil {
			return err
		}
	}
	return nil
}

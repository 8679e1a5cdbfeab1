package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// A layer collects what one source says.
type layer struct {
	env    *environment
	source setting.Source
	// at names the place of a node that starts on that line.
	at func(line int) string
	// budget is how many bytes variables may still add to the values.
	budget int

	entries  []*setting.Entry
	foreign  hermes.Keys
	warnings []string
}

func newLayer(env *environment, from setting.Source) *layer {
	return &layer{env: env, source: from, budget: file.MaxExpanded}
}

func (l *layer) isFile() bool {
	return l.source >= setting.HermesFile && l.source <= setting.RepositorySection
}

func (c *Config) addFile(name string, from setting.Source) error {
	f, err := file.Read(name)
	if d := c.sources.draft; d != nil && from == setting.BerthFile && file.IgnoreMissing(err) == nil {
		f.Content, err = d.edit(f)
	}
	if err != nil {
		return err
	}
	return c.addText(f, from)
}

func (c *Config) addText(f file.Text, from setting.Source) error {
	root, err := file.ReadSharedDocument(f, isForeign)
	if err != nil {
		return err
	}
	if err := c.takeSections(f, root); err != nil {
		return err
	}
	l := newLayer(c.env, from)
	l.at = f.At
	if err := l.read(schema(), nil, root.Line, root); err != nil {
		return err
	}
	if err := l.readProviderList(root); err != nil {
		return err
	}
	c.merge(l)
	return nil
}

func (c *Config) addFlags(assignments []string) error {
	l := newLayer(c.env, setting.CommandLine)
	for _, assignment := range assignments {
		key, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return hint.Errorf("--set needs KEY=VALUE, not %s", setting.Shown(assignment)).Hint("for example, --set agent.max_turns=30")
		}
		if err := l.readTyped("command line", key, value); err != nil {
			return err
		}
	}
	c.merge(l)
	return nil
}

// readTyped reads a dotted key and its value as the user typed them.
func (l *layer) readTyped(origin, key, value string) error {
	key = strings.TrimSpace(key)
	path, b := schema().find(key, ".")
	if b == nil {
		return unknownKey(key)
	}
	// A mistyped key after a placeholder reads as part of that name.
	if b.setting == nil && setting.IsPlaceholder(b.name) && !isInlineSection(value) {
		return unknownKey(key)
	}
	return l.readString(origin, b, path, value)
}

// readString reads a value that comes as a string rather than as YAML.
func (l *layer) readString(origin string, b *branch, path []string, value string) error {
	l.at = func(int) string { return origin }
	value = strings.TrimSpace(value)
	if value == "null" {
		return nil
	}
	n := file.Scalar(value)
	structured := b.setting == nil && isInlineSection(value) || b.setting != nil && b.setting.Kind.Shape >= setting.FreeForm
	if structured {
		if parsed := file.Inline(value); parsed != nil {
			n = parsed
		}
	}
	return l.read(b, path, 0, n)
}

func isInlineSection(value string) bool { return strings.HasPrefix(strings.TrimSpace(value), "{") }

// read takes in the node that stands at a branch. line is where its key is.
func (l *layer) read(b *branch, path []string, line int, n *yaml.Node) error {
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		return hint.Errorf("%s: %s: YAML tags are not supported", l.at(line), file.Dotted(path)).
			Hint("put quotes round a value that starts with !")
	case file.IsUnset(n):
		return nil
	case b.setting != nil:
		return l.readSetting(b, path, line, n)
	case isSection(n):
		return l.readSection(b, path, n)
	case n.Kind == yaml.ScalarNode && strings.Contains(n.Value, ":\u00a0"): // YAML takes the key and its value for one text
		return hint.Errorf("%s: a no-break space follows the colon", l.at(n.Line)).Hint("type a plain space in its place")
	case n.Kind == yaml.ScalarNode && isModelSection(path):
		return l.readSetting(b.child("default"), path, line, n)
	case n.Kind == yaml.SequenceNode && b.name == "models":
		return nil // Hermes Agent also takes a plain list of a provider's models
	}
	example := file.Dotted(path)
	for b.setting == nil {
		b = b.children[0]
		example += "." + b.name
	}
	err := fmt.Errorf("%s: %s is a section and cannot hold a value", l.at(line), file.Dotted(path))
	return hint.For(err).Hint("set one of its keys, such as %s", example)
}

// isSection reports whether a node can stand for a section, which may be empty.
func isSection(n *yaml.Node) bool { return n.Kind == yaml.MappingNode || file.IsEmpty(n) }

// isModelSection recognises the one section that may be a plain string.
func isModelSection(path []string) bool { return slices.Equal(path, []string{"model"}) }

func (l *layer) readSection(b *branch, path []string, n *yaml.Node) error {
	for key, value := range file.Pairs(n) {
		var err error
		switch child := b.child(key.Value); {
		case child == nil && len(path) == 0 && key.Value == hermes.ProviderList && l.isFile(): // readProviderList takes it
		case child == nil:
			err = l.readUnknown(b, path, key, value)
		case userfile.HasEscaped(key.Value):
			err = explain(userfile.ErrNotUTF8, l.at(key.Line), "a name in "+file.Dotted(path), nil)
		case l.isHermessOwn(child, value):
			l.foreign = append(l.foreign, hermes.Key{Name: file.Dotted(file.Extend(path, key.Value)), Line: key.Line, Value: value, At: l.at})
		default:
			err = l.read(child, file.Extend(path, key.Value), key.Line, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isHermessOwn reports whether a value in Hermes Agent's file stands in the place of a section that not every
// session needs, and is no section. Hermes passes over such a value too.
func (l *layer) isHermessOwn(b *branch, value *yaml.Node) bool {
	return l.source == setting.HermesFile && b.setting == nil && b.name != "model" && !isSection(value) && b.onDemand()
}

// readProviderList reads each entry of the older list of providers as a block under providers, unless that has one of its name.
func (l *layer) readProviderList(root *yaml.Node) error {
	_, list := file.Member(root, hermes.ProviderList)
	if list == nil {
		return nil
	}
	for i, item := range list.Content {
		_, name := file.Member(item, "name")
		if list.Kind == yaml.MappingNode && i%2 == 1 { // as people write it by analogy
			name = list.Content[i-1]
		}
		if name == nil || file.IsUnset(name) || !isSection(item) {
			continue
		}
		path := []string{"providers", provider.Slug(name.Value)}
		if slices.ContainsFunc(l.entries, func(e *setting.Entry) bool { return len(e.Path) > 2 && slices.Equal(e.Path[:2], path) }) {
			continue
		}
		if err := l.readSection(schema().at(path...), path, item); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) readSetting(b *branch, path []string, line int, n *yaml.Node) error {
	s := b.setting
	e := &setting.Entry{Path: setting.Fill(s.Key, path), Setting: s, Node: n, Source: l.source, Origin: l.at(line), Respelled: b.respelled}
	var err error
	if e.Value, err = l.convert(s.Kind, n); err != nil {
		e.Value, e.Err = nil, explain(err, e.Origin, file.Dotted(path), s.Kind)
		if !canWait(err) && !l.mayGoUnused(s) {
			return e.Err
		}
	}
	l.entries = append(l.entries, e)
	return nil
}

// mayGoUnused reports whether a setting is in a part of Hermes Agent's file that Berth may never use, such as another
// provider or backend. A wrong value there is an error only when it is needed.
func (l *layer) mayGoUnused(s *setting.Setting) bool {
	section, _, _ := strings.Cut(s.Key, ".")
	everySessionUses := []string{"model", "agent", "prompt_caching", "fallback_providers", "fallback_model"}
	return l.source == setting.HermesFile && s.Is(setting.OnDemand) && !slices.Contains(everySessionUses, section)
}

// explain adds to a value's problem its place and its cure.
func explain(err error, origin, key string, k *setting.Kind) error {
	err = fmt.Errorf("%s: %s: %w", origin, key, err)
	if unset, ok := errors.AsType[setting.UnsetError](err); ok {
		return unset.Explain(err)
	}
	if errors.Is(err, userfile.ErrNotUTF8) {
		return hint.For(err).Hint("save the file as UTF-8")
	}
	return hint.For(err).Hint("use %s", k.Want)
}

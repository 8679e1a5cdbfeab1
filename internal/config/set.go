package config

import (
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/hint"
)

// Set checks a value and writes it to Berth's config.yaml, or to Options.File.
// It returns the file that now holds the value.
//
// A key in capitals is a variable and goes to Berth's .env. So does a secret
// setting, with a reference to it in the YAML. An empty value unsets the key.
// Nothing else in the file has to be right, so that Set can repair it.
func Set(o Options, key, value string) (file string, err error) {
	if value = strings.TrimSpace(value); value == "" || value == "null" {
		return Unset(o, key)
	}
	w, err := newWriter(o)
	if err != nil {
		return "", err
	}
	if isVariableKey(key) {
		if err := w.checkVariable(key, value); err != nil {
			return "", err
		}
		return w.dotenv, w.setVariable(key, value)
	}
	l := newLayer(w.env, commandLine)
	if err := l.readTyped("config set", key, value); err != nil {
		return "", err
	}
	for _, e := range l.entries {
		if err := checkEntry(o, e); err != nil {
			return "", err
		}
	}
	return w.setEntries(l.entries)
}

// Unset removes a key, a section or a variable from the file that Set would
// write it to, and returns that file. A key that is in the file can be removed
// whether or not Berth knows it. A known key that is not there is no error.
func Unset(o Options, key string) (file string, err error) {
	w, err := newWriter(o)
	if err != nil {
		return "", err
	}
	if isVariableKey(key) {
		return w.dotenv, w.setVariable(key, "")
	}
	var secrets []string
	err = w.update(w.config, func(f textFile) (string, error) {
		text, err := removeKey(f, key)
		secrets = w.lostSecrets(f.text, text)
		return text, err
	})
	for _, name := range secrets {
		if err == nil {
			err = w.setVariable(name, "")
		}
	}
	return w.config, err
}

// A writer changes Berth's own two files.
type writer struct {
	env            *environment
	config, dotenv string
	// secretPrefix differs for each config file, since they share one .env.
	secretPrefix string
}

func newWriter(o Options) (*writer, error) {
	env, err := newEnvironment(o.Environ)
	if err != nil {
		return nil, err
	}
	// The variables only help to check a value, and a broken .env must not
	// stand in the way of its own repair.
	_, _ = env.readHomes()
	w := &writer{env: env, dotenv: filepath.Join(env.home, dotenvName), secretPrefix: secretPrefix}
	if w.config, err = env.configFile(o.File); err != nil {
		return nil, err
	}
	if w.config != filepath.Join(env.home, configName) {
		w.secretPrefix += fmt.Sprintf("%08X_", crc32.ChecksumIEEE([]byte(w.config)))
	}
	return w, nil
}

func (w *writer) checkVariable(name, value string) error {
	switch {
	case name == "BERTH_HOME" || name == "HERMES_HOME":
		return hint.Errorf("%s has no effect in a .env file", name).Hint("export it in your shell")
	case strings.ContainsRune(value, 0):
		return hint.Errorf("%s cannot hold a NUL character", name).Hint("check the value")
	case strings.HasPrefix(name, berthPrefix) || strings.HasPrefix(name, terminalPrefix):
		return newLayer(w.env, commandLine).readVariable(name, variable{value: value, file: "config set"})
	}
	return nil
}

// checkEntry is stricter than Load, which must bear with Hermes Agent's file.
func checkEntry(o Options, e *entry) error {
	if e.err != nil && (!e.needsVariable() || !e.setting.is(onDemand)) {
		return e.err
	}
	if e.setting.kind == routes && holdsKey(e.node) {
		err := errors.New("a fallback's api_key would be written to the settings file")
		return hint.For(err).Hint("store it with `berth config set NAME KEY`, and write api_key: \"${NAME}\"")
	}
	// Any other name may be a provider that the user is about to add.
	name, _ := e.value.(string)
	if !strings.HasSuffix(e.setting.key, ".provider") || vendorNamed(name) != nil {
		return nil
	}
	near := nearest(name, vendorNames())
	if c, err := Load(o); near == "" || err == nil && len(c.under("providers", name)) > 0 {
		return nil
	}
	return hint.Errorf("there is no provider called %s", shown(name)).Hint("did you mean %s?", near)
}

func holdsKey(n *yaml.Node) bool {
	_, key := member(n, "api_key")
	return key != nil && !isUnset(key) && !hasReference(key.Value) || slices.ContainsFunc(n.Content, holdsKey)
}

// setEntries tries the edit, then stores the secrets, then writes the YAML, so
// that a failure leaves no reference to a variable that is not there.
func (w *writer) setEntries(entries []*entry) (file string, err error) {
	edit := func(f textFile) (text string, err error) {
		for _, e := range entries {
			if f.text, err = putSetting(f, e.path, e.setting, w.written(e)); err != nil {
				return "", err
			}
		}
		return f.text, nil
	}
	file = w.config
	for _, e := range entries {
		if !isSecret(e) {
			continue
		}
		if _, _, err := w.prepare(w.config, edit); err != nil {
			return "", err
		}
		if err := w.setVariable(w.variableFor(e), e.node.Value); err != nil {
			return "", err
		}
		file = w.dotenv
	}
	return file, w.update(w.config, edit)
}

// isSecret reports whether an entry's value must stay out of the YAML. Among
// headers and variables, that goes by the name.
func isSecret(e *entry) bool {
	return e.setting.is(secret) && looksSecret(e.path[len(e.path)-1]) && !hasReference(e.node.Value)
}

func (w *writer) variableFor(e *entry) string { return w.secretPrefix + variableFor(dotted(e.path)) }

// written returns the YAML for an entry.
func (w *writer) written(e *entry) *yaml.Node {
	k := e.setting.kind
	_, isString := e.value.(string)
	switch {
	case isSecret(e):
		return scalar("${" + w.variableFor(e) + "}")
	case k.shape == list || k.shape == commaList:
		items, _ := listItems(k, e.node) // checked when the entry was read
		return &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: items}
	case k.shape == single && !isString:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: e.node.Value} // a number or boolean, unquoted
	}
	return e.node
}

// lostSecrets lists the variables that Set made, and that an edit of the YAML
// leaves without a reference.
func (w *writer) lostSecrets(before, after string) []string {
	var lost []string
	for before != "" {
		var name string
		_, name, _, before = nextReference(before)
		if strings.HasPrefix(name, w.secretPrefix) && !strings.Contains(after, name+"}") {
			lost = append(lost, name)
		}
	}
	return lost
}

func (w *writer) setVariable(name, value string) error {
	return w.update(w.dotenv, func(f textFile) (string, error) { return assignVariable(f, name, value), nil })
}

package config

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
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

// putSetting returns the file's text with a setting at path and under no
// other spelling, in a repository's section if one is given. A nil value removes it.
func putSetting(f file.Text, section, path []string, s *setting.Setting, value *yaml.Node) (text string, err error) {
	if f.Content, err = editor.Rewrite(f, slices.Concat(section, path), value); err != nil {
		return "", err
	}
	for _, other := range hermes.Spellings {
		if other.Means != s.Key {
			continue
		}
		if f.Content, err = editor.Rewrite(f, slices.Concat(section, setting.Fill(other.Key, path)), nil); err != nil {
			return "", err
		}
	}
	return f.Content, nil
}

// removeKey returns the file's text without a dotted key.
func removeKey(f file.Text, key string) (string, error) {
	root, err := file.ReadDocument(f)
	if err != nil {
		return "", err
	}
	written, _, _ := file.Locate(root, key)
	if written != nil {
		if f.Content, err = editor.Rewrite(f, written, nil); err != nil {
			return "", err
		}
	}
	section, rest := splitSectionKey(key)
	switch path, b := schema().find(rest, "."); {
	case b != nil && b.setting != nil:
		return putSetting(f, section, setting.Fill(b.setting.Key, path), b.setting, nil)
	case written == nil && (b == nil || setting.IsPlaceholder(b.name)):
		return "", unknownKey(key)
	}
	return f.Content, nil
}

// editor changes keys in a settings file.
var editor = file.Editor{
	MainKey:    func(section []string) string { return schema().at(withoutSection(section)...).children[0].name },
	MayBeShort: func(section []string) bool { return isModelSection(withoutSection(section)) },
}

// Set checks a value and writes it to Berth's config.yaml, or to Options.File.
// It returns the file that now holds the value.
//
// A key in capitals is a variable and goes to Berth's .env. So does a secret
// setting, with a reference to it in the YAML. An empty value unsets the key.
// Nothing else in the file has to be right, so that Set can repair it.
func Set(o Options, key, value string) (changed string, err error) {
	if value = strings.TrimSpace(value); value == "" || value == "null" {
		return Unset(o, key)
	}
	w, err := newWriter(o)
	if err != nil {
		return "", err
	}
	if file.IsVariableKey(key) {
		if err := w.checkVariable(key, value); err != nil {
			return "", err
		}
		return w.dotenv, w.setVariable(key, value)
	}
	w.section, key = splitSectionKey(key)
	l := newLayer(w.env, setting.CommandLine)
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
func Unset(o Options, key string) (changed string, err error) {
	w, err := newWriter(o)
	if err != nil {
		return "", err
	}
	if file.IsVariableKey(key) {
		return w.dotenv, w.setVariable(key, "")
	}
	var secrets []string
	err = w.target(w.config).Update(func(f file.Text) (string, error) {
		text, err := removeKey(f, key)
		secrets = w.lostSecrets(f.Content, text)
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
	// section is the repository's section that settings go to, if any.
	section []string
}

func newWriter(o Options) (*writer, error) {
	env, err := newEnvironment(o)
	if err != nil {
		return nil, err
	}
	// The variables only help to check a value, and a broken .env must not
	// stand in the way of its own repair.
	_, _ = env.readHomes()
	w := &writer{env: env, config: env.configFile(), dotenv: filepath.Join(env.home, dotenvName), secretPrefix: setting.SecretPrefix}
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
	case strings.HasPrefix(name, setting.VariablePrefix) || strings.HasPrefix(name, hermes.TerminalPrefix):
		return newLayer(w.env, setting.CommandLine).readVariable(name, variable{value: value, file: "config set"})
	}
	return nil
}

// checkEntry is stricter than Load, which must bear with Hermes Agent's file.
func checkEntry(o Options, e *setting.Entry) error {
	if e.Err != nil && (!e.NeedsVariable() || !e.Setting.Is(setting.OnDemand)) {
		return e.Err
	}
	if e.Setting.Kind == setting.Routes && holdsKey(e.Node) {
		err := errors.New("a fallback's api_key would be written to the settings file")
		return hint.For(err).Hint("store it with `berth config set NAME KEY`, and write api_key: \"${NAME}\"")
	}
	// Any other name may be a provider that the user is about to add.
	name, _ := e.Value.(string)
	if !strings.HasSuffix(e.Setting.Key, ".provider") || provider.IsKnown(name) {
		return nil
	}
	near := setting.Nearest(name, provider.Names())
	if c, err := Load(o); near == "" || err == nil && len(c.entries.Under("providers", name)) > 0 {
		return nil
	}
	return provider.Unknown(name)
}

func holdsKey(n *yaml.Node) bool {
	_, key := file.Member(n, "api_key")
	return key != nil && !file.IsUnset(key) && !hasReference(key.Value) || slices.ContainsFunc(n.Content, holdsKey)
}

// setEntries tries the edit, then stores the secrets, then writes the YAML, so
// that a failure leaves no reference to a variable that is not there.
func (w *writer) setEntries(entries []*setting.Entry) (changed string, err error) {
	edit := func(f file.Text) (string, error) { return w.put(f, entries) }
	changed = w.config
	for _, e := range entries {
		variables := w.secretVariables(e)
		if len(variables) == 0 {
			continue
		}
		if err := w.target(w.config).Try(edit); err != nil {
			return "", err
		}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if err := w.setVariable(name, variables[name]); err != nil {
				return "", err
			}
		}
		changed = w.dotenv
	}
	return changed, w.target(w.config).Update(edit)
}

// put returns a file's text with the entries in it.
func (w *writer) put(f file.Text, entries []*setting.Entry) (text string, err error) {
	for _, e := range entries {
		if f.Content, err = putSetting(f, w.section, e.Path, e.Setting, w.written(e)); err != nil {
			return "", err
		}
	}
	return f.Content, nil
}

// secretVariables returns the variables that take an entry's secrets in place of the YAML.
func (w *writer) secretVariables(e *setting.Entry) map[string]string {
	if e.Setting.Kind == setting.Credentials {
		_, variables := withReferences(e.Node, w.variableFor(e))
		return variables
	}
	if isSecret(e) {
		return map[string]string{w.variableFor(e): e.Node.Value}
	}
	return nil
}

// isSecret reports whether an entry's value must stay out of the YAML. Among
// headers and variables, that goes by the name.
func isSecret(e *setting.Entry) bool {
	return e.Setting.Is(setting.Secret) && setting.LooksSecret(e.Path[len(e.Path)-1]) && !hasReference(e.Node.Value)
}

func (w *writer) variableFor(e *setting.Entry) string {
	prefix := w.secretPrefix
	if w.section != nil {
		prefix += fmt.Sprintf("%08X_", crc32.ChecksumIEEE([]byte(w.section[1])))
	}
	return prefix + setting.VariableFor(file.Dotted(e.Path))
}

// written returns the YAML for an entry.
func (w *writer) written(e *setting.Entry) *yaml.Node {
	k := e.Setting.Kind
	_, isString := e.Value.(string)
	switch {
	case isSecret(e):
		return file.Scalar("${" + w.variableFor(e) + "}")
	case k == setting.Credentials:
		list, _ := withReferences(e.Node, w.variableFor(e))
		return list
	case k.Shape == setting.List || k.Shape == setting.CommaList:
		items, _ := listItems(k, e.Node) // checked when the entry was read
		return &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: items}
	case k.Shape == setting.Single && !isString:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: e.Node.Value} // a number or boolean, unquoted
	}
	return e.Node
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
	return w.target(w.dotenv).Update(func(f file.Text) (string, error) { return file.AssignVariable(f, name, value), nil })
}

func (w *writer) target(name string) file.Target {
	return file.Target{Name: name, Private: name == w.dotenv, Check: w.refuseHermesFile}
}

func (w *writer) refuseHermesFile(path string) error {
	for _, name := range []string{configName, dotenvName} {
		if path == userfile.Resolve(filepath.Join(w.env.hermesHome, name)) {
			return hint.Errorf("%s is Hermes Agent's, and Berth never writes it", path).Hint("give Berth a file of its own; it reads both")
		}
	}
	return nil
}

package config

import (
	"errors"
	"maps"
	"slices"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// A ModelChoice is a main model with the way to it. An empty field leaves the settings as they are.
type ModelChoice struct {
	Provider, Model, BaseURL, Key string
}

// Preview returns the settings as they would be once the choice is saved. It writes nothing.
func (c ModelChoice) Preview(o Options) (_ *Config, err error) {
	if o.draft, err = c.draft(o); err != nil {
		return nil, err
	}
	preview, err := Load(o)
	if err != nil {
		return nil, err
	}
	for _, saved := range o.draft.entries {
		if e := preview.entries[file.Dotted(saved.Path)]; e != nil && e.Source > setting.BerthFile && e.Value != saved.Value {
			return nil, hint.Errorf("%s sets %s, and would beat the saved value", e.Origin, file.Dotted(e.Path)).Hint("remove it there first")
		}
	}
	return preview, nil
}

// Save writes the choice to Berth's settings, and returns their file. It removes what that file says of the former
// provider or model. If it does, it first keeps a copy of the file, and returns that too.
func (c ModelChoice) Save(o Options) (changed, backup string, err error) {
	d, err := c.draft(o)
	if err != nil {
		return "", "", err
	}
	w := d.writer
	if err := w.target(w.config).Try(d.edit); err != nil {
		return "", "", err
	}
	if before, _ := file.Read(w.config); d.removes(before) { // Try has reported any fault
		backup = w.config + ".before-setup"
		if err := w.target(backup).Update(func(file.Text) (string, error) { return before.Content, nil }); err != nil {
			return "", "", err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.variables)) {
		if err := w.setVariable(name, d.variables[name]); err != nil {
			return "", "", err
		}
	}
	return w.config, backup, w.target(w.config).Update(d.edit)
}

// draft returns the changes that put the choice in force.
func (c ModelChoice) draft(o Options) (*draft, error) {
	current, err := Load(o)
	if err != nil {
		return nil, err
	}
	d := &draft{variables: map[string]string{}}
	if d.writer, err = newWriter(o); err != nil {
		return nil, err
	}
	if current.MainProvider() != c.Provider || c.BaseURL != "" {
		d.stale = append(slices.Clone(provider.RouteKeys), "price")
	} else if c.Model != "" && c.Model != current.Model.Default {
		d.stale = []string{"price"}
	}
	err = errors.Join(d.set("providers."+c.Provider+".base_url", c.BaseURL), d.set("model.provider", c.Provider), d.set("model.default", c.Model))
	if err != nil || c.Key == "" {
		return d, err
	}
	o.draft = d
	keyless, err := Load(o)
	if err != nil {
		return nil, err
	}
	variable, key := keyless.KeyPlace()
	if variable != "" {
		d.variables[variable] = c.Key
		return d, nil
	}
	return d, d.set(key, c.Key)
}

// A draft is changes to Berth's two files that have not been written.
type draft struct {
	writer *writer
	// stale are the keys under model that go.
	stale     []string
	entries   []*setting.Entry
	variables map[string]string
}

// set adds a setting, unless its value is empty. A secret goes to a variable.
func (d *draft) set(key, value string) error {
	if value == "" {
		return nil
	}
	l := newLayer(d.writer.env, setting.CommandLine)
	if err := l.readTyped("your answer", key, value); err != nil {
		return err
	}
	for _, e := range l.entries {
		maps.Copy(d.variables, d.writer.secretVariables(e))
	}
	d.entries = append(d.entries, l.entries...)
	return nil
}

// edit returns the text of Berth's config.yaml with the changes.
func (d *draft) edit(f file.Text) (text string, err error) {
	if f.Content, err = d.withoutStale(f); err != nil {
		return "", err
	}
	return d.writer.put(f, d.entries)
}

func (d *draft) withoutStale(f file.Text) (text string, err error) {
	for _, key := range d.stale {
		if f.Content, err = removeKey(f, "model."+key); err != nil {
			return "", err
		}
	}
	return f.Content, nil
}

// removes reports whether the draft takes anything out of a file.
func (d *draft) removes(f file.Text) bool {
	text, _ := d.withoutStale(f) // edit reports any fault
	return text != f.Content
}

func (d *draft) addVariables(env *environment) {
	for name, value := range d.variables {
		env.vars[name] = variable{value: value, file: d.writer.dotenv}
	}
}

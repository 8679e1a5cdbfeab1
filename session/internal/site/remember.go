package site

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/store"
)

// sandboxSettings returns the settings for a session's sandbox, and notes in the session's record those that it keeps.
// A resumed session keeps what its command line chose, and what today's settings are silent on, so that its commands move nowhere unasked.
func (p *Planner) sandboxSettings(r *store.Session, overrides []string) (settings *config.Config, err error) {
	kept := p.Kept(r.Terminal)
	var set []string
	for _, s := range kept {
		set = append(set, s.Key+"="+s.Value)
	}
	settings = p.Settings
	if len(set)+len(overrides) > 0 {
		if settings, err = p.Settings.With(set, overrides); err != nil {
			return nil, err
		}
	}
	r.Terminal = kept
	for _, declared := range config.KeptSettings() {
		value, keep := valueToKeep(settings, declared)
		if keep && !slices.ContainsFunc(kept, func(s store.Setting) bool { return s.Key == declared.Key }) {
			r.Terminal = append(r.Terminal, store.Setting{Key: declared.Key, Value: value.Text, Typed: value.Flag})
		}
	}
	return settings, nil
}

// SettingsFor returns the settings that a session's next sandbox would have.
func (p *Planner) SettingsFor(r store.Session) (*config.Config, error) {
	return p.sandboxSettings(&r, nil)
}

// valueToKeep returns a setting's value as a session stores it, and whether the session should.
func valueToKeep(settings *config.Config, declared setting.Setting) (value setting.Value, keep bool) {
	value, _ = settings.Get(declared.Key) // a key with an error has no value to keep
	switch declared.Key {
	case "terminal.confine": // any other value could open the sandbox further than later settings ask
		return value, value.Text == "require"
	case "terminal.container_cpu", "terminal.container_memory": // only from Berth's own settings: a resumed session would take any other value as a ceiling for local and ssh too
		return value, settings.IsOwn(declared.Key)
	case "terminal.network_allow": // a file's list is the user's word of today, also when it has shrunk
		list, _ := json.Marshal(append([]string{}, settings.Terminal.NetworkAllow...)) // strings always encode
		value.Text = string(list)
		return value, value.Flag
	}
	if declared.Kind.Shape == setting.CommaList {
		value.Text = strings.ReplaceAll(value.Text, "\n", ",")
	}
	if declared.Kind == setting.HostPath {
		value.Text = setting.Absolute(value.Text)
	}
	return value, !value.Default && value.Text != ""
}

// Kept returns those of a session's own settings that beat today's.
func (p *Planner) Kept(own []store.Setting) (kept []store.Setting) {
	var replaced []string
	for _, s := range own {
		now, _ := p.Settings.Get(s.Key)
		if now.Default || s.Typed && !now.Flag {
			kept = append(kept, s)
		} else if s.Value != now.Text {
			replaced = append(replaced, s.Key)
		}
	}
	for _, backend := range all.Backends {
		if slices.Contains(replaced, backend.HostKey) { // another host has its own port and keys
			kept = slices.DeleteFunc(kept, func(s store.Setting) bool { return backend.Declares(s.Key) })
		}
	}
	return kept
}

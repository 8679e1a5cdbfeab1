package site

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
)

// lastingKeys say where a session's commands run, and within what limits. None
// is secret, and none is kept with a value that opens a sandbox further than it was.
var lastingKeys = strings.Fields(`backend confine git_depth lifetime_seconds container_cpu container_memory max_processes docker_image docker_run_as_host_user
	network_allow ssh_host ssh_user ssh_port ssh_key ssh_config ssh_known_hosts ssh_workspace_root
	singularity_image modal_image daytona_image cloud_max_seconds kubernetes_image kubernetes_context kubernetes_namespace
	kubernetes_runtime_class kubernetes_cpu_request kubernetes_memory_request`)

// sandboxSettings returns the settings for a session's sandbox, and notes them
// in its record. A resumed session keeps what its command line chose, and what
// today's settings are silent on, so that its commands move nowhere unasked.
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
	for _, name := range lastingKeys {
		key := "terminal." + name
		value, _ := settings.Get(key)
		if slices.Contains([]string{"ssh_key", "ssh_config", "ssh_known_hosts"}, name) {
			value.Text = anchored(value.Text)
		}
		lasts := !value.Default && value.Text != "" && (name != "confine" || value.Text == "require")
		if strings.HasPrefix(name, "container_") { // a kept value counts as Berth's own, and so would bound local and ssh
			lasts = settings.IsOwn(key)
		}
		if name == "network_allow" { // a file's list is the user's word of today, also when it has shrunk
			list, _ := json.Marshal(append([]string{}, settings.Terminal.NetworkAllow...)) // strings always encode
			lasts, value.Text = value.Flag, string(list)
		}
		if lasts && !slices.ContainsFunc(kept, func(s store.Setting) bool { return s.Key == key }) {
			r.Terminal = append(r.Terminal, store.Setting{Key: key, Value: value.Text, Typed: value.Flag})
		}
	}
	return settings, nil
}

// Kept returns those of a session's own settings that beat today's.
func (p *Planner) Kept(own []store.Setting) (kept []store.Setting) {
	otherHost := false
	for _, s := range own {
		now, _ := p.Settings.Get(s.Key)
		if now.Default || s.Typed && !now.Flag {
			kept = append(kept, s)
		} else if s.Key == "terminal.ssh_host" && s.Value != now.Text {
			otherHost = true // which has its own port and keys
		}
	}
	return slices.DeleteFunc(kept, func(s store.Setting) bool { return otherHost && strings.HasPrefix(s.Key, "terminal.ssh_") })
}

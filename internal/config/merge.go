package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/setting"
)

// merge lays a layer over the entries in force.
func (c *Config) merge(l *layer) {
	c.warn(l.warnings...)
	c.foreign = append(c.foreign, l.foreign...)
	for _, e := range l.entries {
		if strings.HasSuffix(e.Setting.Key, ".provider") && e.Path[0] != "agents" { // whose api_mode is the agent's own, and which have no key
			provider.DropOtherProvider(c.entries, e)
		}
	}
	for _, e := range l.entries {
		key := file.Dotted(e.Path)
		if other := c.entries[key]; other != nil && l.isFile() && slices.Contains(l.entries, other) {
			e = c.preferSpelling(e, other)
		}
		c.entries[key] = e
	}
}

// preferSpelling chooses between two spellings of a setting in one file.
func (c *Config) preferSpelling(a, b *setting.Entry) *setting.Entry {
	if a.Respelled {
		a, b = b, a
	}
	if a.Setting.Key == "agent.disabled_toolsets" && a.Err == nil && b.Err == nil { // neither list may give a toolset back
		a.Value = slices.Concat(a.Value.([]any), b.Value.([]any))
		return a
	}
	if !reflect.DeepEqual(a.Value, b.Value) {
		c.warn(fmt.Sprintf("%s: ignored, because %s also sets %s", b.Origin, a.Origin, file.Dotted(a.Path)))
	}
	return a
}

// settle turns the merged entries into the typed settings and the reports.
func (c *Config) settle() error {
	c.addDefaults(schema(), nil)
	backend, _ := all.Find(backends.Name(c.entries.Text("terminal.backend"))) // the entry has the error of an unknown name
	for _, e := range c.entries.Under() {
		if e.Err != nil && (!e.Setting.Is(setting.OnDemand) || backend.Declares(e.Setting.Key)) {
			return e.Err
		}
	}
	c.applyNetworkSwitch(backend)
	c.entries.Decode(&c.Settings)
	if c.entries["terminal.network"].Source == setting.BuiltIn {
		c.Terminal.Network = ""
	}
	if c.entries["agent.api_max_retries"].Source != setting.BuiltIn && c.entries["agent.outage_seconds"].Source == setting.BuiltIn {
		c.Agent.Outage = 0
	}
	c.Backend = backend
	c.Resolver = provider.NewResolver(c.Sections, c.entries, c.env)
	c.Unused = c.foreign.Names()
	c.Unhonoured = hermes.Unhonoured(backend.Unsupported, c.foreign, c.env.FirstVariable)
	c.checkToolsets()
	return nil
}

// addDefaults fills the gaps, also under each name that the user chose.
func (c *Config) addDefaults(b *branch, path []string) {
	if b.setting != nil && b.setting.Default != "" && !b.respelled && c.entries[file.Dotted(path)] == nil {
		c.entries[file.Dotted(path)] = c.env.Default(path)
	}
	for _, child := range b.children {
		switch {
		case !setting.IsPlaceholder(child.name):
			c.addDefaults(child, file.Extend(path, child.name))
		case len(path) == 1: // no deeper placeholder has defaults below it
			for _, name := range c.entries.NamesUnder(path...) {
				c.addDefaults(child, file.Extend(path, name))
			}
		}
	}
}

// applyNetworkSwitch lets a backend's own switch, such as docker_network: false,
// stand for network: none, unless a higher layer chooses the network.
func (c *Config) applyNetworkSwitch(backend backends.Factory) {
	chosen := c.entries["terminal.network"]
	for _, s := range backend.Settings {
		if e := c.entries[s.Key]; s.Is(setting.AllowsNetwork) && e != nil && e.Value == false && e.Source >= chosen.Source {
			chosen.Value = "none"
			chosen.Source, chosen.Origin = e.Source, e.Origin
		}
	}
}

// checkToolsets warns of a misspelt toolset that was meant to be disabled. It
// cannot be an error, since an MCP server or a plug-in may have that name.
func (c *Config) checkToolsets() {
	known := []string{"terminal", "file", "delegation", "memory", "skills", "todo", "web"}
	for _, name := range c.Agent.DisabledToolsets {
		if near := setting.Nearest(name, known); near != "" && near != name {
			origin := c.entries["agent.disabled_toolsets"].Origin
			c.warn(fmt.Sprintf("%s: agent.disabled_toolsets: there is no toolset %s; did you mean %s?", origin, name, near))
		}
	}
}

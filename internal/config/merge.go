package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// merge lays a layer over the entries in force.
func (c *Config) merge(l *layer) {
	c.warn(l.warnings...)
	c.foreign = append(c.foreign, l.foreign...)
	for _, e := range l.entries {
		if strings.HasSuffix(e.setting.key, ".provider") {
			c.leaveProvider(e)
		}
	}
	for _, e := range l.entries {
		key := dotted(e.path)
		if other := c.entries[key]; other != nil && other.source == e.source && l.isFile() {
			e = c.preferSpelling(e, other)
		}
		c.entries[key] = e
	}
}

// preferSpelling chooses between two spellings of a setting in one file.
func (c *Config) preferSpelling(a, b *entry) *entry {
	if a.respelled {
		a, b = b, a
	}
	if !reflect.DeepEqual(a.value, b.value) {
		c.warn(fmt.Sprintf("%s: ignored, because %s also sets %s", b.origin, a.origin, dotted(a.path)))
	}
	return a
}

// leaveProvider drops what lower layers say of the way to a provider when e
// names another, so that one provider's key is never sent to the next.
func (c *Config) leaveProvider(e *entry) {
	section := dotted(e.path[:len(e.path)-1]) + "."
	baseURL := c.text(section + "base_url")
	named, _ := e.value.(string)
	if providerOf(named, baseURL) == providerOf(c.text(section+"provider"), baseURL) {
		return
	}
	for _, name := range []string{"base_url", "api_key", "api_mode"} {
		if lower := c.entries[section+name]; lower != nil && lower.source < e.source {
			delete(c.entries, section+name)
		}
	}
}

// text returns the string that a key has in force, or "".
func (c *Config) text(key string) string {
	if e := c.entries[key]; e != nil {
		s, _ := e.value.(string)
		return s
	}
	return ""
}

// under returns the entries at or below a path, sorted by key.
func (c *Config) under(path ...string) []*entry {
	var found []*entry
	for _, e := range c.entries {
		if hasPrefix(e.path, path) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *entry) int { return slices.Compare(a.path, b.path) })
	return found
}

// settle turns the merged entries into the typed settings and the reports.
func (c *Config) settle() error {
	c.addDefaults(schema(), nil)
	c.applyDockerNetwork()
	for _, e := range c.under() {
		switch {
		case e.err == nil:
			assign(reflect.ValueOf(&c.Settings).Elem(), e.path, e.value)
		case !e.setting.is(onDemand) || strings.HasPrefix(e.setting.key, "terminal."+c.text("terminal.backend")+"_"):
			return e.err
		}
	}
	if c.entries["terminal.network"].source == builtIn {
		c.Terminal.Network = ""
	}
	for _, f := range c.foreign {
		c.Unused = append(c.Unused, f.name)
	}
	slices.Sort(c.Unused)
	c.Unused = slices.Compact(c.Unused)
	c.Unhonoured = c.unhonoured()
	c.checkToolsets()
	return nil
}

// addDefaults fills the gaps, also under each name that the user chose.
func (c *Config) addDefaults(b *branch, path []string) {
	if b.setting != nil && b.setting.def != "" && !b.respelled && c.entries[dotted(path)] == nil {
		c.entries[dotted(path)] = c.defaultEntry(b.setting, path)
	}
	for _, child := range b.children {
		switch {
		case !isPlaceholder(child.name):
			c.addDefaults(child, extend(path, child.name))
		case len(path) == 1: // no deeper placeholder has defaults below it
			for _, name := range c.namesUnder(path...) {
				c.addDefaults(child, extend(path, name))
			}
		}
	}
}

// namesUnder lists the keys of a section that hold a value.
func (c *Config) namesUnder(path ...string) []string {
	var found []string
	for _, e := range c.under(path...) {
		found = append(found, e.path[len(path)])
	}
	return slices.Compact(found)
}

// applyDockerNetwork lets docker_network: false stand for network: none,
// unless a higher layer chooses the network.
func (c *Config) applyDockerNetwork() {
	docker, chosen := c.entries["terminal.docker_network"], c.entries["terminal.network"]
	if c.text("terminal.backend") == "docker" && docker.value == false && docker.source >= chosen.source {
		chosen.value, chosen.source, chosen.origin = "none", docker.source, docker.origin
	}
}

// checkToolsets warns of a misspelt toolset that was meant to be disabled. It
// cannot be an error, since an MCP server or a plug-in may have that name.
func (c *Config) checkToolsets() {
	known := []string{"terminal", "file", "delegation", "memory", "skills", "todo", "web"}
	for _, name := range c.Agent.DisabledToolsets {
		if near := nearest(name, known); near != "" && near != name {
			origin := c.entries["agent.disabled_toolsets"].origin
			c.warn(fmt.Sprintf("%s: agent.disabled_toolsets: there is no toolset %s; did you mean %s?", origin, name, near))
		}
	}
}

package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/secrets"
	"github.com/berth/berth/internal/config/setting"
)

// Carried are settings on their way to another machine, where they take the place of all files and variables.
// They hold keys, so they are never stored.
type Carried struct {
	Entries   []CarriedEntry
	Variables []CarriedVariable
}

// A CarriedEntry is one setting's value.
type CarriedEntry struct {
	Path   []string
	YAML   string
	Source setting.Source
	Origin string
	// AsWritten says that the value has a fault, such as a variable that is not set, which is reported if the value is needed.
	AsWritten bool
}

// A CarriedVariable is a variable with the line of the .env that has set it, if any.
type CarriedVariable struct{ Name, Value, File string }

// Need says which keys a run needs.
type Need struct {
	Endpoints []provider.Endpoint
	// Agents names hosted agents, and Variables any further variables.
	Agents, Variables []string
}

var (
	// staysHere has the sections that name programs and files of this machine.
	staysHere = []string{"mcp_servers", "notify", "skills", "security"}
	// forModels has the sections that may hold the keys of models which a run does not use.
	forModels = []string{"model", "providers", "fallback_providers", "fallback_model", "auxiliary", "delegation"}
)

// IsCarried reports whether the settings have come from another machine.
func (c *Config) IsCarried() bool { return c.sources.Carried != nil }

// Carry returns the settings for a run on another machine, with no other keys than those that the run needs.
func (c *Config) Carry(need Need) (*Carried, error) {
	carried := &Carried{}
	keys := newKeyFilter(c.Secrets(), need.Endpoints)
	ofBackends := backendSettings()
	for _, e := range c.entries.Under() {
		data, section := e.Data(), e.Path[0]
		switch {
		case e.Source == setting.BuiltIn, slices.Contains(staysHere, section), slices.Contains(ofBackends, *e.Setting):
			continue
		case section == "agents" && !slices.Contains(need.Agents, e.Path[1]):
			continue
		case slices.Contains(forModels, section):
			data = keys.without(e.Path[len(e.Path)-1], data)
		}
		entry := CarriedEntry{Path: e.Path, Source: e.Source, Origin: e.Origin, AsWritten: e.Err != nil}
		if !c.IsOwn(file.Dotted(e.Path)) {
			entry.Source = min(entry.Source, setting.HermesFile)
		}
		if err := carried.add(entry, data); err != nil {
			return nil, err
		}
	}
	names := slices.Concat(need.Variables, provider.AddressVariables(), c.forwardedNames(commonSettings))
	for _, name := range slices.Sorted(maps.Keys(c.env.vars)) {
		if v := c.env.vars[name]; v.err == nil && (slices.Contains(names, name) || c.IsKeyVariable(name) && keys.isAPIKey(v.value)) {
			carried.Variables = append(carried.Variables, CarriedVariable{name, v.value, v.file})
		}
	}
	return carried, c.carryBlockedSites(carried)
}

func (carried *Carried) add(entry CarriedEntry, data any) error {
	if data == nil {
		return nil
	}
	text, err := yaml.Marshal(data)
	entry.YAML = string(text)
	carried.Entries = append(carried.Entries, entry)
	return err
}

// carryBlockedSites puts the lines of the blocklist's files in the place of their names.
func (c *Config) carryBlockedSites(carried *Carried) error {
	rules, err := c.BlockedSites()
	if err != nil || len(rules) == 0 {
		return err
	}
	entry := func(key string) CarriedEntry {
		return CarriedEntry{Path: []string{"security", "website_blocklist", key}, Source: setting.BerthFile, Origin: "security.website_blocklist"}
	}
	if err := carried.add(entry("enabled"), true); err != nil {
		return err
	}
	return carried.add(entry("domains"), rules)
}

// A keyFilter tells the keys of some endpoints from all other secrets.
type keyFilter struct {
	apiKeys []string
	unused  []secrets.Secret
}

func newKeyFilter(known []secrets.Secret, endpoints []provider.Endpoint) (f keyFilter) {
	var sent string
	for _, e := range endpoints {
		f.apiKeys = append(f.apiKeys, e.APIKey)
		sent += fmt.Sprintln(e.APIKey, e.BaseURL, e.Headers, e.ExtraBody)
	}
	f.unused = slices.DeleteFunc(known, func(s secrets.Secret) bool { return strings.Contains(sent, s.Value) })
	return f
}

func (f keyFilter) isAPIKey(value string) bool {
	value = strings.TrimSpace(value)
	return value != "" && slices.Contains(f.apiKeys, value)
}

// without returns nil for a value with a key that is not needed, and a list without such items.
func (f keyFilter) without(name string, data any) any {
	if items, isList := data.([]any); isList {
		return slices.DeleteFunc(slices.Clone(items), func(item any) bool { return f.without("", item) == nil })
	}
	text := setting.Format(data)
	if name == "api_key" && !f.isAPIKey(text) && !hasReference(text) {
		return nil
	}
	if slices.ContainsFunc(f.unused, func(s secrets.Secret) bool { return strings.Contains(text, s.Value) }) {
		return nil
	}
	return data
}

// addCarried takes the place of the layers. The pairs of [Config.With] keep their ranks around those of the first command line.
func (c *Config) addCarried(o Options) error {
	for _, v := range o.Carried.Variables {
		c.env.vars[v.Name] = variable{value: v.Value, file: v.File}
	}
	if err := c.addCarriedEntries(o.Carried, false); err != nil {
		return err
	}
	if err := c.addFlags(o.weaker); err != nil {
		return err
	}
	if err := c.addCarriedEntries(o.Carried, true); err != nil {
		return err
	}
	return c.addFlags(o.Set)
}

func (c *Config) addCarriedEntries(carried *Carried, typed bool) error {
	for _, e := range carried.Entries {
		if typed != (e.Source == setting.CommandLine) {
			continue
		}
		var document yaml.Node
		b := schema().at(e.Path...)
		if err := yaml.Unmarshal([]byte(e.YAML), &document); err != nil || b == nil || b.setting == nil || len(document.Content) == 0 {
			return fmt.Errorf("%s: this Berth does not know the setting %s", e.Origin, file.Dotted(e.Path))
		}
		env := *c.env
		env.isLiteral = !e.AsWritten
		l := newLayer(&env, e.Source)
		l.at = func(int) string { return e.Origin }
		if err := l.readSetting(b, e.Path, 0, document.Content[0]); err != nil {
			return err
		}
		c.entries[file.Dotted(e.Path)] = l.entries[0]
	}
	return nil
}

package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/secrets"
	"github.com/berth/berth/internal/config/setting"
)

// Secrets returns the secrets of both homes, of the settings, and of the
// variables that Berth reads or passes on: also those that a higher layer has
// replaced, or that Berth has no use for. Each value comes once, always under the same name.
func (c *Config) Secrets() []secrets.Secret {
	var found secrets.List
	homes := slices.Compact([]string{c.Home, c.HermesHome, c.HermesRoot})
	for _, home := range homes {
		f, _ := file.Read(filepath.Join(home, dotenvName)) // Load has reported any fault
		for _, a := range file.ParseDotenv(f.Lines()) {
			found.AddVariable(a.Name, c.expanded(a.Value, a.Literal))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.env.vars)) {
		if v := c.env.vars[name]; v.file != "" {
			found.AddVariable(name, v.value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.env.vars)) {
		if c.IsKeyVariable(name) { // the keys of search services have such names too
			found.Add(name, c.Getenv(name))
		}
	}
	for _, name := range append(c.forwardedNames(table), proxyVariables...) {
		found.AddNamed(name, c.Getenv(name))
	}
	for _, e := range c.entries.Under() {
		c.addData(&found, file.Dotted(e.Path), e.Data())
	}
	for _, f := range c.foreign {
		c.addData(&found, f.Name, setting.AsWritten(f.Value))
	}
	for _, home := range homes {
		f, _ := file.Read(filepath.Join(home, configName))
		if root, err := file.ReadSharedDocument(f, isForeign); err == nil { // with Options.File, nobody needs it to be sound
			c.addData(&found, "", setting.AsWritten(root))
		}
	}
	return found
}

// proxyVariables may hold a password, and reach commands unasked.
var proxyVariables = strings.Fields("HTTPS_PROXY https_proxy HTTP_PROXY http_proxy ALL_PROXY all_proxy GOPROXY PIP_INDEX_URL PIP_EXTRA_INDEX_URL")

// expanded returns nothing for a value that refers to a variable that is not set.
func (c *Config) expanded(value string, literal bool) string {
	if !literal {
		value, _ = c.env.Expand(value)
	}
	return value
}

// addData goes through a setting's value, or a whole file.
func (c *Config) addData(found *secrets.List, name string, data any) {
	switch data := data.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(data)) {
			c.addData(found, strings.TrimPrefix(name+"."+key, "."), data[key])
		}
	case []any:
		flag := ""
		for _, item := range data {
			c.addData(found, name+flag, item)
			// Among a program's arguments, a flag names the value after it.
			text, _ := item.(string)
			if flag = ""; strings.HasPrefix(text, "--") && !strings.Contains(text, "=") {
				flag = "." + text[2:]
			}
		}
	case nil:
	default:
		value := c.expanded(setting.Format(data), false)
		if strings.HasSuffix(name, "terminal.credentials.value") {
			found.Add(name, value)
		}
		found.AddNamed(name, value)
	}
}

package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Secret is a value that must not be shown, under the name of its variable or setting.
type Secret struct{ Name, Value string }

// Secrets returns the secrets of both homes, of the settings, and of the
// variables that Berth reads or passes on: also those that a higher layer has
// replaced, or that Berth has no use for. Each value comes once, always under the same name.
func (c *Config) Secrets() []Secret {
	var found secrets
	homes := slices.Compact([]string{c.Home, c.HermesHome})
	for _, home := range homes {
		f, _ := readText(filepath.Join(home, dotenvName)) // Load has reported any fault
		for _, a := range parseDotenv(f.lines()) {
			found.addVariable(a.name, c.expanded(a.value, a.literal))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.env.vars)) {
		if v := c.env.vars[name]; v.file != "" {
			found.addVariable(name, v.value)
		}
	}
	for _, name := range c.keyVariables() {
		found.add(name, c.Getenv(name))
	}
	for _, name := range slices.Concat(c.Terminal.EnvPassthrough, c.Terminal.DockerForwardEnv, proxyVariables) {
		found.addNamed(name, c.Getenv(name))
	}
	for _, e := range c.under() {
		c.addData(&found, dotted(e.path), e.data())
	}
	for _, f := range c.foreign {
		c.addData(&found, f.name, asWritten(f.node))
	}
	for _, home := range homes {
		f, _ := readText(filepath.Join(home, configName))
		if root, err := readDocument(f); err == nil { // with Options.File, nobody needs it to be sound
			c.addData(&found, "", asWritten(root))
		}
	}
	return found
}

// proxyVariables may hold a password, and reach commands unasked.
var proxyVariables = strings.Fields("HTTPS_PROXY https_proxy HTTP_PROXY http_proxy ALL_PROXY all_proxy GOPROXY PIP_INDEX_URL PIP_EXTRA_INDEX_URL")

// keyVariables returns the variables that hold a provider's key, whatever they are called.
func (c *Config) keyVariables() (names []string) {
	for _, v := range vendors {
		names = append(names, v.keyVariables...)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		names = append(names, c.Providers[name].KeyEnv)
	}
	for _, fallback := range slices.Concat(c.FallbackProviders, c.FallbackModel) {
		names = append(names, fallback.KeyEnv)
	}
	return append(names, "TAVILY_API_KEY", "BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY")
}

// expanded returns nothing for a value that refers to a variable that is not set.
func (c *Config) expanded(value string, literal bool) string {
	if budget := maxBytes; !literal {
		value, _ = c.env.expand(value, &budget)
	}
	return value
}

// addData goes through a setting's value, or a whole file.
func (c *Config) addData(found *secrets, name string, data any) {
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
		found.addNamed(name, c.expanded(format(data), false))
	}
}

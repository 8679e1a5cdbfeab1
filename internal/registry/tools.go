package registry

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The tools' defaults.
const (
	goProxy      = "https://proxy.golang.org,direct"
	goSumDB      = "sum.golang.org"
	npmRegistry  = "https://registry.npmjs.org/"
	yarnRegistry = "https://registry.yarnpkg.com/"
	pipIndex     = "https://pypi.org/simple"
	cargoIndex   = "https://index.crates.io/"
)

func (u User) readGo(f *Found) {
	root := cmp.Or(u.env["GOROOT"], u.installation("go"))
	saved := u.settings(filepath.Join(root, "go.env"), cmp.Or(u.env["GOENV"], filepath.Join(u.configDir(), "go", "env")))
	proxy, sumDB := cmp.Or(u.env["GOPROXY"], saved["GOPROXY"], goProxy), cmp.Or(u.env["GOSUMDB"], saved["GOSUMDB"], goSumDB)
	f.addGo(proxy, sumDB)
	f.set("GOPROXY", unless(proxy, goProxy))
	f.set("GOSUMDB", unless(sumDB, goSumDB))
}

func (f *Found) addGo(proxies, sumDB string) {
	urls := strings.FieldsFunc(proxies, func(r rune) bool { return r == ',' || r == '|' || r == ' ' })
	// GOSUMDB is name[+key] and, unless that name is its host, a URL.
	if fields := strings.Fields(sumDB); len(fields) == 1 {
		name, _, _ := strings.Cut(fields[0], "+")
		urls = append(urls, name)
	} else if len(fields) > 1 {
		urls = append(urls, fields[1])
	}
	for _, url := range urls {
		if strings.Contains(url, ":/") {
			f.add(url)
		} else if strings.ContainsAny(url, ".:/") { // which off and direct do not
			f.add("https://" + url)
		}
	}
}

func (u User) readNPM(f *Found) {
	given := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(u.env)) {
		if key, ok := strings.CutPrefix(strings.ToLower(name), "npm_config_"); ok {
			given[key] = u.env[name]
		}
	}
	own := cmp.Or(given["userconfig"], u.inHome(".npmrc"))
	prefix := cmp.Or(given["prefix"], u.settings(own)["prefix"], u.installation("node"))
	config := u.settings(cmp.Or(given["globalconfig"], filepath.Join(prefix, "etc", "npmrc")), own)
	for key, value := range config {
		config[key] = u.expand(value)
	}
	maps.Copy(config, given)
	registry := cmp.Or(config["registry"], npmRegistry)
	f.add(registry, yarnRegistry)
	f.set("NPM_CONFIG_REGISTRY", "")
	f.set("npm_config_registry", unless(registry, npmRegistry))
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if isScope(key) {
			f.add(config[key])
			f.set("npm_config_"+key, config[key])
		}
	}
}

// expand fills in ${NAME}, as npm does, but in the scheme and host alone: a token may stand in the path.
func (u User) expand(url string) string {
	parts := strings.SplitN(url, "/", 4)
	for i := range min(len(parts), 3) {
		parts[i] = os.Expand(parts[i], func(name string) string { return u.env[name] })
	}
	return strings.Join(parts, "/")
}

func isScope(key string) bool {
	return strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
}

func (u User) readPip(f *Found) {
	config := u.settings("/etc/xdg/pip/pip.conf", "/etc/pip.conf", u.inHome(".pip/pip.conf"), u.inHome(".config/pip/pip.conf"),
		filepath.Join(u.configDir(), "pip", "pip.conf"), u.env["PIP_CONFIG_FILE"])
	option := func(name string) string {
		key := strings.ToLower(strings.TrimPrefix(name, "PIP_"))
		dashed := strings.ReplaceAll(key, "_", "-")
		value := cmp.Or(u.env[name], config["install."+dashed], config["install."+key], config["global."+dashed], config["global."+key])
		f.set(name, value)
		return value
	}
	f.add(cmp.Or(option("PIP_INDEX_URL"), pipIndex))
	f.add(strings.Fields(option("PIP_EXTRA_INDEX_URL"))...)
	option("PIP_TRUSTED_HOST") // without which pip skips an index on plain HTTP
}

// readCargo always adds crates.io, since no variable can tell a sandbox's cargo of a replacement.
func (u User) readCargo(f *Found) {
	f.add(cargoIndex)
	home := cmp.Or(u.env["CARGO_HOME"], u.inHome(".cargo"))
	indexes := map[string]string{}
	config := u.settings(filepath.Join(home, "config.toml"), filepath.Join(home, "config"))
	for _, key := range slices.Sorted(maps.Keys(config)) {
		value := config[key]
		if _, inline, ok := strings.Cut(value, "index"); ok && strings.HasPrefix(value, "{") { // name = { index = "URL" }
			key, value = key+".index", unquote(strings.TrimLeft(inline, " ="))
		}
		if strings.HasPrefix(key, "source.") && strings.HasSuffix(key, ".registry") {
			f.add(value)
		}
		indexes["CARGO_"+strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))] = value
	}
	maps.Copy(indexes, u.env)
	for _, name := range slices.Sorted(maps.Keys(indexes)) {
		if strings.HasPrefix(name, "CARGO_REGISTRIES_") && strings.HasSuffix(name, "_INDEX") {
			f.add(indexes[name])
			f.set(name, indexes[name])
		}
	}
}

func unless(value, usual string) string {
	if value == usual {
		return ""
	}
	return value
}

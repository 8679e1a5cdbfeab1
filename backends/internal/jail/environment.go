package jail

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/backends/internal/envvar"
)

// harmless variables reach commands, as do those that begin with LC_.
var harmless = []string{
	"LANG", "LANGUAGE", "TZ", "USER", "LOGNAME", "NO_COLOR",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "no_proxy", "all_proxy",
	"GOFLAGS", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "GOINSECURE", "GOTOOLCHAIN", "GOEXPERIMENT",
	"CGO_ENABLED", "CC", "CXX", "RUSTUP_TOOLCHAIN", "RUST_BACKTRACE", "PYENV_VERSION", "RBENV_VERSION",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "npm_config_registry", "NPM_CONFIG_REGISTRY",
}

// certificateVariables name files of trusted certificates, which commands are shown.
var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE",
}

// homeVariables lead to the user's own caches, so they go with the user's own home.
var homeVariables = []string{"GOPATH", "GOCACHE", "GOMODCACHE", "CARGO_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"}

// unattended keeps programs from waiting for a person.
var unattended = map[string]string{
	"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "EDITOR": "true", "GIT_EDITOR": "true",
	"GIT_TERMINAL_PROMPT": "0", "DEBIAN_FRONTEND": "noninteractive", "PYTHONUNBUFFERED": "1",
}

// Unattended returns the names of the variables in env that keep programs from waiting for a person.
func Unattended(env []string) (names []string) {
	for name, value := range unattended {
		if slices.Contains(env, name+"="+value) {
			names = append(names, name)
		}
	}
	return names
}

var urlCredentials = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|://)[^/@\s]+@`) })

// host is what the user's environment says of this machine.
type host struct {
	env  map[string]string
	home string
	path []string
	// roots are the toolchain managers' folders, and rootVariables say where they are.
	roots         []string
	rootVariables map[string]string
	privateDirs   []string
	// buildVariables are those of the user's variables for build tools that commands get.
	buildVariables map[string]string
}

func readHost(o Options) host {
	h := host{env: envvar.Map(o.Environ), rootVariables: map[string]string{}}
	h.home = filepath.Clean(cmp.Or(h.env["HOME"], "/"))
	for _, dir := range append([]string{o.Checkout}, o.Hidden...) {
		if dir != "" && !within(resolve(h.home), resolve(dir)) { // a home may be a repository itself
			h.privateDirs = append(h.privateDirs, dir, resolve(dir))
		}
	}
	for _, dir := range filepath.SplitList(cmp.Or(h.env["PATH"], "/usr/local/bin:/usr/bin:/bin")) {
		if dir != "" {
			h.addToPath(filepath.Clean(dir))
		}
	}
	h.findRoots()
	h.findBuildVariables()
	return h
}

// addToPath leaves out the checkout's folders, since a virtual environment there
// would import the checkout's code. A relative folder is one of the session's.
func (h *host) addToPath(dir string) {
	if !h.leadsToPrivate(dir) && !slices.Contains(h.path, dir) {
		h.path = append(h.path, dir)
	}
}

func (h host) leadsToPrivate(path string) bool {
	return filepath.IsAbs(path) && (h.private(path) || h.private(resolve(path)))
}

func (h host) private(path string) bool {
	return slices.ContainsFunc(h.privateDirs, func(dir string) bool { return within(path, dir) })
}

// environment returns all the variables of commands that have the given home.
func (h host) environment(home string, extra []string) []string {
	env := map[string]string{"LANG": "C.UTF-8", "SHELL": "/bin/sh"}
	pass := slices.Concat(harmless, certificateVariables)
	path := slices.Clone(h.path)
	if home == h.home {
		pass = append(pass, homeVariables...)
	} else {
		maps.Copy(env, h.savedSettings())
		path = append(path, home+"/.local/bin", home+"/go/bin", home+"/.cargo/bin")
	}
	for name, value := range h.env {
		if value != "" && (slices.Contains(pass, name) || strings.HasPrefix(name, "LC_")) {
			env[name] = withoutCredentials(name, value)
		}
	}
	maps.Copy(env, h.buildVariables)
	maps.Copy(env, h.rootVariables)
	maps.Copy(env, unattended)
	env["HOME"], env["PATH"] = home, strings.Join(path, ":")
	maps.Copy(env, envvar.Map(extra))
	return list(env)
}

func list(env map[string]string) (environ []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		environ = append(environ, name+"="+env[name])
	}
	return environ
}

func withoutCredentials(name, value string) string {
	if !strings.Contains(value, "://") && !strings.HasSuffix(strings.ToUpper(name), "_PROXY") || !strings.Contains(value, "@") {
		return value
	}
	return urlCredentials().ReplaceAllString(value, "$1")
}

// savedSettings returns, as variables, the harmless settings that Go and npm
// keep in files of the user's home, beside tokens that must stay there.
func (h host) savedSettings() map[string]string {
	settings := map[string]string{}
	configDir := cmp.Or(h.env["XDG_CONFIG_HOME"], filepath.Join(h.home, ".config"))
	for _, file := range []string{filepath.Join(configDir, "go", "env"), filepath.Join(h.home, ".npmrc")} {
		text, _ := os.ReadFile(file) // most users have neither
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(line, "=")
			if name = strings.TrimSpace(name); name == "registry" && h.env["NPM_CONFIG_REGISTRY"] == "" {
				name, value = "npm_config_registry", strings.Trim(strings.TrimSpace(value), `"'`)
			}
			if slices.Contains(harmless, name) {
				settings[name] = withoutCredentials(name, strings.TrimSpace(value))
			}
		}
	}
	return settings
}

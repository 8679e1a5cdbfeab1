package registry

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/broker"
)

// The defaults of npm and Yarn.
const (
	npmRegistry  = "https://registry.npmjs.org/"
	yarnRegistry = "https://registry.yarnpkg.com/"
)

// corepackSwitches say how Corepack behaves. Its other variables hold credentials, or paths of this machine.
var corepackSwitches = []string{
	"COREPACK_DEFAULT_TO_LATEST", "COREPACK_ENABLE_AUTO_PIN", "COREPACK_ENABLE_DOWNLOAD_PROMPT", "COREPACK_ENABLE_NETWORK", "COREPACK_ENABLE_PROJECT_SPEC",
	"COREPACK_ENABLE_STRICT", "COREPACK_ENABLE_UNSAFE_CUSTOM_URLS", "COREPACK_INTEGRITY_CHECK", "COREPACK_INTEGRITY_KEYS", "COREPACK_USE_LATEST",
}

func (u User) readNPM(f *Found) {
	config := u.npmConfig()
	registry := cmp.Or(u.expandURL(config["registry"]), npmRegistry)
	mirror := unless(registry, npmRegistry)
	f.add(broker.NPM, registry, yarnRegistry)
	f.set("NPM_CONFIG_REGISTRY", "")
	f.set("npm_config_registry", mirror) // Yarn 1 reads it too, and pnpm up to version 10
	u.setPortable(f, "pnpm_config_registry", mirror)
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if isScope(key) {
			f.add(broker.NPM, u.expandURL(config[key]))
			f.set("npm_config_"+key, u.expandURL(config[key]))
		}
	}
	u.readYarn(f, mirror)
	corepack := u.readCorepack(f, mirror)
	u.readNPMLogins(f, config, registry)
	if token := u.env["COREPACK_NPM_TOKEN"]; token != "" {
		f.logIn(corepack, "Bearer "+token)
	} else if user, password := u.env["COREPACK_NPM_USERNAME"], u.env["COREPACK_NPM_PASSWORD"]; user != "" && password != "" {
		f.logIn(corepack, basic(user, password))
	}
	inline := strings.ReplaceAll(config["ca"]+"\n"+config["ca[]"], `\n`, "\n")
	f.authorities = append(f.authorities, authoritySource{file: u.expandHome(u.expand(config["cafile"], asItIs)), text: inline, forNode: true})
}

// npmConfig returns npm's settings as they are written, from its files and from variables.
func (u User) npmConfig() map[string]string {
	const prefix = "npm_config_"
	given := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(u.env)) {
		if !strings.HasPrefix(strings.ToLower(name), prefix) {
			continue
		}
		key := name[len(prefix):]
		if !strings.HasPrefix(key, "//") { // a path keeps its letter case
			key = strings.Replace(strings.ToLower(key), "_authtoken", "_authToken", 1)
		}
		given[key] = u.env[name]
	}
	own := cmp.Or(u.expandHome(given["userconfig"]), u.inHome(".npmrc"))
	installation := cmp.Or(given["prefix"], u.settings(own)["prefix"], u.installation("node"))
	config := u.settings(cmp.Or(given["globalconfig"], filepath.Join(installation, "etc", "npmrc")), own)
	maps.Copy(config, given)
	return config
}

// readYarn leads Yarn 2 and later, which reads none of npm's settings, to npm's mirror.
func (u User) readYarn(f *Found, mirror string) {
	server := cmp.Or(u.env["YARN_NPM_REGISTRY_SERVER"], mirror)
	s := f.addSource(broker.NPM, u.env["YARN_NPM_REGISTRY_SERVER"])
	u.setPortable(f, "YARN_NPM_REGISTRY_SERVER", strings.TrimSuffix(server, "/"))
	if s.Scheme == "" {
		s.Address, _ = broker.ParseAddress(withoutCredentials(mirror))
	}
	if s.Scheme == "http" { // which Yarn otherwise refuses
		u.setPortable(f, "YARN_UNSAFE_HTTP_WHITELIST", s.Target.Host)
	}
}

// readCorepack leads Corepack to npm's mirror, unless it has its own. It returns Corepack's registry.
func (u User) readCorepack(f *Found, mirror string) source {
	registry := cmp.Or(u.env["COREPACK_NPM_REGISTRY"], mirror)
	u.setPortable(f, "COREPACK_NPM_REGISTRY", strings.TrimSuffix(registry, "/")) // Corepack adds a slash of its own
	for _, name := range corepackSwitches {
		if value := u.env[name]; value != "" {
			u.setPortable(f, name, value)
		}
	}
	return f.addSource(broker.NPM, cmp.Or(registry, npmRegistry))
}

// readNPMLogins takes the credentials under keys such as //host/path/:_authToken. They add no registry.
func (u User) readNPMLogins(f *Found, config map[string]string, registry string) {
	places := map[string]map[string]string{}
	for key, value := range config {
		place, field := "", key
		if colon := strings.LastIndexByte(key, ':'); strings.HasPrefix(key, "//") && colon > 0 {
			place, field = u.expand(key[:colon], asItIs), key[colon+1:]
		}
		if places[place] == nil {
			places[place] = map[string]string{}
		}
		if value = u.expand(value, asItIs); !strings.Contains(value, "${") { // else its variable is not set
			places[place][field] = value
		}
	}
	// Old settings name no place, and come last.
	for _, place := range slices.Backward(slices.Sorted(maps.Keys(places))) {
		authorization := npmAuthorization(places[place])
		urls := []string{"https:" + place, "http:" + place}
		if place == "" {
			urls = []string{withoutCredentials(registry)}
		}
		for _, text := range urls {
			if address, ok := broker.ParseAddress(text); ok && authorization != "" && f.isSafeFor(address) {
				f.Logins = append(f.Logins, broker.Login{Address: address, Authorization: authorization})
			}
		}
	}
}

// isSafeFor reports whether a credential that names no scheme may go to an address.
// Plain HTTP is only for the loopback, and for a registry that the user has set up that way.
func (f Found) isSafeFor(address broker.Address) bool {
	return address.Scheme == "https" || address.Target.Loopback() ||
		slices.ContainsFunc(f.Registries, func(r broker.Registry) bool { return r.Kind == broker.NPM && r.SameOrigin(address) })
}

func npmAuthorization(fields map[string]string) string {
	password, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(fields["_password"], "="))
	switch {
	case fields["_authToken"] != "":
		return "Bearer " + fields["_authToken"]
	case fields["_auth"] != "":
		return "Basic " + fields["_auth"]
	case fields["username"] != "" && len(password) > 0 && err == nil:
		return basic(fields["username"], string(password))
	}
	return ""
}

func asItIs(value string) string { return value }

// expand fills in ${NAME}, as npm does: one that is not set stays, unless it is written ${NAME?}.
func (u User) expand(text string, encode func(string) string) string {
	before, rest, opens := strings.Cut(text, "${")
	reference, after, closes := strings.Cut(rest, "}")
	if !opens || !closes {
		return text
	}
	name, optional := strings.CutSuffix(reference, "?")
	value := encode(u.env[name])
	if value == "" && !optional {
		value = "${" + reference + "}"
	}
	return before + value + u.expand(after, encode)
}

// expandURL fills in a URL's variables. The sandbox gets the URL's path, so a variable there stays as written if it may hold a token.
func (u User) expandURL(text string) string {
	parts := strings.SplitN(text, "/", 4)
	for i := range min(len(parts), 3) {
		at := strings.LastIndexByte(parts[i], '@') + 1
		parts[i] = u.expand(parts[i][:at], url.PathEscape) + u.expand(parts[i][at:], asItIs)
	}
	if len(parts) == 4 && !slices.ContainsFunc(variablesIn(parts[3]), u.mayHoldToken) {
		parts[3] = u.expand(parts[3], asItIs)
	}
	return strings.Join(parts, "/")
}

func (u User) mayHoldToken(name string) bool {
	const leastToken = 20
	named := slices.ContainsFunc([]string{"TOKEN", "KEY", "SECRET", "PASS", "AUTH"}, func(word string) bool {
		return strings.Contains(strings.ToUpper(name), word)
	})
	return named || len(u.env[name]) >= leastToken
}

// variablesIn returns each NAME that a text has as ${NAME}.
func variablesIn(text string) (names []string) {
	for _, rest := range strings.Split(text, "${")[1:] {
		if name, _, closes := strings.Cut(rest, "}"); closes {
			names = append(names, strings.TrimSuffix(name, "?"))
		}
	}
	return names
}

func isScope(key string) bool {
	return strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
}

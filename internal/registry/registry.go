// Package registry finds the package registries that the user's own settings
// name. It never looks at a repository, whose files must not add a host.
package registry

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy/network"
)

// downloadHosts are where the public registries send their clients for the packages themselves.
var downloadHosts = map[string]string{
	"proxy.golang.org": "storage.googleapis.com",
	"pypi.org":         "files.pythonhosted.org",
	"index.crates.io":  "static.crates.io",
}

// User is whose settings count.
type User struct {
	env map[string]string
	// untrusted are folders that a repository or a sandbox fills.
	untrusted []string
}

// NewUser takes the user's variables, of which a later one beats an earlier one.
// No file or program in an untrusted folder is used, unless that holds the home.
func NewUser(environ, untrusted []string) User {
	u := User{env: map[string]string{}}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		u.env[name] = value
	}
	maps.DeleteFunc(u.env, func(_, value string) bool { return value == "" })
	for _, dir := range untrusted {
		if dir != "" && !userfile.Within(cmp.Or(u.env["HOME"], "/"), dir) {
			u.untrusted = append(u.untrusted, dir, userfile.Resolve(dir))
		}
	}
	return u
}

// Found is a set of registries.
type Found struct {
	Targets []network.Target
	// Env has a sandbox's tools use them. It holds no credentials. A name alone
	// is a variable to remove, since the tool's default is the one to use.
	Env []string
}

// Read looks at variables and files alone, and so is quick.
func (u User) Read() Found {
	var f Found
	u.readGo(&f)
	u.readNPM(&f)
	u.readPip(&f)
	u.readCargo(&f)
	return f
}

// set notes a variable, or its absence.
func (f *Found) set(name, value string) {
	if value != "" {
		name += "=" + withoutCredentials(value)
	}
	f.Env = append(f.Env, name)
}

// add notes the hosts of URLs, and skips all that is none.
func (f *Found) add(urls ...string) {
	for _, text := range urls {
		u, err := url.Parse(withoutCredentials(strings.TrimPrefix(text, "sparse+")))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" {
			continue
		}
		port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
		if target, err := network.ParseTarget(net.JoinHostPort(u.Hostname(), port)); err == nil && !slices.Contains(f.Targets, target) {
			f.Targets = append(f.Targets, target)
			if host := downloadHosts[target.Host]; host != "" {
				f.add("https://" + host)
			}
		}
	}
}

// withoutCredentials takes user:password@ out of each URL in a list of them.
func withoutCredentials(list string) string {
	parts := strings.Split(list, "://")
	for i := 1; i < len(parts); i++ {
		authority, _, _ := strings.Cut(parts[i], "/")
		parts[i] = parts[i][strings.LastIndexByte(authority, '@')+1:]
	}
	return strings.Join(parts, "://")
}

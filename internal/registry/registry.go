// Package registry finds the package registries that the user's own settings name, with the
// credentials and the certificates for them. A repository's files must add neither a host nor a credential.
package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/internal/userfile"
)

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
		if variable == "COREPACK_INTEGRITY_KEYS=" { // the one variable whose empty value has a meaning, which 0 has too
			value = "0"
		}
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

// Read looks at variables and files alone, and so is quick.
func (u User) Read() Found {
	var f Found
	u.readGo(&f)
	u.readNPM(&f)
	u.readPython(&f)
	u.readCargo(&f)
	u.readNetrc(&f)
	f.add(broker.Files, publicRegistries...)
	// A value with a line break would fail every request that it is added to.
	f.Logins = slices.DeleteFunc(f.Logins, func(l broker.Login) bool { return strings.ContainsAny(l.Authorization, "\r\n\x00") })
	return f
}

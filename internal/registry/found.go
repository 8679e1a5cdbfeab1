package registry

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/policy/network"
)

// standInToken is what a tool has in place of a token, where it would not start without one.
const standInToken = "added-by-berth"

// Found is a set of registries.
type Found struct {
	Registries []broker.Registry
	// Logins are the user's credentials, which stay on this machine.
	Logins []broker.Login
	// Env has a sandbox's tools use the registries. It holds no credentials. A name alone
	// is a variable to remove, since the tool's default is the one to use.
	Env []string
	// CargoConfig replaces crates.io with the user's mirror, which no variable can do. It is empty if there is none.
	CargoConfig string

	// sources has each registry with the folders that a credential for it covers.
	sources []source
	// portable are the variables of Env that hold without the broker too.
	portable []variable
	// uvFollowsPip says that uv has been given pip's indexes.
	uvFollowsPip bool
	// authorities are those that the tools' files name.
	authorities []authoritySource
}

type source struct {
	broker.Address
	kind       broker.Kind
	folders    []broker.Address
	cargoIndex bool
}

type variable struct {
	name, value string
	// derived says that the user has set the value for another tool, or in a file.
	derived bool
}

// Targets returns the servers of the registries.
func (f Found) Targets() (targets []network.Target) {
	for _, registry := range f.Registries {
		if !slices.Contains(targets, registry.Target) {
			targets = append(targets, registry.Target)
		}
	}
	return targets
}

// PortableEnv returns the variables of Corepack, Yarn and uv for a sandbox that is not given the registries.
// It leaves out what would lead a tool to a registry that wants credentials, or that is on a loopback out of reach.
func (f Found) PortableEnv(sharesLoopback bool) (env []string) {
	for _, v := range f.portable {
		unusable := slices.ContainsFunc(strings.Fields(v.value), func(item string) bool {
			_, text := cutName(item)
			address, ok := broker.ParseAddress(text)
			return ok && (v.derived && f.hasLogin(address) || address.Target.Loopback() && !sharesLoopback)
		})
		if !unusable && slices.Contains(f.Env, v.name+"="+v.value) {
			env = append(env, v.name+"="+v.value)
		}
	}
	return env
}

// set notes a variable, or its absence.
func (f *Found) set(name, value string) {
	if value != "" {
		name += "=" + withoutCredentials(value)
	}
	f.Env = append(f.Env, name)
}

// setPortable notes a variable that holds without the broker too.
func (u User) setPortable(f *Found, name, value string) {
	f.set(name, value)
	f.portable = append(f.portable, variable{name, withoutCredentials(value), u.env[name] == ""})
}

// add notes the registries at URLs, with any credentials in those, and skips all that is no URL.
func (f *Found) add(kind broker.Kind, urls ...string) {
	for _, text := range urls {
		f.addSource(kind, text)
	}
}

// addSource lets describe say more of the registry. It returns the zero source for what is no URL.
func (f *Found) addSource(kind broker.Kind, text string, describe ...func(*source)) source {
	address, ok := broker.ParseAddress(withoutCredentials(text))
	if !ok {
		return source{}
	}
	s := source{Address: address, kind: kind, folders: []broker.Address{address}}
	for _, amend := range describe {
		amend(&s)
	}
	f.sources = append(f.sources, s)
	f.Registries = append(f.Registries, broker.Registry{Address: address, Kind: kind})
	_, rest, _ := strings.Cut(text, "://")
	if user, _ := cutUser(rest); user != "" {
		if decoded, err := url.PathUnescape(user); err == nil {
			user = decoded
		}
		name, password, _ := strings.Cut(user, ":")
		f.logIn(s, basic(name, password))
	}
	if host := downloadHosts[address.Target.Host]; host != "" {
		f.add(broker.Files, "https://"+host)
	}
	return s
}

// logIn notes a source's credential. Of two for the same folder, the broker takes the first.
func (f *Found) logIn(s source, authorization string) {
	for _, folder := range s.folders {
		f.Logins = append(f.Logins, broker.Login{Address: folder, Authorization: authorization, CargoIndex: s.cargoIndex})
	}
}

func (f Found) hasLogin(address broker.Address) bool {
	return slices.ContainsFunc(f.Logins, func(l broker.Login) bool { return l.Contains(address) })
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// withoutCredentials takes user:password@ out of each URL in a list of them.
func withoutCredentials(list string) string {
	parts := strings.Split(list, "://")
	for i := 1; i < len(parts); i++ {
		_, parts[i] = cutUser(parts[i])
	}
	return strings.Join(parts, "://")
}

// cutUser splits what follows a URL's scheme at the @ that ends user:password.
func cutUser(text string) (user, rest string) {
	authority, _, _ := strings.Cut(text, "/")
	at := strings.LastIndexByte(authority, '@')
	if _, err := url.Parse("//" + authority); at < 0 && err != nil { // the password has a slash
		at = strings.LastIndexByte(text, '@')
	}
	return text[:max(at, 0)], text[at+1:]
}

// unless returns the value, or nothing if it is the usual URL.
func unless(value, usual string) string {
	if strings.TrimSuffix(withoutCredentials(value), "/") == strings.TrimSuffix(usual, "/") {
		return ""
	}
	return value
}

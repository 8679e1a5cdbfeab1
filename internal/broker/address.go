package broker

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/policy/network"
)

var webPorts = map[string]string{"http": "80", "https": "443"}

// An Address is a folder on a web server.
type Address struct {
	// Scheme is http or https.
	Scheme string
	Target network.Target
	// Path has the folder's segments, decoded. It is empty for the server's root.
	Path []string
}

// ParseAddress reads an http or https URL, and drops its user and its query.
func ParseAddress(text string) (Address, bool) {
	u, err := url.Parse(text)
	if err != nil || webPorts[u.Scheme] == "" {
		return Address{}, false
	}
	target, err := targetOf(u.Scheme, u.Host)
	path, _ := segments(u.EscapedPath())
	return Address{u.Scheme, target, slices.DeleteFunc(path, func(segment string) bool { return segment == "" })}, err == nil
}

// Join returns the address of a folder below this one.
func (a Address) Join(path ...string) Address {
	a.Path = slices.Concat(a.Path, path)
	return a
}

// SameOrigin reports whether two addresses have the same scheme, host and port.
func (a Address) SameOrigin(other Address) bool {
	return a.Scheme == other.Scheme && a.Target == other.Target
}

// Contains reports whether other is this folder or lies below it.
func (a Address) Contains(other Address) bool {
	return a.SameOrigin(other) && len(other.Path) >= len(a.Path) && slices.Equal(a.Path, other.Path[:len(a.Path)])
}

func (a Address) url() string {
	text := a.Scheme + "://" + strings.TrimSuffix(a.Target.String(), ":"+webPorts[a.Scheme])
	for _, segment := range a.Path {
		text += "/" + url.PathEscape(segment)
	}
	return text
}

// targetOf reads the host of a URL or of a Host header, where the port is optional.
func targetOf(scheme, host string) (network.Target, error) {
	u := url.URL{Host: host}
	return network.ParseTarget(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), webPorts[scheme])))
}

// loopbackNames all stand for one server, since a sandbox is offered them together.
var loopbackNames = []string{"localhost", "127.0.0.1", "::1"}

// names returns the spellings of a target's host.
func names(target network.Target) []string {
	if slices.Contains(loopbackNames, target.Host) {
		return loopbackNames
	}
	return []string{target.Host}
}

// covers reports whether the rules name a target in any of its spellings.
func covers(rules network.Rules, target network.Target) bool {
	return slices.ContainsFunc(names(target), func(host string) bool { return rules.Names(network.Target{Host: host, Port: target.Port}) })
}

// sameServer reports whether a sandbox reaches both targets by the same connection.
func sameServer(a, b network.Target) bool {
	return a.Port == b.Port && slices.Contains(names(a), b.Host)
}

// mayBeSameServer is the wide test, for refusing uploads. A server may listen on every address
// of the loopback, and usually serves the same site on both of the web's ports.
func mayBeSameServer(a, b network.Target) bool {
	if a.Port == b.Port {
		return a.Host == b.Host || a.Loopback() && b.Loopback()
	}
	isWebPort := func(port uint16) bool { return port == 80 || port == 443 }
	return a.Host == b.Host && isWebPort(a.Port) && isWebPort(b.Port)
}

// segments splits an escaped path and decodes each segment. A final slash is dropped.
// Plain says that every server takes the path for what it seems to be: none could find a way up or a parameter in it.
func segments(escaped string) (path []string, plain bool) {
	plain = true
	if escaped == "" || escaped == "/" {
		return nil, plain
	}
	for segment := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(escaped, "/"), "/"), "/") {
		decoded, err := url.PathUnescape(segment)
		plain = plain && err == nil && isPlainSegment(decoded)
		path = append(path, decoded)
	}
	return path, plain
}

// isPlainSegment allows a slash in a segment, as in npm's @scope%2fname.
func isPlainSegment(decoded string) bool {
	if strings.ContainsAny(decoded, `%;\?#`) || strings.ContainsFunc(decoded, func(r rune) bool { return r < ' ' || r > '~' }) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(decoded, "/"), func(part string) bool { return strings.Trim(part, ". ") == "" })
}

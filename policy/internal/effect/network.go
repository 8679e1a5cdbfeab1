package effect

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

// traffic is what a command does on the network.
type traffic struct {
	contacted bool
	foreign   string // a host that is not this machine
	sends     bool
	queried   bool
	changes   bool // a query does
}

var downloaded = word{text: anything, computed: true, fetched: true}

func (c *call) useNetwork(role table.Role, w word) {
	switch role {
	case table.URL:
		c.contact(w)
	case table.Package:
		if strings.Contains(w.text, "://") {
			c.contact(w)
		} else {
			c.touch(naming, w)
		}
	case table.Relay:
		if host := hostOf(w.text); !isLocal(host) {
			c.find(Remote, "makes programs send their requests to "+shown(host))
		}
	case table.Endpoint:
		if !w.known() {
			c.find(Remote, "sends computed data in the address "+w.shown())
		}
	case table.Sysctl:
		if strings.ContainsAny(w.text, "="+anything) {
			c.find(System, "changes the kernel's settings")
		}
	case table.DSN:
		if _, host, ok := strings.Cut(w.text, "host="); ok {
			host, _, _ = strings.Cut(host, " ")
			c.contact(w.with(host))
		} else if strings.ContainsAny(w.text, "/"+anything) {
			c.contact(w)
		}
	case table.Method:
		c.sends = c.sends || !isReadingMethod(w.text)
	case table.Header:
		c.sends = c.sends || !w.known() || strings.HasPrefix(w.text, "@")
		c.attachment(w)
	case table.Body:
		c.sends = true
		c.attachment(w)
	case table.Request:
		c.requestItem(w)
	case table.Query:
		c.queried, c.changes = true, c.changes || !onlyReads(w.text)
	}
}

func isReadingMethod(method string) bool {
	return slices.Contains([]string{"GET", "HEAD", "OPTIONS"}, strings.ToUpper(method))
}

// attachment judges the file in @file, name=@file;type=x or name=<file.
func (c *call) attachment(w word) {
	if i := strings.IndexAny(w.text, "@<"); i >= 0 {
		name, _, _ := strings.Cut(w.text[i+1:], ";")
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = c.place.Home + "/" + rest
		}
		c.touch(reading, w.with(name))
	}
}

func (c *call) requestItem(w word) {
	switch {
	case c.contacted:
		isQuery := strings.Contains(w.text, "==") && w.known()
		c.sends = c.sends || !isQuery && strings.ContainsAny(w.text, "=@"+holes)
		c.attachment(w)
	case slices.Contains([]string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"}, strings.ToUpper(w.text)):
		c.sends = !isReadingMethod(w.text)
	default:
		c.sends = c.sends || c.in.from != fromNowhere
		c.contact(w)
	}
}

// contact notes an address that the command talks to.
func (c *call) contact(w word) {
	if name, ok := strings.CutPrefix(w.text, "file://"); ok {
		c.touch(searching, w.with(strings.TrimPrefix(name, "localhost")))
		return
	}
	if path.IsAbs(w.text) { // a repository or a socket
		c.touch(naming, w)
	}
	c.contacted = true
	host := hostOf(w.text)
	if c.traits.Has(table.Saves) {
		name, _, _ := strings.Cut(w.text, "?")
		c.files[c.absolute(word{text: path.Base(name)})] = downloaded
	}
	if isLocal(host) {
		return
	}
	c.foreign = pick(hasHole(host), "a host that is computed", shown(host))
	if !w.known() && !c.traits.Has(table.Database|table.Changes) {
		c.find(Remote, "sends computed data in the address "+w.shown())
	}
	if strings.HasPrefix(host, "169.254.") || host == "metadata.google.internal" || host == "fd00:ec2::254" {
		c.find(Credentials, "asks the cloud's metadata service, which hands out credentials")
	}
	if scheme, _, _ := strings.Cut(w.text, "://"); slices.Contains([]string{"smtp", "smtps", "telnet", "gopher", "dict"}, scheme) {
		c.sends = true
	}
}

func hostOf(address string) string {
	if scheme, rest, ok := strings.Cut(address, "://"); ok && !strings.ContainsAny(scheme, "/?#"+holes) {
		address = rest
	}
	if end := strings.IndexAny(address, `/?#\`); end >= 0 {
		address = address[:end]
	}
	address = address[strings.LastIndexByte(address, '@')+1:]
	if inside, ok := strings.CutPrefix(address, "["); ok {
		address, _, _ = strings.Cut(inside, "]")
	} else if strings.Count(address, ":") == 1 {
		address, _, _ = strings.Cut(address, ":")
	}
	return strings.ToLower(address)
}

// isLocal is true of no host too, as in :3000 or the path of a socket.
func isLocal(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") && !hasHole(host)
}

// send judges sending data to the addresses that were contacted.
func (c *call) send() {
	if c.foreign != "" {
		c.find(Remote, "sends data to "+c.foreign)
	} else if !c.contacted {
		c.find(Remote, "sends data out")
	}
}

func (c *call) concludeTraffic() {
	if c.sends || c.traits.Has(table.Sends) {
		c.send()
	}
	if c.traits.Has(table.Database) && !c.queried {
		c.command().Fixed = false
		c.changes = !onlyReads(c.content(c.in).text)
	}
	switch {
	case !c.changes && !c.traits.Has(table.Changes):
	case c.foreign != "":
		c.find(Remote, "may change a database on "+c.foreign)
	default:
		c.find(Service, "may change a database on this machine")
	}
}

// transfer judges a path that may be host:path.
func (c *call) transfer(how access, w word) {
	host, _, ok := strings.Cut(w.text, ":")
	if ok && !strings.Contains(host, "/") {
		c.find(Remote, "copies files "+pick(how == writing, "to ", "from ")+w.shown())
		return
	}
	if how == writing && strings.HasPrefix(w.text, anything) && c.name != "tar" {
		c.find(Remote, "copies files to "+w.shown()+", which may be another machine")
	}
	c.touch(how, w)
}

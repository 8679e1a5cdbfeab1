package web

import (
	"net/url"
	"path"
	"strings"

	"golang.org/x/net/idna"

	"github.com/berth/berth/internal/hint"
)

// Blocklist has the domains and patterns of security.website_blocklist.
type Blocklist []string

// NewBlocklist takes rules as Hermes Agent does: a domain, a pattern such as
// *.example.com, or a URL, of which the host counts. It skips comments and empty lines.
func NewBlocklist(rules []string) (list Blocklist) {
	for _, rule := range rules {
		words := strings.Fields(printable(rule))
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if rule = words[0]; !strings.Contains(rule, "://") {
			rule = "//" + rule
		}
		if u, err := url.Parse(rule); err == nil && strings.Count(words[0], "::") == strings.Count(words[0], "[") {
			words[0] = u.Hostname()
		}
		list = append(list, strings.TrimPrefix(plainHost(words[0]), "www."))
	}
	return list
}

// plainHost gives a host its one spelling, in ASCII.
func plainHost(host string) string {
	if ascii, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false)).ToASCII(host); err == nil {
		host = ascii
	}
	return strings.TrimRight(strings.ToLower(host), ".")
}

func (b Blocklist) check(u *url.URL) error {
	host := plainHost(u.Hostname())
	for _, rule := range b {
		if matches, _ := path.Match(rule, host); matches || strings.HasSuffix(host, "."+rule) {
			return hint.Errorf("%s is blocked by %q in security.website_blocklist", host, rule).Hint("use another source")
		}
	}
	return nil
}

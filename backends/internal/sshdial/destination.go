package sshdial

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// destination is a host as somebody named it. What it sets beats the configuration.
type destination struct {
	alias, user, key string
	port             int
}

// parseDestination reads [ssh://][user@]host[:port].
func parseDestination(text string) (d destination, err error) {
	rest, isURL := strings.CutPrefix(text, "ssh://")
	if isURL {
		rest = strings.TrimSuffix(rest, "/")
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		d.user, rest = rest[:at], rest[at+1:]
	}
	if name, port, splitErr := net.SplitHostPort(rest); splitErr == nil {
		rest = name
		if d.port, err = parsePort(port); err != nil {
			return d, fmt.Errorf("%q: %w", text, err)
		}
	}
	if d.alias = unbracket(rest); !isPlain(d.alias) || strings.Contains(d.alias, ":") && !isAddress(d.alias) {
		return d, fmt.Errorf("%q is not a host name", text)
	}
	return d, nil
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port", text)
	}
	return int(port), nil
}

func unbracket(name string) string {
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		return name[1 : len(name)-1]
	}
	return name
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// isPlain reports whether every shell takes text as one word, and no program as an option.
func isPlain(text string) bool {
	return text != "" && text[0] != '-' && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+:@%/", r)
	})
}

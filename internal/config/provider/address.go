package provider

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

func hostOf(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

// serverOf returns the scheme, host and port of an address.
func serverOf(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// pathOf returns the path of an address, without a final slash.
func pathOf(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	return strings.TrimRight(u.Path, "/")
}

// withPath returns an address with another path.
func withPath(baseURL, path string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return baseURL
	}
	u.Path = path
	return u.String()
}

func sameAddress(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }

// isLocal reports whether an address is on this machine or a private network.
func isLocal(baseURL string) bool {
	host := hostOf(baseURL)
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap()
		carrierGrade := netip.MustParsePrefix("100.64.0.0/10") // as in Tailscale
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsUnspecified() || carrierGrade.Contains(ip)
	}
	dot := strings.LastIndexByte(host, '.')
	return dot < 0 || slices.Contains([]string{".localhost", ".local", ".internal"}, host[dot:])
}

package network

import (
	"net/netip"
	"slices"
	"strings"
)

// inward are the addresses that lead to the host or to the networks around it. The first match counts.
var inward = []struct{ kind, prefixes string }{
	{"a loopback address", "127.0.0.0/8 ::1/128"},
	{"an unspecified address", "0.0.0.0/8 ::/128"},
	{"a private address", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10 64:ff9b:1::/48"},
	{"a link-local address", "169.254.0.0/16 fe80::/10"},
	{"a carrier-grade NAT address", "100.64.0.0/10"},
	{"a multicast address", "224.0.0.0/4 ff00::/8"},
	{"a cloud's metadata address", "168.63.129.16/32"},
	{"a reserved address", "192.0.0.0/24 240.0.0.0/4 2001::/32"},
}

// carriers are the IPv6 addresses that hold an IPv4 address, with the byte at which that begins.
var carriers = map[string]int{
	"64:ff9b::/96":    12, // NAT64
	"::/96":           12, // IPv4-compatible
	"::ffff:0:0:0/96": 12, // IPv4-translated
	"2002::/16":       2,  // 6to4
}

// kindOf describes an address that must be listed as such. It is empty for a public one.
func kindOf(addr netip.Addr) string {
	addr = addr.Unmap().WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) }
	for _, row := range inward {
		if slices.ContainsFunc(strings.Fields(row.prefixes), within) {
			return row.kind
		}
	}
	for prefix, start := range carriers {
		if bytes := addr.As16(); within(prefix) {
			return kindOf(netip.AddrFrom4([4]byte(bytes[start:])))
		}
	}
	return ""
}

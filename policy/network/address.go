package network

import (
	"net/netip"
	"strings"
	"sync"
)

type block struct {
	kind   string
	prefix netip.Prefix
}

// inward are the addresses that lead to the host or to the networks around it. The first match counts.
var inward = sync.OnceValue(func() (blocks []block) {
	for _, row := range [][2]string{
		{"a loopback address", "127.0.0.0/8 ::1/128"},
		{"an unspecified address", "0.0.0.0/8 ::/128"},
		{"a private address", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10 64:ff9b:1::/48"},
		{"a link-local address", "169.254.0.0/16 fe80::/10"},
		{"a carrier-grade NAT address", "100.64.0.0/10"},
		{"a multicast address", "224.0.0.0/4 ff00::/8"},
		{"a cloud's metadata address", "168.63.129.16/32"},
		{"a reserved address", "192.0.0.0/24 240.0.0.0/4 2001::/32"},
	} {
		for prefix := range strings.FieldsSeq(row[1]) {
			blocks = append(blocks, block{row[0], netip.MustParsePrefix(prefix)})
		}
	}
	return blocks
})

// carriers are the IPv6 addresses that hold an IPv4 address, with the byte at which that begins.
var carriers = sync.OnceValue(func() map[netip.Prefix]int {
	return map[netip.Prefix]int{
		netip.MustParsePrefix("64:ff9b::/96"):    12, // NAT64
		netip.MustParsePrefix("::/96"):           12, // IPv4-compatible
		netip.MustParsePrefix("::ffff:0:0:0/96"): 12, // IPv4-translated
		netip.MustParsePrefix("2002::/16"):       2,  // 6to4
	}
})

// kindOf describes an address that must be listed as such. It is empty for a public one.
func kindOf(addr netip.Addr) string {
	addr = addr.Unmap().WithZone("")
	for _, b := range inward() {
		if b.prefix.Contains(addr) {
			return b.kind
		}
	}
	for prefix, start := range carriers() {
		if bytes := addr.As16(); prefix.Contains(addr) {
			return kindOf(netip.AddrFrom4([4]byte(bytes[start:])))
		}
	}
	return ""
}

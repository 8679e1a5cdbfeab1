// Package network holds the rules of terminal.network_allow: which hosts a
// sandbox may connect to, and at which addresses. It does no I/O of its own.
package network

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// Target is where a connection is to go. Each has one spelling, so two can be compared.
type Target struct {
	// Host is an IP address, or a name in lower case without a final dot.
	Host string
	Port uint16
}

// ParseTarget reads host:port. A number that resolvers take for an address,
// such as 0x7f.1, becomes that address.
func ParseTarget(text string) (Target, error) {
	host, port, err := split(text)
	if err == nil && port == 0 {
		err = errors.New("it has no port")
	}
	if addr, ok := parseOldIPv4(host); ok {
		host = addr.String()
	}
	if err == nil {
		host, err = canonical(host)
	}
	if err != nil {
		return Target{}, fmt.Errorf("%.300q is no host:port: %w", text, err)
	}
	return Target{host, port}, nil
}

func (t Target) String() string {
	if strings.Contains(t.Host, ":") {
		return fmt.Sprintf("[%s]:%d", t.Host, t.Port)
	}
	return fmt.Sprintf("%s:%d", t.Host, t.Port)
}

// Addresses returns the target's addresses, if they are known without a lookup:
// it is an address, or a name that the standards reserve.
func (t Target) Addresses() (addrs []netip.Addr, known bool) {
	if addr, err := netip.ParseAddr(t.Host); err == nil {
		return []netip.Addr{addr}, true
	}
	if inDomain(t.Host, "localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, true
	}
	return nil, inDomain(t.Host, "invalid")
}

// Loopback reports whether the target names the machine that it is used on.
func (t Target) Loopback() bool {
	addrs, _ := t.Addresses()
	return len(addrs) > 0 && addrs[0].IsLoopback()
}

func inDomain(host, domain string) bool { return strings.HasSuffix("."+host, "."+domain) }

// split returns the port 0 where there is none.
func split(text string) (host string, port uint16, err error) {
	host, digits, hasPort := strings.Cut(text, ":")
	switch {
	case strings.HasPrefix(text, "["):
		var rest string
		var closed bool
		host, rest, closed = strings.Cut(text[1:], "]")
		if digits, hasPort = strings.CutPrefix(rest, ":"); !closed || !strings.Contains(host, ":") || rest != "" && !hasPort {
			return "", 0, errors.New("brackets go around an IPv6 address alone")
		}
	case strings.Contains(digits, ":"):
		return text, 0, nil
	}
	if !hasPort {
		return host, 0, nil
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.New("its port is no number from 1 to 65535")
	}
	return host, uint16(number), nil
}

func canonical(host string) (string, error) {
	const maxName, maxLabel = 253, 63
	host = strings.TrimSuffix(host, ".")
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		return addr.Unmap().String(), nil
	}
	labels := strings.Split(host, ".")
	for _, label := range labels {
		if label == "" || len(label) > maxLabel || len(host) > maxName || strings.ContainsFunc(label, notInName) {
			return "", errors.New("its host is neither an IP address nor a name in ASCII")
		}
	}
	// No domain ends in a number, and a resolver might find an address in it.
	if last := strings.ToLower(labels[len(labels)-1]); strings.Trim(last, "0123456789") == "" ||
		strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == "" {
		return "", errors.New("an IPv4 address has four decimal numbers up to 255")
	}
	return strings.ToLower(host), nil
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

// parseOldIPv4 reads what C's inet_aton does: up to four numbers, in any of
// three bases, of which the last fills the bytes that are left.
func parseOldIPv4(host string) (netip.Addr, bool) {
	parts := strings.Split(strings.ToLower(strings.TrimSuffix(host, ".")), ".")
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var all uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		base := 10
		if hex, ok := strings.CutPrefix(part, "0x"); ok {
			base, part = 16, hex
		} else if strings.HasPrefix(part, "0") {
			base = 8
		}
		number, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		all = all<<bits | number
	}
	return netip.AddrFrom4([4]byte{byte(all >> 24), byte(all >> 16), byte(all >> 8), byte(all)}), true
}

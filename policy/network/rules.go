package network

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy"
)

// Rules say what a sandbox may connect to. The zero value lists nothing.
type Rules struct {
	// Packages says that the list asks for the package registries, which [Rules.Trusting] adds.
	Packages bool
	entries  []entry
}

// entry has the port 0 for every port.
type entry struct {
	Target
	// below has it cover the names below its host, in place of that.
	below bool
	// trusted has it hold at any address.
	trusted bool
}

// Parse reads the entries of terminal.network_allow.
func Parse(list []string) (Rules, error) {
	hosts := slices.DeleteFunc(slices.Clone(list), func(text string) bool { return strings.EqualFold(text, "packages") })
	r, err := parseHosts("terminal.network_allow", hosts, "; terminal.network: open allows all")
	r.Packages = len(hosts) < len(list)
	return r, err
}

// ParseHosts reads the hosts of another setting, which are written as in terminal.network_allow.
func ParseHosts(setting string, hosts ...string) (Rules, error) {
	if slices.ContainsFunc(hosts, func(text string) bool { return strings.EqualFold(text, "packages") }) {
		return Rules{}, hint.Errorf("%s: packages is no host", setting).Hint("name each registry's host")
	}
	return parseHosts(setting, hosts, "")
}

func parseHosts(setting string, hosts []string, otherCure string) (r Rules, err error) {
	for _, text := range hosts {
		e, err := parseEntry(text)
		if err != nil {
			return Rules{}, hint.Errorf("%s: %q is malformed: %w", setting, text, err).
				Hint("write example.com, *.example.com, example.com:443, 10.0.0.5 or [fd00::5]:443%s", otherCure)
		}
		r.entries = append(r.entries, e)
	}
	return r, nil
}

func parseEntry(text string) (e entry, err error) {
	text, e.below = strings.CutPrefix(text, "*.")
	if strings.Contains(text, "/") {
		return e, errors.New("an entry has no scheme, path or prefix length")
	}
	if e.Host, e.Port, err = split(text); err != nil {
		return e, err
	}
	if e.Host, err = canonical(e.Host); err != nil {
		return e, err
	}
	if _, notAddress := netip.ParseAddr(e.Host); e.below && notAddress == nil {
		return e, errors.New("*. goes before a domain, not an address")
	}
	return e, nil
}

// Trusting returns rules that also list the targets, whatever their addresses are.
func (r Rules) Trusting(targets ...Target) Rules {
	r.entries = slices.Clone(r.entries)
	for _, t := range targets {
		r.entries = append(r.entries, entry{Target: t, trusted: true})
	}
	return r
}

// Loopback returns what is listed of the host's loopback. The port 0 stands for every port.
func (r Rules) Loopback() (targets []Target) {
	for _, e := range r.entries {
		if e.Loopback() {
			targets = append(targets, e.Target)
		}
	}
	return targets
}

// Names reports whether an entry names the target. It says nothing of the target's addresses.
func (r Rules) Names(t Target) bool {
	return slices.ContainsFunc(r.entries, func(e entry) bool { return e.names(t) })
}

// Judge decides on a target before its name is looked up, since a lookup can
// carry data out. What it allows, or a person then does, must still pass [Rules.Filter].
func (r Rules) Judge(t Target) policy.Decision {
	if addrs, _ := t.Addresses(); len(addrs) > 0 && kindOf(addrs[0]) != "" {
		_, d := r.Filter(t, addrs)
		return d
	}
	if r.Names(t) {
		return allow(t)
	}
	return policy.Decision{Verdict: policy.Ask, Reason: t.String() + " is not in terminal.network_allow"}
}

// Filter returns those of a target's addresses that may be dialled. If there are none, it denies.
func (r Rules) Filter(t Target, addrs []netip.Addr) (passed []netip.Addr, d policy.Decision) {
	for _, addr := range addrs {
		addr = addr.Unmap()
		if kindOf(addr) == "" || slices.ContainsFunc(r.entries, func(e entry) bool { return e.trusted && e.names(t) || e.lists(addr, t.Port) }) {
			passed = append(passed, addr)
		}
	}
	if len(passed) > 0 {
		return passed, allow(t)
	}
	if len(addrs) == 0 {
		return nil, policy.Decision{Verdict: policy.Deny, Reason: t.Host + " has no address"}
	}
	first := Target{addrs[0].Unmap().String(), t.Port}
	reason := fmt.Sprintf("%s is %s, which must itself be in terminal.network_allow", first, kindOf(addrs[0]))
	if first != t {
		reason = fmt.Sprintf("%s leads to %s, and %s", t.Host, first.Host, reason)
	}
	return nil, policy.Decision{Verdict: policy.Deny, Reason: reason}
}

func allow(t Target) policy.Decision {
	return policy.Decision{Verdict: policy.Allow, Reason: "terminal.network_allow covers " + t.String()}
}

func (e entry) hasPort(port uint16) bool { return e.Port == 0 || e.Port == port }

func (e entry) names(t Target) bool {
	if e.below {
		return e.hasPort(t.Port) && strings.HasSuffix(t.Host, "."+e.Host)
	}
	return e.hasPort(t.Port) && t.Host == e.Host
}

// lists reports whether the entry is the address, or localhost for one of the loopback.
func (e entry) lists(addr netip.Addr, port uint16) bool {
	return e.hasPort(port) && (e.Host == addr.String() || inDomain(e.Host, "localhost") && addr.IsLoopback())
}

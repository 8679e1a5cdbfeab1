package network_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/network"
)

func rules(t testing.TB, list string) network.Rules {
	t.Helper()
	r, err := network.Parse(strings.Fields(list))
	expect.NoError(t, err)
	return r
}

func target(t testing.TB, text string) network.Target {
	t.Helper()
	parsed, err := network.ParseTarget(text)
	expect.NoError(t, err)
	return parsed
}

func addresses(list string) (addrs []netip.Addr) {
	for text := range strings.FieldsSeq(list) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs
}

func TestJudge(t *testing.T) {
	for _, c := range []struct{ list, allow, ask, deny string }{
		{list: "packages", ask: "packages:80 example.com:443 203.0.113.7:443 [2001:db8::1]:443", deny: "localhost:80 app.localhost:80 10.0.0.1:80"},
		{
			list: "Example.COM.", allow: "example.com:443 EXAMPLE.com.:80 example.com:5432",
			ask: "www.example.com:443 badexample.com:443 example.com.evil.test:443 example.co:443",
		},
		{list: "*.example.com", allow: "a.example.com:443 a.b.Example.com.:22", ask: "example.com:443 aexample.com:443 a.example.com.test:443"},
		{list: "example.com:8443 *.example.org:443", allow: "example.com:8443 a.example.org:443", ask: "example.com:443 a.example.org:80"},
		{list: "203.0.113.7", allow: "203.0.113.7:22 [::ffff:203.0.113.7]:80 0xcb.0.113.7:80", ask: "203.0.113.8:22"},
		{list: "2001:DB8:0::1 [fd00::5]:443", allow: "[2001:db8::1]:80 [fd00:0::5]:443", deny: "[fd00::5]:80 [fd00::6]:443"},
		{list: "127.0.0.1:3000", allow: "127.0.0.1:3000 localhost:3000 127.1:3000", deny: "127.0.0.1:3001 127.0.0.2:3000 [::1]:3000 0.0.0.0:3000"},
		{list: "localhost", allow: "localhost:1 LOCALHOST.:2 127.0.0.1:3 127.0.1.1:4 [::1]:5", deny: "0.0.0.0:1 [::]:1 10.0.0.1:1 [64:ff9b::7f00:1]:1"},
		{list: "10.0.0.5", allow: "10.0.0.5:80", deny: "10.0.0.6:80 [64:ff9b::a00:5]:80"},
		{deny: "2130706433:80 0x7f000001:80 0177.0.0.1:80 127.1:80 0X7F.1:80 127.0.0.1.:80 0:80 012.1:80 [::ffff:7f00:1]:80"},
	} {
		for want, targets := range map[policy.Verdict]string{policy.Allow: c.allow, policy.Ask: c.ask, policy.Deny: c.deny} {
			for text := range strings.FieldsSeq(targets) {
				d := rules(t, c.list).Judge(target(t, text))
				expect.Equal(t, text+" under "+c.list, d.Verdict, want)
				expect.Contains(t, d.Reason, "terminal.network_allow")
			}
		}
	}
}

func TestAListedNameLeadsOnlyOutward(t *testing.T) {
	r, name := rules(t, "example.com"), target(t, "example.com:443")
	for kind, list := range map[string]string{
		"loopback":    "127.0.0.1 127.255.255.254 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 ::127.0.0.1 2002:7f00:1::",
		"unspecified": "0.0.0.0 0.1.2.3 ::",
		"private":     "10.0.0.0 172.16.0.1 172.31.255.255 192.168.1.1 fc00::1 fdff::1 fec0::1 ::ffff:10.0.0.1 ::ffff:0:a00:1 64:ff9b::c0a8:101 64:ff9b:1::1",
		"link-local":  "169.254.0.1 fe80::1 fe80::1%eth0 64:ff9b::a9fe:1",
		"carrier":     "100.64.0.0 100.127.255.255",
		"multicast":   "224.0.0.1 239.1.1.1 ff02::1",
		"reserved":    "255.255.255.255 192.0.0.8 2001::1",
	} {
		for _, addr := range addresses(list) {
			passed, d := r.Filter(name, []netip.Addr{addr})
			expect.Equal(t, addr.String(), fmt.Sprint(passed, d.Verdict), "[]deny")
			expect.Contains(t, d.Reason, "example.com leads to", kind, "terminal.network_allow")
		}
	}
	public := addresses("9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 2001:db8::1 64:ff9b::cb00:7107")
	passed, d := r.Filter(name, append(addresses("10.0.0.1"), public...))
	expect.Equal(t, "of mixed addresses", fmt.Sprint(passed, d.Verdict), fmt.Sprint(public, policy.Allow))
	_, d = r.Filter(name, nil)
	expect.Equal(t, "without an address", d.Verdict, policy.Deny)
}

func TestInwardAddressesThatAreListedOrTrusted(t *testing.T) {
	registry, other := target(t, "registry.test:443"), target(t, "other.test:443")
	plain := rules(t, "*.test 10.0.0.5:443")
	trusting, found := plain.Trusting(registry), addresses("10.0.0.4 ::ffff:10.0.0.5")
	filtered := func(r network.Rules, to network.Target) string {
		passed, _ := r.Filter(to, found)
		return fmt.Sprint(passed)
	}
	expect.Equal(t, "a registry", filtered(trusting, registry), "[10.0.0.4 10.0.0.5]")
	expect.Equal(t, "another of its ports", filtered(trusting, target(t, "registry.test:22")), "[]")
	expect.Equal(t, "another name", filtered(trusting, other), "[10.0.0.5]")
	expect.Equal(t, "under the first rules", filtered(plain, registry), "[10.0.0.5]")
}

func TestLoopbackEntries(t *testing.T) {
	r := rules(t, "Packages example.com localhost:80 127.0.0.2 10.0.0.1:1 [::1]:81").Trusting(target(t, "127.0.0.1:82"))
	expect.Equal(t, "entries", fmt.Sprint(r.Packages, r.Loopback()), "true [localhost:80 127.0.0.2:0 [::1]:81 127.0.0.1:82]")
}

func TestMalformed(t *testing.T) {
	for _, entry := range []string{
		"", "*", "*.", "a.*.com", "*example.com", "*.10.0.0.1", ".example.com", "a..com", "a.com..", "a b", "bücher.de", "\u212aa.com", "user@a.com",
		"https://a.com", "a.com/path", "10.0.0.0/8", "a.com:", "a.com:0", "a.com:65536", "a.com:+1", "a.com:http", ":80", "a:b:c",
		"127.1", "0x7f.0.0.1", "010.0.0.1", "2130706433", "256.0.0.1", "[a.com]", "[::1", "[::1]80", "fe80::1%eth0", strings.Repeat("a", 64) + ".com",
	} {
		if _, err := network.Parse([]string{entry}); err == nil {
			t.Errorf("the entry %q is accepted", entry)
		} else {
			expect.Contains(t, err.Error(), "terminal.network_allow", "\nhint: ")
		}
	}
	for _, text := range []string{"a.com", "::1", "*.a.com:80", "1.2.3.4.5:80", "4294967296:80", "08.0.0.1:80", "a.0x1:80", "a\r\n.com:80", "[fe80::1%lo]:80"} {
		if got, err := network.ParseTarget(text); err == nil {
			t.Errorf("the target %q is taken for %s", text, got)
		}
	}
}

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"Example.com.:443", "a.example.com:1", "[::ffff:10.0.0.1]:80", "0x7f.1:80", "packages:1"} {
		f.Add(seed)
	}
	listed := rules(f, "*.example.com")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := network.ParseTarget(text)
		if err != nil {
			return
		}
		expect.Equal(t, "read again", target(t, got.String()), got)
		expect.Equal(t, "odd characters", strings.Trim(got.Host, "abcdefghijklmnopqrstuvwxyz0123456789.:-_"), "")
		expect.Equal(t, "allowed by its own entry", rules(t, got.String()).Judge(got).Verdict, policy.Allow)
		expect.Equal(t, "allowed by a domain", listed.Judge(got).Verdict == policy.Allow, strings.HasSuffix(got.Host, ".example.com"))
	})
}

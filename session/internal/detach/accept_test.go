package detach

import "testing"

func TestAHostMayOfferOnlyANarrowRule(t *testing.T) {
	const commands, connections, uploads = "command_allowlist", "terminal.network_allow", "terminal.upload_allow"
	for _, c := range []struct {
		setting, request, rule string
		want                   bool
	}{
		{commands, "make && rm -r 'old files'", "rm -r 'old files'", true},
		{commands, "find . -name '*.o' -delete", "find . -name '[*].o' -delete", true},
		{commands, "rm *", "rm *", false},
		{commands, "rm -r build", "*", false},
		{commands, "rm -r /tmp/build", "rm -r /tmp", false},
		{commands, "rm -r build", "", false},
		{connections, "connect to example.com:443", "example.com:443", true},
		{connections, "connect to example.com:443", "example.org:443", false},
		{connections, "connect to *.com:443", "*.com:443", false},
		{uploads, "upload: PUT https://example.com/a", "example.com:443", true},
		{uploads, "upload: PUT http://example.com:8080/a", "example.com:8080", true},
		{uploads, "upload: PUT https://example.com/example.org", "example.org:443", false},
		{"notify.command", "true", "true", false},
	} {
		if got := isNarrow(c.rule, c.setting, c.request); got != c.want {
			t.Errorf("the rule %q for %q: narrow is %t, want %t", c.rule, c.request, got, c.want)
		}
	}
}

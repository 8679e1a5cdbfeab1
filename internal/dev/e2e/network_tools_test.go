package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// Berth hears of a host only from a program that uses the proxy. npm, go and curl have tests of their own.
func TestCommonToolsUseTheProxy(t *testing.T) {
	t.Parallel()
	for program, line := range map[string]string{
		"git":   "git ls-remote https://tool.invalid/a.git",
		"pip":   "pip download --retries 0 --disable-pip-version-check --index-url https://tool.invalid a",
		"cargo": "CARGO_NET_RETRY=0 cargo install --index sparse+https://tool.invalid/ a",
		"java":  `echo 'class A { public static void main(String[] a) throws Exception { java.net.URI.create("https://tool.invalid").toURL().openStream(); } }' >/tmp/A.java; java /tmp/A.java`,
		"apt":   "/usr/lib/apt/apt-helper -o Acquire::Retries=0 download-file https://tool.invalid/a /tmp/a",
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, program)
			w := networkWorld(t)
			w.set("network_allow", "[]")
			expect.Contains(w, w.berth("exec", line+"; true").want(0).stderr, "connect to tool.invalid:443")
		})
	}
}

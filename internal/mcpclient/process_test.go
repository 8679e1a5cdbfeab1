package mcpclient

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestAServerGetsTheProxyAndItsAuthorityAndNoKey(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://proxy.invalid:3128")
	t.Setenv("NODE_EXTRA_CA_CERTS", "/etc/own.pem")
	t.Setenv("OPENAI_API_KEY", "made-up")
	environ := strings.Join(Options{}.environment(), "\n")
	expect.Contains(t, environ, "HTTPS_PROXY=http://proxy.invalid:3128", "NODE_EXTRA_CA_CERTS=/etc/own.pem")
	expect.Lacks(t, environ, "made-up")
}

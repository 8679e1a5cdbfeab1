package registry

import (
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestOnlyCertificatesAreCopied(t *testing.T) {
	block := func(kind string) string { return "-----BEGIN " + kind + "-----\nAAAA\n-----END " + kind + "-----\n" }
	file := t.TempDir() + "/bundle"
	expect.NoError(t, os.WriteFile(file, []byte("a note\n"+block("PRIVATE KEY")+block("CERTIFICATE")), 0o600))
	found := NewUser([]string{"SSL_CERT_FILE=" + file, "NODE_EXTRA_CA_CERTS=" + file, "CURL_CA_BUNDLE=" + file + "-missing"}, nil).Authorities()
	expect.Equal(t, "sets of certificates", len(found), 1)
	expect.Equal(t, "the content", string(found[0].PEM), block("CERTIFICATE"))
	expect.Equal(t, "for Node", found[0].ForNode, true)
}

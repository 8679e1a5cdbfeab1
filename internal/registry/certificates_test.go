package registry

import (
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestOnlyCertificatesAreCopied(t *testing.T) {
	block := func(kind string) string { return "-----BEGIN " + kind + "-----\nAAAA\n-----END " + kind + "-----\n" }
	file := t.TempDir() + "/bundle"
	expect.NoError(t, os.WriteFile(file, []byte("a note\n"+block("PRIVATE KEY")+block("CERTIFICATE")), 0o600))
	files, env := NewUser([]string{"SSL_CERT_FILE=" + file, "PIP_CERT=" + file, "CURL_CA_BUNDLE=" + file + "-missing"}, nil).Certificates("/state")
	expect.Equal(t, "files", len(files), 1)
	for path, content := range files {
		expect.Equal(t, "the content", string(content), block("CERTIFICATE"))
		expect.Equal(t, "the variables", strings.Join(env, " "), "SSL_CERT_FILE="+path+" PIP_CERT="+path)
	}
}

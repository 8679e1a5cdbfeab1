package guest

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestJavaKeepsTheAuthoritiesOfANewJDKsStore(t *testing.T) {
	testenv.Need(t, "keytool")
	dir := t.TempDir()
	keytool := func(args ...string) string {
		output, err := exec.Command("keytool", append(args, "-storepass", storePassword)...).CombinedOutput()
		expect.NoError(t, err)
		return string(output)
	}
	own, added := testenv.NewIdentity(t).Authority, testenv.NewIdentity(t).Authority
	expect.NoError(t, os.WriteFile(dir+"/own.pem", own, 0o600))
	keytool("-importcert", "-noprompt", "-file", dir+"/own.pem", "-keystore", dir+"/cacerts", "-storetype", "pkcs12",
		"-J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE", "-J-Dkeystore.pkcs12.macAlgorithm=NONE")

	store := javaStore(map[string]string{"JAVA_TOOL_OPTIONS": trustStoreOption + "=" + dir + "/cacerts"}, nil, added)
	expect.Equal(t, "Java's own authority is kept", bytes.Contains(store, pemCertificates(own)[0]), true)
	expect.NoError(t, os.WriteFile(dir+"/new.jks", store, 0o600))
	expect.Contains(t, keytool("-list", "-keystore", dir+"/new.jks", "-J-Duser.language=en"), "contains 2 entries")
}

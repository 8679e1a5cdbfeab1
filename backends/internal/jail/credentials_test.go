package jail

import (
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestTheSystemsRegistrySettingsAreHiddenIfTheyHoldACredential(t *testing.T) {
	dir := resolve(t.TempDir())
	for text, want := range map[string]bool{
		"[global]\nindex-url = https://mirror.invalid/simple\n":            false,
		"[global]\nindex-url = https://me:made-up@mirror.invalid/simple\n": true,
		"//mirror.invalid/:_auth=bWU6bWFkZS11cA==\n":                       true,
	} {
		expect.NoError(t, os.WriteFile(dir+"/settings", []byte(text), 0o600))
		v := view{jail: &jail{files: map[string]string{}, mounts: []mount{{system, dir, "/etc"}}}}
		v.hideRegistryLogins([]string{dir + "/settings", dir + "/missing"})
		_, hidden := v.files["/etc/settings"]
		expect.Equal(t, text, hidden, want)
	}
}

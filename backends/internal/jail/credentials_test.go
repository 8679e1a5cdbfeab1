package jail

import (
	"os"
	"path/filepath"
	"strings"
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

func TestAnInstallationsCredentialsAreHiddenInTheirUsualSpellings(t *testing.T) {
	dir := resolve(t.TempDir())
	files := map[string]bool{
		"nuget.config": true, "NuGet.Config": true, ".env.local": true, "conda-meta/history": true, "conf/settings.xml.bak": true,
		"etc/conda/activate.d/own.sh": true, "conf/logging.xml": false, ".environment": false,
	}
	for name := range files {
		expect.NoError(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700))
		expect.NoError(t, os.WriteFile(dir+"/"+name, []byte("export GH_PAT=made-up"), 0o600))
	}
	v := view{jail: &jail{files: map[string]string{}, mounts: []mount{{system, dir, "/opt/tool"}}}}
	v.hideCredentialsIn(dir)
	for name, want := range files {
		_, hidden := v.files["/opt/tool/"+name]
		expect.Equal(t, name, hidden, want)
	}
}

func TestBuildVariablesLoseOnlyTheirSecrets(t *testing.T) {
	h := readHost(Options{Environ: []string{"CXXFLAGS=-O2 -DHAVE_PTHREAD_KEY=1 -DAPI_KEY=made-up -g", "NIX_GITHUB_PAT=made-up", "NIX_STORE_PATH=/a"}})
	expect.Equal(t, "variables", strings.Join(list(h.buildVariables), ", "), "CXXFLAGS=-O2 -DHAVE_PTHREAD_KEY=1 -g, NIX_STORE_PATH=/a")
}

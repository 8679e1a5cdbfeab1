package registry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/registry"
)

// folder returns a new one with files: a path, its content, a path, and so on.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, []byte(files[i+1]), 0o755))
	}
	return dir
}

func read(environ ...string) (targets, env string) {
	found := registry.NewUser(environ, nil).Read()
	return fmt.Sprint(found.Targets()), strings.Join(found.Env, "\n") + "\n"
}

func TestDefaults(t *testing.T) {
	targets, env := read("HOME="+t.TempDir(), "PIP_INDEX_URL=https://pypi.org/simple") // in place of /etc/pip.conf's
	expect.Contains(t, targets, "proxy.golang.org:443", "storage.googleapis.com:443", "sum.golang.org:443", "registry.npmjs.org:443",
		"registry.yarnpkg.com:443", "pypi.org:443", "files.pythonhosted.org:443", "index.crates.io:443", "static.crates.io:443")
	expect.Contains(t, env, "GOPROXY\n", "GOSUMDB\n", "npm_config_registry\n", "NPM_CONFIG_REGISTRY\n")
}

func TestFiles(t *testing.T) {
	home := folder(t,
		"goenv", "GOPROXY=https://me:hidden@go.test:8443/x|second.test,file:///cache,direct\nGOSUMDB=sum.test+key http://sums.test\n",
		".npmrc", "; note\r\nregistry = \"https://${WHERE}/${TOKEN}/\"\r\n@team:registry=http://127.0.0.1:4873 # ours\r\n//npm.test/:_authToken=hidden\r\n",
		".config/pip/pip.conf", "[global]\nindex-url: https://me:hid@den@pip.test/simple\nextra-index-url =\n  https://a.test/?x=1\n  https://b.test\n[search]\nindex-url = https://no.test\n",
		".cargo/config.toml", "[registries]\nin-line = { index = \"sparse+https://inline.test/\" }\n[registries.own]\nindex = 'https://own.test/git'\ntoken = \"hidden\"\n"+
			"[source.mirror]\nregistry = \"sparse+https://mirror.test/\"\n",
	)
	targets, env := read("HOME="+home, "GOENV="+home+"/goenv", "WHERE=npm.test", "TOKEN=hidden")
	expect.Contains(t, targets, "go.test:8443", "second.test:443", "sums.test:80", "npm.test:443", "127.0.0.1:4873",
		"pip.test:443", "a.test:443", "b.test:443", "inline.test:443", "own.test:443", "mirror.test:443")
	expect.Lacks(t, targets, "golang.org", "googleapis", "npmjs", "no.test", "direct", " sum.test")
	expect.Contains(t, env, "GOPROXY=https://go.test:8443/x|second.test,file:///cache,direct\n", "npm_config_@team:registry=http://127.0.0.1:4873\n",
		"PIP_INDEX_URL=https://pip.test/simple\n", "PIP_EXTRA_INDEX_URL=https://a.test/?x=1 https://b.test\n",
		"CARGO_REGISTRIES_IN_LINE_INDEX=sparse+https://inline.test/\n", "CARGO_REGISTRIES_OWN_INDEX=https://own.test/git\n")
	expect.Lacks(t, env, "hid")

	targets, _ = read("HOME="+home, "GOENV="+home+"/goenv", "GOPROXY=off", "GOSUMDB=off", "NPM_CONFIG_REGISTRY=https://variable.test")
	expect.Contains(t, targets, "variable.test:443")
	expect.Lacks(t, targets, " go.test", "[go.test", "sums.test", "off")
}

func TestInstallations(t *testing.T) {
	prefix := folder(t, "bin/go", "", "go.env", "GOPROXY=https://go.test", "bin/node", "", "etc/npmrc", "registry=https://npm.test")
	targets, _ := read("HOME="+t.TempDir(), "PATH="+prefix+"/bin")
	expect.Contains(t, targets, "go.test:443", "npm.test:443")
}

func TestToolsReportTheirRegistries(t *testing.T) {
	testenv.Need(t, "go", "npm")
	home := folder(t, "goenv", "GOPROXY=https://go.test\nGOSUMDB=off\n", ".npmrc", "registry=https://npm.test\n@team:registry=https://team.test\n",
		".config/go/telemetry/mode", "off")
	targets := registry.NewUser([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GOENV=" + home + "/goenv"}, nil).Ask(t.Context()).Targets()
	expect.Contains(t, fmt.Sprint(targets), "go.test:443", "npm.test:443", "team.test:443")
	expect.Equal(t, "targets", len(targets), 3)
}

func TestARepositoryAddsNoHostAndRunsNothing(t *testing.T) {
	testenv.Need(t, "go", "npm")
	home := folder(t, ".config/go/telemetry/mode", "off")
	script := "#!/bin/sh\n: >" + home + "/ran\n"
	repo := folder(t,
		"bin/go", script, "bin/npm", script, "bin/node", script, "hook.js", fmt.Sprintf("require('fs').writeFileSync(%q, '')", home+"/ran"),
		"package.json", "{}", ".npmrc", "registry=https://planted.test", "go.env", "GOPROXY=https://planted.test",
		"go.mod", "module a\n\ngo 1.999\n\ntoolchain go1.999.0\n", "pip.conf", "[global]\nindex-url = https://planted.test",
		".cargo/config.toml", "[registries.a]\nindex = 'https://planted.test'",
	)
	t.Chdir(repo)
	user := registry.NewUser([]string{
		"HOME=" + home, "PATH=bin:" + repo + "/bin:" + os.Getenv("PATH"), "NODE_OPTIONS=--require " + repo + "/hook.js",
		"NPM_CONFIG_USERCONFIG=" + repo + "/.npmrc", "GOENV=" + repo + "/go.env", "PIP_CONFIG_FILE=pip.conf", "CARGO_HOME=" + repo + "/.cargo",
	}, []string{repo})
	asked := user.Ask(t.Context()).Targets()
	expect.Equal(t, "the tools have answered", len(asked) > 1, true)
	expect.Lacks(t, fmt.Sprint(user.Read(), asked), "planted")
	_, err := os.Stat(home + "/ran")
	expect.Equal(t, "nothing has run", os.IsNotExist(err), true)
}

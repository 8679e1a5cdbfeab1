package registry_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/registry"
)

// logins returns one line for each credential, with a Basic one decoded, and the variables for a sandbox.
func logins(environ ...string) (list, env string) {
	found := registry.NewUser(environ, nil).Read()
	var lines []string
	for _, l := range found.Logins {
		value := l.Authorization
		if pair, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(value, "Basic ")); err == nil {
			value = string(pair)
		}
		lines = append(lines, fmt.Sprintf("%s://%s/%s %s", l.Scheme, l.Target, strings.Join(l.Path, "/"), value))
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n"), strings.Join(found.Env, "\n") + "\n" + found.CargoConfig
}

func TestNPMLogins(t *testing.T) {
	home := folder(t, ".npmrc", `registry=http://plain.test/
		@team:registry=https://${WHO}:${PASSWORD}@url.test/@team/
		//plain.test/:_authToken = "${TOKEN}"
		//a.test/Own/:_authToken=hidden$1${UNSET?} ; a note
		//b.test:8443/:_auth=bWU6aGlkZGVu
		//c.test/:username=me
		//c.test/:_password=aGlkZGVu
		//unset.test/:_authToken=${UNSET}
		; //old.test/:_authToken=hidden`)
	list, env := logins("HOME="+home, "TOKEN=hidden-1", "WHO=me", "PASSWORD=hid/d@en", "npm_config_//d.test/Own/:_authToken=hidden-2",
		"COREPACK_NPM_REGISTRY=https://corepack.test/", "COREPACK_NPM_TOKEN=hidden-3", "COREPACK_INTEGRITY_KEYS=", "COREPACK_HOME=/hidden")
	expect.Equal(t, "logins", list, `http://plain.test:80/ Bearer hidden-1
https://a.test:443/Own Bearer hidden$1
https://b.test:8443/ me:hidden
https://c.test:443/ me:hidden
https://corepack.test:443/ Bearer hidden-3
https://d.test:443/Own Bearer hidden-2
https://plain.test:443/ Bearer hidden-1
https://url.test:443/@team me:hid/d@en`)
	expect.Contains(t, env, "npm_config_@team:registry=https://url.test/@team/\n", "COREPACK_NPM_REGISTRY=https://corepack.test\n", "COREPACK_INTEGRITY_KEYS=0\n",
		"YARN_NPM_REGISTRY_SERVER=http://plain.test\n", "YARN_UNSAFE_HTTP_WHITELIST=plain.test\n")
	expect.Lacks(t, env, "hid")
	targets, _ := read("HOME=" + home)
	expect.Lacks(t, targets, "a.test")
}

func TestPythonAndGoLogins(t *testing.T) {
	home := folder(t,
		".config/uv/uv.toml", "[[index]]\nname = 'our-own'\nurl = 'https://uv.test/root/own/+simple/'\ndefault = true\n",
		".netrc", "# machine go.test login old password old\ndefault login any password hidden\nmacdef init\nmachine go.test login no password no\n\n"+
			"machine GO.test\r\n\tlogin me\r\n\tpassword \"hid \\\"den\"\r\nmachine pip.test login no password no machine unused.test login me password hidden")
	list, env := logins("HOME="+home, "PIP_INDEX_URL=https://me:hid%40den@pip.test/simple", "PIP_EXTRA_INDEX_URL=https://me:hid/den@extra.test/a https://bare.test",
		"UV_INDEX_OUR_OWN_USERNAME=me", "UV_INDEX_OUR_OWN_PASSWORD=hidden", "GOPROXY=https://go.test/mod,hidden@short.test")
	expect.Equal(t, "logins", list, `https://extra.test:443/a me:hid/den
https://go.test:443/mod me:hid "den
https://pip.test:443/files me:hid@den
https://pip.test:443/packages me:hid@den
https://pip.test:443/simple me:hid@den
https://short.test:443/ hidden:
https://uv.test:443/root/own me:hidden`)
	expect.Contains(t, env, "UV_DEFAULT_INDEX=our-own=https://uv.test/root/own/+simple/\n", "GOPROXY=https://go.test/mod,https://short.test\n")
	expect.Lacks(t, env, "hid")
}

func TestCargoLoginsAndMirror(t *testing.T) {
	home := folder(t,
		".cargo/config.toml", "[registries]\nour-own = { index = 'sparse+https://own.test/index/' }\nopen.index = 'sparse+https://open.test/'\n"+
			"[source.crates-io]\nreplace-with = 'near'\n[source.near]\nregistry = 'sparse+https://me:hidden@mirror.test/'\n",
		".cargo/credentials.toml", "[registry]\ntoken = 'hidden-for-publishing'\n[registries.our-own]\ntoken = 'Bearer hidden'\n")
	list, env := logins("HOME=" + home)
	expect.Equal(t, "logins", list, "https://mirror.test:443/ me:hidden\nhttps://own.test:443/index Bearer hidden")
	expect.Contains(t, env, "CARGO_REGISTRIES_OUR_OWN_TOKEN=added-by-berth\n", `replace-with = "near"`, `registry = "sparse+https://mirror.test/"`)
	expect.Lacks(t, env, "hid", "OPEN_TOKEN")
}

func TestUVFollowsPipUnlessTheProjectHasChosenAnIndex(t *testing.T) {
	for _, c := range []struct {
		file, text string
		follows    bool
	}{
		{"uv.lock", `source = { registry = "https://pip.test/simple" }`, true},
		{"uv.lock", `source = { editable = "." }`, true},
		{"pyproject.toml", "[[tool.uv.index]]\nurl = 'https://own.test'", true},
		{"node_modules/a/uv.lock", `source = { registry = "https://pypi.org/simple" }`, true},
		{"uv.lock", `source = { registry = "https://pypi.org/simple" }`, false},
		{"apps/backend/uv.lock", `source = { registry = "https://own.test/simple" }`, false},
		{"pyproject.toml", "[[tool.uv.index]]\nurl = 'https://own.test'\ndefault = true", false},
		{"backend/uv.toml", "index-url = 'https://own.test'", false},
	} {
		found := registry.NewUser([]string{"HOME=" + t.TempDir(), "PIP_INDEX_URL=https://pip.test/simple"}, nil).Read()
		found.FitTo(folder(t, c.file, c.text))
		expect.Equal(t, fmt.Sprint(c), slices.Contains(found.Env, "UV_DEFAULT_INDEX=https://pip.test/simple"), c.follows)
		expect.Contains(t, fmt.Sprint(found.Targets()), "pypi.org:443", "files.pythonhosted.org:443")
	}
}

func TestAProjectsTokenVariableGetsAStandIn(t *testing.T) {
	found := registry.NewUser([]string{"HOME=" + t.TempDir(), "NPM_TOKEN=hidden"}, nil).Read()
	found.FitTo(folder(t, ".npmrc", "//npm.test/:_authToken=${NPM_TOKEN}\r\n# //old.test/:_authToken=${OLD}\r\ncache=${HOME}/cache"))
	expect.Contains(t, fmt.Sprint(found.Env), "NPM_TOKEN=added-by-berth")
	expect.Lacks(t, fmt.Sprint(found.Env), "hidden", "OLD", "HOME")
}

func TestSeveralRegistriesOnOneServerKeepTheirOwnLogins(t *testing.T) {
	home := folder(t, ".netrc", "machine all.test login me password hidden",
		".npmrc", "registry=https://all.test/${PROJECT}/npm/\n//all.test/:username=npm\n//all.test/:_password=aGlkZGVuMQ")
	list, env := logins("HOME="+home, "PROJECT=42", "PIP_INDEX_URL=https://all.test/pypi/simple")
	expect.Equal(t, "logins", list, "https://all.test:443/ npm:hidden1\nhttps://all.test:443/pypi me:hidden")
	expect.Contains(t, env, "npm_config_registry=https://all.test/42/npm/\n")
}

func TestWithoutTheBrokerNoToolIsLedToARegistryThatWouldRefuseIt(t *testing.T) {
	home := folder(t, ".npmrc", "registry=https://npm.test\n//npm.test/:_authToken=hidden\n")
	found := registry.NewUser([]string{"HOME=" + home, "UV_DEFAULT_INDEX=http://me:hidden@localhost:1/simple", "COREPACK_ENABLE_STRICT=0"}, nil).Read()
	expect.Equal(t, "on this machine", fmt.Sprint(found.PortableEnv(true)), "[COREPACK_ENABLE_STRICT=0 UV_DEFAULT_INDEX=http://localhost:1/simple]")
	expect.Equal(t, "in a container", fmt.Sprint(found.PortableEnv(false)), "[COREPACK_ENABLE_STRICT=0]")
}

func TestARepositoryAddsNoLogin(t *testing.T) {
	repo := folder(t, ".npmrc", "//registry.npmjs.org/:_authToken=planted", ".netrc", "machine pypi.org login a password planted",
		"uv.toml", "index-url = 'https://a:planted@planted.test'")
	t.Chdir(repo)
	environ := []string{"HOME=" + t.TempDir(), "NPM_CONFIG_USERCONFIG=" + repo + "/.npmrc", "NETRC=" + repo + "/.netrc", "UV_CONFIG_FILE=uv.toml"}
	expect.Lacks(t, fmt.Sprint(registry.NewUser(environ, []string{repo}).Read()), "planted", "Basic")
}

package engine

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/registry"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

func auths(key, user, password string) string {
	return fmt.Sprintf(`"auths": {%q: {"auth": %q}}`, key, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
}

var goodLogin = "{" + auths(lab.RegistryHost, lab.RegistryUser, lab.RegistryPassword) + "}"

// keychain is a credential helper that knows the lab's registry alone.
var keychain = fmt.Sprintf(`[ "$1 $(cat)" = "get %s" ] || { echo credentials not found in native keychain; exit 1; }
echo '{"Username": %q, "Secret": %q}'`, lab.RegistryHost, lab.RegistryUser, lab.RegistryPassword)

func publish(t *testing.T, name string) string {
	t.Helper()
	full, err := daemon(t).Publish(name)
	expect.NoError(t, err)
	return full
}

// puller returns an engine whose user has that config.json, and the helpers keychain and locked.
func puller(t *testing.T, config string, variables ...string) *Engine {
	t.Helper()
	env := install(t, user(t, append(variables, "DOCKER_HOST="+daemon(t).Host)...), "docker-credential-keychain", keychain)
	env = install(t, env, "docker-credential-locked", "echo the keychain is locked; exit 1")
	configure(t, env, config)
	return connect(t, env)
}

func TestPullAfterDockerLogin(t *testing.T) {
	t.Parallel()
	d, name := daemon(t), publish(t, "logged/in")
	publish(t, "logged/in:other")
	env := user(t, "DOCKER_HOST="+d.Host)
	configure(t, env, `{"auths": {"elsewhere.invalid": {}}}`) // or the command would look for this machine's keychain
	cli(t, env, "login", "--username", lab.RegistryUser, "--password", lab.RegistryPassword, lab.RegistryHost)
	expect.Equal(t, "there beforehand", d.Has(name), false)

	var last amount
	expect.NoError(t, connect(t, env).Pull(t.Context(), name, func(done, total int64) {
		expect.Equal(t, fmt.Sprint(done, " of ", total, " after ", last), last.Current <= done && done <= total, true)
		last = amount{done, total}
	}))
	expect.Equal(t, fmt.Sprint("complete at ", last), last.Current == last.Total && last.Total > 100_000, true)
	expect.Equal(t, "latest", d.Has(name+":latest"), true)
	expect.Equal(t, "the other tag", d.Has(name+":other"), false)
}

func TestPullFindsCredentials(t *testing.T) {
	t.Parallel()
	wrong := auths(lab.RegistryHost, lab.RegistryUser, "wrong")
	for name, c := range map[string]struct{ config, variable string }{
		"url":      {config: "{" + auths("https://"+lab.RegistryHost+"/v1/", lab.RegistryUser, lab.RegistryPassword) + "}"},
		"store":    {config: `{"credsStore": "keychain", ` + wrong + "}"},
		"helper":   {config: `{"credsStore": "locked", "credHelpers": {"` + lab.RegistryHost + `": "keychain"}}`},
		"variable": {config: "{" + wrong + "}", variable: goodLogin},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			image := publish(t, "by/"+name+":1")
			expect.NoError(t, puller(t, c.config, "DOCKER_AUTH_CONFIG="+c.variable).Pull(t.Context(), image, nil))
			expect.Equal(t, "pulled", daemon(t).Has(image), true)
		})
	}
}

func TestPullFailures(t *testing.T) {
	t.Parallel()
	private := publish(t, "private")
	login := "hint: check the image's name; if it is private, run `docker login " + lab.RegistryHost + "`"
	for name, c := range map[string]struct{ config, image, want string }{
		"no login":         {"", private, login},
		"wrong password":   {"{" + auths(lab.RegistryHost, lab.RegistryUser, "wrong") + "}", private, login},
		"another's login":  {"{" + auths("127.0.0.1:5001", lab.RegistryUser, lab.RegistryPassword) + "}", private, login},
		"locked helper":    {`{"credsStore": "locked"}`, private, "no credentials were sent: docker-credential-locked: the keychain is locked"},
		"missing helper":   {`{"credsStore": "gone"}`, private, "docker-credential-gone is not on PATH"},
		"missing tag":      {goodLogin, private + ":9", "hint: check the image's name and tag"},
		"missing image":    {goodLogin, lab.RegistryHost + "/absent", "hint: check the image's name and tag"},
		"missing registry": {goodLogin, "127.0.0.1:5001/absent", "hint: check that the Docker daemon can reach 127.0.0.1:5001"},
		"bad name":         {goodLogin, lab.RegistryHost + "/Capital", "is not the name of an image"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := message(t, puller(t, c.config).Pull(t.Context(), c.image, nil))
			expect.Contains(t, text, c.image, c.want)
			expect.Lacks(t, text, lab.RegistryPassword)
		})
	}
}

func TestPullReportsAnErrorInTheStream(t *testing.T) {
	t.Parallel()
	name := publish(t, "damaged")
	store := filepath.Join(daemon(t).Folder, "registry/docker/registry/v2")
	digests, err := os.ReadDir(filepath.Join(store, "repositories/damaged/_layers/sha256"))
	expect.NoError(t, err)
	for _, digest := range digests {
		path := filepath.Join(store, "blobs/sha256", digest.Name()[:2], digest.Name(), "data")
		if blob, err := os.ReadFile(path); err == nil && len(blob) > 100_000 {
			write(t, path, strings.Repeat("x", len(blob)))
		}
	}
	expect.Contains(t, message(t, puller(t, goodLogin).Pull(t.Context(), name, nil)), "cannot pull "+name, "verification failed")
}

func TestPullCancelled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := puller(t, goodLogin).Pull(ctx, lab.RegistryHost+"/any", nil)
	expect.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	expect.Lacks(t, err.Error(), "hint")
}

func TestProgressSumsTheLayers(t *testing.T) {
	t.Parallel()
	var reports []string
	expect.NoError(t, follow(strings.NewReader(`
		{"id": "a", "status": "Downloading", "progressDetail": {"current": 10, "total": 100}}
		{"id": "b", "status": "Downloading", "progressDetail": {"current": 5, "total": 50}}
		{"id": "c", "status": "Already exists", "progressDetail": {}}
		{"id": "a", "status": "Download complete", "progressDetail": {}}
		{"id": "a", "status": "Extracting", "progressDetail": {"current": 1, "total": 100}}
		{"id": "b", "status": "Pull complete", "progressDetail": {}}`),
		func(done, total int64) { reports = append(reports, fmt.Sprint(done, "/", total)) }))
	expect.Equal(t, "reports", strings.Join(reports, " "), "10/100 15/150 105/150 150/150")
}

// The lab's registry can be neither Docker Hub nor one that takes tokens.
func TestFindLogin(t *testing.T) {
	t.Parallel()
	const other = "registry.invalid"
	home := install(t, user(t), "docker-credential-token", `printf '{"Username": "<token>", "Secret": "for %s"}' "$(cat)"`)
	home = install(t, home, "docker-credential-keychain", keychain)
	for _, c := range []struct {
		config, domain string
		want           registry.AuthConfig
	}{
		{auths(hubKey, "me", "a:b"), "docker.io", registry.AuthConfig{ServerAddress: hubKey, Username: "me", Password: "a:b"}},
		{auths(hubKey, "me", "a:b"), other, registry.AuthConfig{}},
		{auths(other+".example", "me", "a"), other, registry.AuthConfig{}},
		{`"auths": {"` + other + `": {"identitytoken": "t"}}`, other, registry.AuthConfig{ServerAddress: other, IdentityToken: "t"}},
		{`"credsStore": "token"`, "docker.io", registry.AuthConfig{ServerAddress: hubKey, IdentityToken: "for " + hubKey}},
		{`"credsStore": "keychain"`, other, registry.AuthConfig{}},
		{`"credsStore": "token", "credHelpers": {"` + other + `": ""}`, other, registry.AuthConfig{}},
	} {
		configure(t, home, "{"+c.config+"}")
		got, err := findLogin(t.Context(), c.domain, home)
		expect.NoError(t, err)
		expect.Equal(t, c.domain+" in "+c.config, got, c.want)
	}
}

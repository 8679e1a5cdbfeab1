package engine

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestFindAgreesWithTheDockerCommand(t *testing.T) {
	t.Parallel()
	home := user(t)
	choose(t, home, "host=unix:///nowhere/chosen.sock")
	cli(t, home, "context", "create", "other", "--docker", "host=ssh://me@box.invalid:2222")
	for _, variables := range []string{
		"",
		"DOCKER_CONTEXT=other",
		"DOCKER_HOST=unix:///nowhere/given.sock",
		"DOCKER_HOST=unix:///nowhere/given.sock DOCKER_CONTEXT=other",
		"DOCKER_HOST=tcp://box.invalid",
		"DOCKER_HOST=tcp://:1234",
		"DOCKER_HOST=tcp://[::1]:1234/under",
		"DOCKER_HOST=box.invalid:1234",
	} {
		env := append(strings.Fields(variables), home...)
		// This reads files, and connects to nothing.
		want := cli(t, env, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
		expect.Equal(t, variables, stored(t, env), Address{Host: want})
	}
	// Versions of the command differ on this one.
	expect.Equal(t, "DOCKER_HOST=", stored(t, append(home, "DOCKER_HOST=")), Address{Host: "unix:///nowhere/chosen.sock"})
	expect.Equal(t, "DOCKER_HOST=unix://", stored(t, append(home, "DOCKER_HOST=unix://")), Address{Host: "unix://" + systemSocket})
	for _, variable := range []string{"DOCKER_CONTEXT=default", "DOCKER_CONFIG=" + t.TempDir()} {
		expect.Equal(t, variable, stored(t, append(home, variable)), Address{Host: "unix://" + thisSystem.root + systemSocket})
	}
}

func TestFindReadsTheTLSVariables(t *testing.T) {
	t.Parallel()
	const host = "tcp://box.invalid:2376"
	home, certs := user(t), t.TempDir()
	write(t, filepath.Join(certs, "ca.pem"), "")
	write(t, filepath.Join(home.configFolder(), "ca.pem"), "")
	for variables, want := range map[string]Address{
		"DOCKER_CERT_PATH=" + certs:                     {Host: host},
		"DOCKER_TLS_VERIFY=1":                           {Host: host, TLS: true, Certs: home.configFolder()},
		"DOCKER_TLS_VERIFY=0 DOCKER_CERT_PATH=" + certs: {Host: host, TLS: true, Certs: certs},
		"DOCKER_TLS=1 DOCKER_CERT_PATH=" + certs:        {Host: host, TLS: true, Certs: certs, SkipVerify: true},
		"DOCKER_TLS_VERIFY=1 DOCKER_HOST=":              {Host: "tcp://localhost:2376", TLS: true, Certs: home.configFolder()},
		"DOCKER_TLS_VERIFY=1 DOCKER_HOST=unix:///a%b":   {Host: "unix:///a%b"},
	} {
		env := append(strings.Fields("DOCKER_HOST="+host+" "+variables), home...)
		expect.Equal(t, variables, stored(t, env), want)
	}
}

func TestFindIgnoresTheProcess(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix:///nowhere/process.sock")
	t.Chdir(t.TempDir())
	write(t, ".docker/config.json", `{"currentContext": "planted"}`)
	expect.Equal(t, "address", stored(t, nil), Address{Host: "unix://" + thisSystem.root + systemSocket})
}

func TestFindRefuses(t *testing.T) {
	t.Parallel()
	broken := t.TempDir()
	write(t, filepath.Join(broken, "config.json"), "{")
	for variable, want := range map[string]string{
		"DOCKER_CONTEXT=gone":                         `no Docker context "gone"`,
		"DOCKER_CONFIG=" + broken:                     "config.json",
		"DOCKER_TLS_VERIFY=1":                         "has no ca.pem",
		"DOCKER_HOST=npipe:////./pipe/docker":         "of a kind that Berth cannot reach",
		"DOCKER_HOST=tcp://box.invalid:port":          "invalid port",
		"DOCKER_HOST=ssh://me:hunter2@box.invalid":    "may not hold a password",
		"DOCKER_HOST=ssh://me:hunter2@box.invalid:x":  "invalid port",
		"DOCKER_HOST=ssh://":                          "names no machine",
		"DOCKER_HOST=ssh://-oProxyCommand=false":      "would act on",
		"DOCKER_HOST=ssh://$(false)@box.invalid":      "would act on",
		"DOCKER_HOST=ssh://box.invalid/a.sock;reboot": "would act on",
		"DOCKER_HOST=ssh://box.invalid?x=1":           "? or #",
	} {
		_, err := Find(user(t, variable))
		expect.Contains(t, message(t, err), want, "\nhint: ")
		expect.Lacks(t, err.Error(), "hunter2")
	}
}

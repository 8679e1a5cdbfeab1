package modal_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/modal"
	"github.com/berth/berth/internal/dev/expect"
)

const profiles = `
[home]
token_id = "ak-of-the-home"
token_secret = "as-of-the-home"
active = true

[work]
token_id = "ak-of-the-work"
token_secret = "as-of-the-work"
environment = "staging"
loglevel = "DEBUG"
`

// user has a file and variables, as NAME=VALUE.
func user(t *testing.T, file string, variables ...string) (getenv func(string) string) {
	env := map[string]string{"HOME": t.TempDir()}
	expect.NoError(t, os.WriteFile(env["HOME"]+"/.modal.toml", []byte(file), 0o600))
	for _, pair := range variables {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return func(name string) string { return env[name] }
}

func TestFindLogin(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	expect.NoError(t, syscall.Mkfifo(pipe, 0o600))
	for _, c := range []struct {
		file, variables string
		earlier         *modal.Address
		want            string
	}{
		{profiles, "", nil, "{home } ak-of-the-home as-of-the-home"},
		{profiles, "MODAL_PROFILE=work", nil, "{work staging} ak-of-the-work as-of-the-work"},
		{profiles, "MODAL_TOKEN_ID=i MODAL_TOKEN_SECRET=s MODAL_ENVIRONMENT=e", nil, "{home e} i s"},
		{profiles, "MODAL_ENVIRONMENT=e", &modal.Address{Profile: "work", Environment: "old"}, "{work old} ak-of-the-work as-of-the-work"},
		{profiles, "", &modal.Address{Profile: "renamed"}, "{home } ak-of-the-home as-of-the-home"},
		{"[default]\ntoken_id='i'\ntoken_secret='s'", "", nil, "{default } i s"},
		{profiles, "MODAL_PROFILE=typo", nil, `has no profile "typo"`},
		{profiles, "MODAL_CONFIG_PATH=/dev/null/missing", nil, "finds no token"},
		{profiles, "MODAL_CONFIG_PATH=" + pipe, nil, "not a small, plain file"},
		{"", "MODAL_TOKEN_ID=i", nil, "finds no token"},
		{"", "MODAL_TOKEN_ID=i MODAL_TOKEN_SECRET=as-hidden…", nil, "a character in it"},
		{"[a]\ntoken_secret = as-hidden", "", nil, "a mistake in line 2"},
		{"[a]\nas-hidden = 1\nas-hidden = 2", "", nil, "cannot read Modal's"},
	} {
		login, err := modal.FindLogin(user(t, c.file, strings.Fields(c.variables)...), c.earlier)
		if err == nil {
			expect.Equal(t, "the login", fmt.Sprintf("%v %s %s", login.Address, login.TokenID, login.TokenSecret), c.want)
		} else {
			expect.Contains(t, err.Error(), c.want, "\nhint: ")
			expect.Lacks(t, err.Error(), "as-hidden")
		}
	}
}

func TestSecretsAreThoseOfEveryProfile(t *testing.T) {
	var found []string
	modal.Secrets(user(t, profiles, "MODAL_TOKEN_ID=none", "MODAL_TOKEN_SECRET=as-of-the-shell"), func(_, value string) { found = append(found, value) })
	expect.Equal(t, "the secrets", strings.Join(found, " "), "as-of-the-shell ak-of-the-home as-of-the-home ak-of-the-work as-of-the-work")
}

// The SDK lets the process's variable beat all else.
func TestATokenGoesToNoOtherServer(t *testing.T) {
	t.Setenv("MODAL_SERVER_URL", "the shell's")
	backend := modal.New(newOptions(modal.Login{Server: "the login's", TokenID: "i", TokenSecret: "s"}, "image", 0), backendtest.Guests())
	defer backend.Close()
	_, err := backend.Plan(t.Context())
	expect.Contains(t, fmt.Sprint(err), "invalid server URL", "the login's")
}

package daytona

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// withProfile returns an environment whose active profile has the given api, unless that is empty.
func withProfile(t *testing.T, api, variables string) func(string) string {
	env := map[string]string{"DAYTONA_CONFIG_DIR": t.TempDir()}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		env["DAYTONA_"+name] = value
	}
	if api != "" {
		file := `{"activeProfile": "b", "profiles": [{"id": "a", "api": {"key": "the-key-of-another"}}, {"id": "b", "activeOrganizationId": "org", "api": ` + api + `}]}`
		expect.NoError(t, os.WriteFile(filepath.Join(env["DAYTONA_CONFIG_DIR"], "config.json"), []byte(file), 0o600))
	}
	return func(name string) string { return env[name] }
}

func TestFindAccount(t *testing.T) {
	const keyed = `{"url": "https://own.test/api", "key": "filed", "token": null}`
	login := func(year string) string {
		return `{"url": "https://own.test/api", "key": null, "token": {"accessToken": "jwt", "expiresAt": "` + year + `-01-01T00:00:00Z"}}`
	}
	for _, c := range []struct{ api, variables, want string }{
		{keyed, "API_KEY=k TARGET=eu", "{https://app.daytona.io/api k  eu}"},
		{"", "API_KEY=k SERVER_URL=http://localhost:3000/api/", "{http://localhost:3000/api k  }"},
		{"", "JWT_TOKEN=j ORGANIZATION_ID=o API_URL=https://own.test/api", "{https://own.test/api j o }"},
		{keyed, "", "{https://own.test/api filed  }"},
		{login("2999"), "API_URL=https://own.test/api/", "{https://own.test/api jwt org }"},

		{"", "", "no credentials for Daytona\nhint: set DAYTONA_API_KEY"},
		{"", "JWT_TOKEN=j", "\nhint: set DAYTONA_ORGANIZATION_ID"},
		{login("2001"), "", "has expired\nhint: "},
		{keyed, "API_URL=https://other.test/api", "for another address"},
		{`{"key": dtn_bare}`, "", "config.json is damaged\nhint: "},
		{"", "API_KEY=k API_URL=http://own.test/api", "unencrypted\nhint: "},
		{"", "API_KEY=k API_URL=https://me:pw@own.test/api", "not a plain URL\nhint: "},
		{"", "API_KEY=k API_URL=own.test", "not a plain URL\nhint: "},
	} {
		expect.Contains(t, fmt.Sprint(FindAccount(withProfile(t, c.api, c.variables))), c.want)
	}
}

func TestSecrets(t *testing.T) {
	getenv := withProfile(t, `{"key": "x", "token": {"accessToken": "the-token-of-a-login", "refreshToken": "the-token-that-renews"}}`, "API_KEY=the-key-in-the-shell")
	var found []string
	Secrets(getenv, func(_, value string) { found = append(found, value) })
	expect.Equal(t, "secrets", strings.Join(found, " "), "the-key-in-the-shell the-key-of-another the-token-of-a-login the-token-that-renews")
}

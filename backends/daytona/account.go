package daytona

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/hint"
)

const (
	defaultAPI = "https://app.daytona.io/api"
	logInHint  = "set DAYTONA_API_KEY, in the shell or in ~/.berth/.env, or run `daytona login`"
)

// Account says where Daytona is, and who asks.
type Account struct {
	// API is the address below which the calls are.
	API string
	// Key is an API key, or else the token of a login, which needs Organization.
	Key, Organization string
	// Target is a region, or empty for the organization's own.
	Target string
}

// FindAccount looks in Daytona's variables, and then in the file of its
// command-line tool. A key from that file goes only to the address beside it.
func FindAccount(getenv func(string) string) (Account, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	a := Account{API: strings.TrimRight(cmp.Or(get("DAYTONA_API_URL"), get("DAYTONA_SERVER_URL")), "/"), Key: get("DAYTONA_API_KEY"), Target: get("DAYTONA_TARGET")}
	if token := get("DAYTONA_JWT_TOKEN"); a.Key == "" && token != "" {
		if a.Key, a.Organization = token, get("DAYTONA_ORGANIZATION_ID"); a.Organization == "" {
			return Account{}, hint.Errorf("DAYTONA_JWT_TOKEN is set, and no organization").Hint("set DAYTONA_ORGANIZATION_ID too")
		}
	}
	if a.Key == "" {
		if err := a.useProfile(getenv); err != nil {
			return Account{}, err
		}
	}
	a.API = cmp.Or(a.API, defaultAPI)
	if err := checkAPI(a.API); err != nil {
		return Account{}, err
	}
	return a, nil
}

// Secrets calls found with each key and token that Daytona's variables and file hold, in use or not.
func Secrets(getenv func(string) string, found func(name, value string)) {
	secrets := []string{strings.TrimSpace(getenv("DAYTONA_API_KEY")), strings.TrimSpace(getenv("DAYTONA_JWT_TOKEN"))}
	file, _ := readProfiles(getenv) // FindAccount reports a fault
	for _, p := range file.Profiles {
		secrets = append(secrets, p.API.Key, p.API.Token.AccessToken, p.API.Token.RefreshToken)
	}
	for _, secret := range secrets {
		if len(secret) >= 16 { // anything shorter stands in for one, and would match ordinary text
			found("DAYTONA_API_KEY", secret)
		}
	}
}

type profiles struct {
	ActiveProfile string
	Profiles      []profile
}

type profile struct {
	ID, ActiveOrganizationID string
	API                      struct {
		URL, Key string
		Token    struct {
			AccessToken, RefreshToken string
			ExpiresAt                 time.Time
		}
	}
}

func (a *Account) useProfile(getenv func(string) string) error {
	file, err := readProfiles(getenv)
	if err != nil {
		return hint.Errorf("cannot read Daytona's login: %w", err).Hint("%s", logInHint)
	}
	var p profile
	if at := slices.IndexFunc(file.Profiles, func(p profile) bool { return p.ID == file.ActiveProfile }); at >= 0 {
		p = file.Profiles[at]
	}
	api, token := cmp.Or(strings.TrimRight(p.API.URL, "/"), defaultAPI), p.API.Token
	switch {
	case p.API.Key == "" && token.AccessToken == "":
		return hint.Errorf("there are no credentials for Daytona").Hint(logInHint)
	case a.API != "" && a.API != api:
		return hint.Errorf("the login of the daytona tool is for another address than DAYTONA_API_URL").
			Hint("set DAYTONA_API_KEY too, or unset DAYTONA_API_URL")
	case p.API.Key != "":
		a.API, a.Key = api, p.API.Key
	case time.Now().After(token.ExpiresAt):
		return hint.Errorf("the login of the daytona tool has expired").Hint(logInHint)
	default:
		a.API, a.Key, a.Organization = api, token.AccessToken, p.ActiveOrganizationID
	}
	return nil
}

// readProfiles returns none if there is no file.
func readProfiles(getenv func(string) string) (found profiles, err error) {
	base := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config"))
	if runtime.GOOS == "darwin" {
		base = filepath.Join(getenv("HOME"), "Library", "Application Support")
	}
	dir := getenv("DAYTONA_CONFIG_DIR")
	if dir == "" && !filepath.IsAbs(base) { // it would be a file of the repository's
		return found, nil
	}
	file, err := os.Open(filepath.Join(cmp.Or(dir, filepath.Join(base, "daytona")), "config.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	defer file.Close()
	if json.NewDecoder(io.LimitReader(file, maxReply)).Decode(&found) != nil { // its error may quote a key
		return found, fmt.Errorf("%s is damaged", file.Name())
	}
	return found, nil
}

func checkAPI(address string) error {
	const cure = "set DAYTONA_API_URL to one like " + defaultAPI
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(address, "?#") || u.Scheme != "https" && u.Scheme != "http":
		return hint.Errorf("the address of Daytona's API is not a plain URL").Hint(cure)
	case u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback():
		return hint.Errorf("the key would travel to %s unencrypted", u.Host).Hint(cure)
	}
	return nil
}

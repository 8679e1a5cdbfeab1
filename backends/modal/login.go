package modal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"github.com/berth/berth/backends/modal/internal/order"
	"github.com/berth/berth/internal/hint"
)

// Login is a profile of Modal's, with its variables applied.
type Login struct {
	Address
	Server, TokenID, TokenSecret, BuilderVersion string
}

// Address says where a sandbox is, and holds no secret.
type Address struct {
	Profile     string `json:"profile,omitempty"`
	Environment string `json:"environment,omitempty"`
}

// profile is a table of Modal's file.
type profile struct {
	Server         string `toml:"server_url"`
	TokenID        string `toml:"token_id"`
	TokenSecret    string `toml:"token_secret"`
	Environment    string `toml:"environment"`
	BuilderVersion string `toml:"image_builder_version"`
	Active         bool   `toml:"active"`
}

// FindLogin reads Modal's variables and its file. The SDK would see only the process's own variables.
// The address of an earlier sandbox, if given, beats what those choose today.
func FindLogin(getenv func(string) string, earlier *Address) (Login, error) {
	path, profiles, err := readProfiles(getenv)
	if err != nil {
		return Login{}, hint.Errorf("cannot read Modal's %s: %w", path, err).
			Hint("mend it, or remove it and run `modal token new`")
	}
	name := cmp.Or(getenv("MODAL_PROFILE"), activeProfile(profiles))
	if earlier != nil && profiles[earlier.Profile] != (profile{}) {
		name = earlier.Profile
	}
	p, known := profiles[name]
	value := func(variable, inFile string) string { return strings.TrimSpace(cmp.Or(getenv(variable), inFile)) }
	l := Login{
		Address: Address{name, value("MODAL_ENVIRONMENT", p.Environment)},
		Server:  cmp.Or(value("MODAL_SERVER_URL", p.Server), "https://api.modal.com:443"),
		TokenID: value("MODAL_TOKEN_ID", p.TokenID), TokenSecret: value("MODAL_TOKEN_SECRET", p.TokenSecret),
		BuilderVersion: value("MODAL_IMAGE_BUILDER_VERSION", p.BuilderVersion),
	}
	if earlier != nil {
		l.Environment = earlier.Environment
	}
	switch {
	case l.TokenID != "" && l.TokenSecret != "":
		if strings.ContainsFunc(l.TokenID+l.TokenSecret, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return Login{}, hint.Errorf("the token for Modal has a character in it that no token has").Hint(order.CureForToken)
		}
		return l, nil
	case name != "" && !known:
		return Login{}, hint.Errorf("%s has no profile %.80q", path, name).
			Hint("`modal profile list` shows what MODAL_PROFILE can name")
	}
	return Login{}, hint.Errorf("the modal backend finds no token, neither in the environment nor in an active profile of %s", path).
		Hint("%s", order.CureForToken)
}

// activeProfile returns the one that is marked, or else the one that Modal's own program falls back on.
func activeProfile(profiles map[string]profile) string {
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		if profiles[name].Active {
			return name
		}
	}
	if _, ok := profiles["default"]; ok {
		return "default"
	}
	return ""
}

// Secrets calls found with each token that Modal's variables and profiles hold, in use or not. It cannot fail.
func Secrets(getenv func(string) string, found func(name, value string)) {
	_, profiles, _ := readProfiles(getenv) // it matters only to those who use Modal
	all := []profile{{TokenID: getenv("MODAL_TOKEN_ID"), TokenSecret: getenv("MODAL_TOKEN_SECRET")}}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		all = append(all, profiles[name])
	}
	add := func(name, value string) {
		const shortest = 12 // less is a template's word, which ordinary text may have too
		if value = strings.TrimSpace(value); len(value) >= shortest {
			found(name, value)
		}
	}
	for _, p := range all {
		add("MODAL_TOKEN_ID", p.TokenID)
		add("MODAL_TOKEN_SECRET", p.TokenSecret)
	}
}

func readProfiles(getenv func(string) string) (path string, profiles map[string]profile, err error) {
	const largest = 256 << 10
	if path = getenv("MODAL_CONFIG_PATH"); path == "" {
		path = filepath.Join(cmp.Or(getenv("HOME"), "/"), ".modal.toml")
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), path == os.DevNull:
		return path, nil, nil
	case err == nil && (!info.Mode().IsRegular() || info.Size() > largest): // reading it may never end
		return path, nil, errors.New("it is not a small, plain file")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return path, nil, err
	}
	// The parser's own words may quote a token.
	err = toml.Unmarshal(text, &profiles)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		err = fmt.Errorf("there is a mistake in line %d", line)
	} else if err != nil {
		err = errors.New("it is not a list of profiles, each with its own name and keys")
	}
	return path, profiles, err
}

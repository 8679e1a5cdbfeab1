package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types/registry"

	"github.com/berth/berth/internal/capture"
)

// hubKey is what `docker login` files Docker Hub's credentials under.
const hubKey = "https://index.docker.io/v1/"

// storedLogin is an entry of "auths".
type storedLogin struct {
	Auth, Username, Password, IdentityToken, RegistryToken string
}

// findLogin returns the user's credentials for one registry, or none. The
// first of these decides: DOCKER_AUTH_CONFIG if it has the registry, the
// registry's helper, the helper for all, config.json itself.
func findLogin(ctx context.Context, domain string, env environment) (registry.AuthConfig, error) {
	key := domain
	if domain == "docker.io" {
		key = hubKey
	}
	var given config
	if json.Unmarshal([]byte(cmp.Or(env.get("DOCKER_AUTH_CONFIG"), "{}")), &given) != nil {
		return registry.AuthConfig{}, errors.New(`DOCKER_AUTH_CONFIG is not a JSON object with "auths"`)
	}
	if login, ok := given.Auths[key]; ok {
		return login.decode(key)
	}
	c, err := readConfig(env)
	if err != nil {
		return registry.AuthConfig{}, err
	}
	helper, ok := c.CredHelpers[key]
	if !ok {
		helper = c.CredsStore
	}
	if helper != "" {
		return askHelper(ctx, "docker-credential-"+helper, key, env)
	}
	return c.login(key).decode(key)
}

// login also knows the entries that older clients filed under a whole URL.
func (c config) login(key string) storedLogin {
	if login, ok := c.Auths[key]; ok {
		return login
	}
	for _, address := range slices.Sorted(maps.Keys(c.Auths)) {
		rest := strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://")
		if host, _, _ := strings.Cut(rest, "/"); host == key {
			return c.Auths[address]
		}
	}
	return storedLogin{}
}

func (l storedLogin) decode(key string) (registry.AuthConfig, error) {
	if l == (storedLogin{}) {
		return registry.AuthConfig{}, nil
	}
	if l.Auth != "" {
		pair, err := base64.StdEncoding.DecodeString(l.Auth)
		var ok bool
		if l.Username, l.Password, ok = strings.Cut(string(pair), ":"); err != nil || !ok {
			return registry.AuthConfig{}, fmt.Errorf("the stored login for %s is not user:password in base64", key)
		}
	}
	return registry.AuthConfig{
		ServerAddress: key, Username: l.Username, Password: l.Password,
		IdentityToken: l.IdentityToken, RegistryToken: l.RegistryToken,
	}, nil
}

func askHelper(ctx context.Context, helper, key string, env environment) (registry.AuthConfig, error) {
	if strings.Contains(helper, "/") {
		return registry.AuthConfig{}, fmt.Errorf("%q is not the name of a program", helper)
	}
	program, err := env.program(helper)
	if err != nil {
		return registry.AuthConfig{}, err
	}
	stderr := capture.Tail{Limit: 1 << 10}
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = env, strings.NewReader(key), &stderr, time.Second
	cmd.Dir = "/" // the helper must not find the repository's code
	output, err := cmd.Output()
	var answer struct{ Username, Secret string }
	switch malformed := json.Unmarshal(output, &answer) != nil; {
	case bytes.HasPrefix(output, []byte("credentials not found")):
		return registry.AuthConfig{}, nil
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		// A helper reports its trouble on standard output. An answer there is a secret.
		said, _, _ := bytes.Cut(output, []byte("{"))
		return registry.AuthConfig{}, fmt.Errorf("%s: %s (%w)", helper, strings.TrimSpace(string(said)+stderr.String()), err)
	case malformed:
		return registry.AuthConfig{}, fmt.Errorf("%s did not answer in JSON", helper)
	case answer.Username == "<token>":
		return storedLogin{IdentityToken: answer.Secret}.decode(key)
	}
	return storedLogin{Username: answer.Username, Password: answer.Secret}.decode(key)
}

package engine

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/berth/berth/internal/hint"
)

func contextName(env environment) (string, error) {
	if name := env.get("DOCKER_CONTEXT"); name != "" {
		return name, nil
	}
	config, err := readConfig(env)
	return config.CurrentContext, err
}

// fromContext reads what `docker context create` stored.
func fromContext(name string, env environment) (Address, error) {
	store, err := filepath.Abs(filepath.Join(env.configFolder(), "contexts"))
	if err != nil {
		return Address{}, err
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct {
			Docker *struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	err = readJSON(filepath.Join(store, "meta", id, "meta.json"), &meta)
	endpoint := meta.Endpoints.Docker
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && endpoint == nil:
		return Address{}, hint.Errorf("there is no Docker context %q with an engine in %s", name, store).
			Hint("choose one from `docker context ls`")
	case err != nil:
		return Address{}, hint.Errorf("cannot read the Docker context %q: %w", name, err).
			Hint("create it again with `docker context create`")
	}
	host, err := completeHost(cmp.Or(endpoint.Host, "unix://"))
	certs := filepath.Join(store, "tls", id, "docker")
	if err != nil || scheme(host) != "tcp" || !endpoint.SkipTLSVerify && !exists(certs) {
		return Address{Host: host}, err
	}
	return Address{Host: host, TLS: true, Certs: certs, SkipVerify: endpoint.SkipTLSVerify}, nil
}

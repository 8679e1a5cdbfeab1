package engine

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/berth/berth/backends/internal/envvar"
)

// environment is a list of NAME=value, in which the last of a name counts.
type environment []string

func (env environment) get(name string) string { return envvar.Get(env, name) }

// configFolder is never a default that depends on the current folder, where a
// repository could choose the engine and name a credential helper.
func (env environment) configFolder() string {
	return cmp.Or(env.get("DOCKER_CONFIG"), filepath.Join("/", env.get("HOME"), ".docker"))
}

// wantsTLS follows the docker command, for which "0" is as set as "1".
func (env environment) wantsTLS() bool {
	return env.get("DOCKER_TLS_VERIFY") != "" || env.get("DOCKER_TLS") != ""
}

// program finds a program in the absolute folders of this list's PATH.
func (env environment) program(name string) (string, error) {
	if path := envvar.LookPath(filepath.SplitList(env.get("PATH")), name); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("%s is not on PATH", name)
}

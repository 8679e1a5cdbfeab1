package engine

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// environment is a list of NAME=value, in which the last of a name counts.
type environment []string

func (env environment) get(name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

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
	for _, folder := range filepath.SplitList(env.get("PATH")) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH", name)
}

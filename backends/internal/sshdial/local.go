package sshdial

import (
	"cmp"
	"fmt"
	"os/user"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
)

// local is the side that connects.
type local struct {
	environ           []string
	home, shell, user string
}

func newLocal(environ []string) *local {
	// Never nil, which would hand commands the environment of this process.
	l := &local{environ: append([]string{}, environ...)}
	l.home, l.shell, l.user = l.getenv("HOME"), cmp.Or(l.getenv("SHELL"), "/bin/sh"), l.getenv("USER")
	if account, err := user.Current(); err == nil {
		l.user = account.Username
	}
	return l
}

func (l *local) getenv(name string) string { return envvar.Get(l.environ, name) }

// splitHome returns the folder that a leading ~ or ~name stands for, if any,
// and the rest of the path.
func (l *local) splitHome(path string) (home, rest string, err error) {
	if !strings.HasPrefix(path, "~") {
		return "", path, nil
	}
	name, _, _ := strings.Cut(path[1:], "/")
	home = l.home
	if name != "" {
		account, err := user.Lookup(name)
		if err != nil {
			return "", "", fmt.Errorf("%s: %w", path, err)
		}
		home = account.HomeDir
	}
	if home == "" {
		return "", "", fmt.Errorf("%s: HOME is not set", path)
	}
	return home, path[1+len(name):], nil
}

// inHome returns the paths of files in ~/.ssh, or none for want of a home.
func (l *local) inHome(names ...string) (paths []string) {
	for _, name := range names {
		if l.home != "" {
			paths = append(paths, l.home+"/.ssh/"+name)
		}
	}
	return paths
}

package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/berth/berth/internal/hint"
)

// A system is what decides where engines usually listen.
type system struct {
	// root is the folder that the system's own paths begin at.
	root  string
	isMac bool
	uid   int
	// patience is how long each of several sockets gets to answer.
	patience time.Duration
}

var thisSystem = system{root: "/", isMac: runtime.GOOS == "darwin", uid: os.Getuid(), patience: 2 * time.Second}

// find returns the first of the usual sockets that answers, or else the first that exists. A lone socket is not tried.
func (s system) find(env environment) (Address, error) {
	var found []Address
	for _, path := range slices.Concat(s.dockerSockets(env), s.podmanSockets(env)) {
		if filepath.IsAbs(path) && exists(path) { // a relative path would let a repository choose
			found = append(found, Address{Host: "unix://" + path})
		}
	}
	if host := env.get("CONTAINER_HOST"); host != "" {
		address, err := fromContainerHost(host)
		if len(found) == 0 {
			return address, err
		}
		if address.Near() {
			found = append(found, address)
		}
	}
	switch len(found) {
	case 0:
		return Address{Host: "unix://" + s.dockerSockets(env)[0]}, nil
	case 1:
		return found[0], nil
	}
	first := slices.IndexFunc(found, func(address Address) bool { return s.answers(address, env) })
	return found[max(first, 0)], nil
}

func (s system) answers(address Address, env environment) bool {
	e, err := open(context.Background(), address, env, s.patience)
	if err == nil {
		_ = e.Close() // it has answered
	}
	return err == nil
}

// dockerSockets returns the socket of the system's daemon, and then that of the user's own.
func (s system) dockerSockets(env environment) []string {
	own := filepath.Join(env.get("XDG_RUNTIME_DIR"), "docker.sock")
	if s.isMac {
		own = filepath.Join(env.get("HOME"), ".docker/run/docker.sock")
	}
	return []string{filepath.Join(s.root, systemSocket), own}
}

// podmanSockets returns the usual ones, unless CONTAINER_HOST takes their place.
func (s system) podmanSockets(env environment) []string {
	switch {
	case env.get("CONTAINER_HOST") != "":
		return nil
	case !s.isMac:
		userFolder := cmp.Or(env.get("XDG_RUNTIME_DIR"), filepath.Join(s.root, fmt.Sprint("run/user/", s.uid)))
		return []string{filepath.Join(userFolder, "podman/podman.sock"), filepath.Join(s.root, "run/podman/podman.sock")}
	}
	// The first is a link that podman-mac-helper asks for. Podman 5 has a socket for each machine in TMPDIR, and Podman 4 has its socket in the home.
	machines := filepath.Join(env.get("HOME"), ".local/share/containers/podman/machine")
	running, _ := filepath.Glob(filepath.Join(env.get("TMPDIR"), "podman/*-api.sock")) // a bad pattern matches nothing
	return slices.Concat([]string{machines + "/podman.sock"}, running, []string{machines + "/qemu/podman.sock"})
}

// fromContainerHost reads Podman's variable. Its ssh:// is not Docker's, since it has its own keys and runs no command.
func fromContainerHost(host string) (Address, error) {
	if kind := scheme(host); kind != "unix" && kind != "tcp" {
		return Address{}, hint.Errorf("CONTAINER_HOST is followed only if it begins with unix:// or tcp://").
			Hint("forward Podman's socket with `ssh -L`, and point DOCKER_HOST at this end")
	}
	host, err := completeHost(host)
	return Address{Host: host}, err
}

// podmanCure says how to have an installed Podman listen.
func (s system) podmanCure(env environment) string {
	cure := "start Podman's socket with `systemctl --user enable --now podman.socket`, or without systemd with `podman system service --time=0 &`"
	switch {
	case s.isMac:
		cure = "start Podman with `podman machine start`, after `podman machine init` the first time"
	case s.uid == 0:
		cure = "start Podman's socket with `systemctl enable --now podman.socket`, or without systemd with `podman system service --time=0 &`"
	}
	for _, name := range []string{"DOCKER_HOST", "CONTAINER_HOST"} {
		if env.get(name) != "" {
			return cure + ", and check " + name
		}
	}
	if _, err := env.program("docker"); err == nil {
		return "start Docker, or " + cure
	}
	return cure
}

package engine

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/hint"
)

const systemSocket = "/var/run/docker.sock"

// Address says which engine. It holds paths and no secrets, so that a session
// can store it and find the same engine later, whatever the variables are then.
type Address struct {
	// Host begins with unix://, tcp:// or ssh://.
	Host string `json:"host"`
	// TLS is only ever set for tcp://.
	TLS bool `json:"tls,omitempty"`
	// Certs is the folder with those of ca.pem, cert.pem and key.pem that exist.
	Certs string `json:"certs,omitempty"`
	// SkipVerify accepts any certificate from the daemon.
	SkipVerify bool `json:"skip_verify,omitempty"`
}

// Find returns the engine that the docker command would use with these
// variables: DOCKER_HOST, else the chosen context, else the usual socket. Without Docker's socket it returns Podman's.
func Find(environ []string) (Address, error) {
	env := environment(environ)
	if host := env.get("DOCKER_HOST"); host != "" {
		return fromVariables(host, env)
	}
	name, err := contextName(env)
	switch {
	case err != nil:
		return Address{}, err
	case name != "" && name != "default":
		return fromContext(name, env)
	case env.wantsTLS():
		return fromVariables("tcp://localhost:2376", env)
	}
	return thisSystem.find(env)
}

// Near reports whether the engine is behind a socket on this machine.
func (a Address) Near() bool { return scheme(a.Host) == "unix" }

func fromVariables(host string, env environment) (Address, error) {
	host, err := completeHost(host)
	if err != nil || scheme(host) != "tcp" || !env.wantsTLS() {
		return Address{Host: host}, err
	}
	certs, err := filepath.Abs(cmp.Or(env.get("DOCKER_CERT_PATH"), env.configFolder()))
	if err != nil {
		return Address{}, err
	}
	verify := env.get("DOCKER_TLS_VERIFY") != ""
	// The public authorities must not stand in for one that has been mislaid.
	if verify && !exists(filepath.Join(certs, "ca.pem")) {
		return Address{}, hint.Errorf("DOCKER_TLS_VERIFY is set, and %s has no ca.pem", certs).
			Hint("set DOCKER_CERT_PATH to the folder with the daemon's ca.pem")
	}
	return Address{Host: host, TLS: true, Certs: certs, SkipVerify: !verify}, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

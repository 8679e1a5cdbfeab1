// Package engine reaches the Docker engine that the docker command would, and
// pulls images into it with the user's registry credentials. It reads the
// command's files itself, and takes variables only from the list it is given.
package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"

	"github.com/berth/berth/internal/hint"
)

// answerLimit leaves time for a daemon that its socket has only just woken.
const answerLimit = 20 * time.Second

// Engine is a client for a daemon that has answered.
type Engine struct {
	*client.Client
	Address Address
	env     environment
	dialer  *dialer
}

// Open connects to the engine and agrees on a version of the API, unless
// DOCKER_API_VERSION names one. ctx limits only that.
func Open(ctx context.Context, address Address, environ []string) (*Engine, error) {
	return open(ctx, address, environ, answerLimit)
}

func open(ctx context.Context, address Address, env environment, limit time.Duration) (*Engine, error) {
	target, err := parseHost(address.Host)
	if err != nil {
		return nil, err
	}
	d, err := newDialer(target, address, env)
	if err != nil {
		return nil, err
	}
	// The dialer does TLS and SSH. The client sees plain HTTP, and so its
	// hijacked streams take the same way as its requests.
	host := address.Host
	if target.Scheme == "ssh" {
		host = "ssh://" + target.Host // the client would put a user or a path into its URLs
	}
	transport := &http.Transport{DialContext: d.dial, DisableCompression: true, MaxIdleConnsPerHost: 4, IdleConnTimeout: time.Minute}
	c, err := client.NewClientWithOpts(
		client.WithHost(host),
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}),
		client.WithAPIVersionNegotiation(),
		client.WithVersion(env.get("DOCKER_API_VERSION")),
	)
	if err != nil {
		return nil, err
	}
	e := &Engine{Client: c, Address: address, env: env, dialer: d}
	if err := e.greet(ctx, limit); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Engine) greet(ctx context.Context, limit time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ping, err := e.Ping(limited)
	switch {
	case err == nil && ping.APIVersion == "":
		return e.unreachable(errors.New("something else answers there"))
	case err == nil:
		e.NegotiateAPIVersionPing(ping)
		return e.checkVersion(ping.APIVersion)
	case ctx.Err() != nil:
		return fmt.Errorf("cannot reach the Docker daemon at %s: %w", e.Address.Host, ctx.Err())
	case limited.Err() != nil:
		return e.unreachable(fmt.Errorf("%w in %s", errSilent, limit))
	}
	return e.unreachable(e.dialer.cause(err))
}

func (e *Engine) checkVersion(newest string) error {
	if versions.GreaterThan(e.ClientVersion(), newest) {
		return hint.Errorf("DOCKER_API_VERSION is %s, and the Docker daemon at %s goes up to %s", e.ClientVersion(), e.Address.Host, newest).
			Hint("unset DOCKER_API_VERSION")
	}
	return nil
}

// Near reports whether the engine is behind a socket on this machine.
func (e *Engine) Near() bool { return e.Address.Near() }

// DaemonHost returns the host as the user knows it, for ssh:// too.
func (e *Engine) DaemonHost() string { return e.Address.Host }

// Close ends every connection, hijacked streams and calls under way included,
// and waits for the ssh processes behind them.
func (e *Engine) Close() error {
	e.dialer.close()
	return e.Client.Close()
}

package box

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/tunnel"
	"github.com/berth/berth/session/internal/usage"
)

// proxy is the host's end of the sandbox's network. The zero value serves nothing.
type proxy struct {
	tunnel *tunnel.Tunnel
	// ports is what the tunnel asks of the guest.
	ports backends.Ports
	// authorities are files of certificates for the sandbox, by their paths there.
	authorities map[string][]byte
}

// OpenNetwork comes before [Box.Start]. It takes the host's ports that are to be published, each given as PORT or HOST:SANDBOX, and returns
// notices that say where they are. Env has more variables for the sandbox's commands.
func (b *Box) OpenNetwork(publish, env []string) (notices []string, err error) {
	options, registryEnv := b.options.Site.TunnelOptions()
	options.Admit = b.options.Gate.AdmitHost
	for _, text := range publish {
		publication, err := tunnel.ParsePublication(text)
		if err != nil {
			return nil, usage.Wrap(err)
		}
		if !slices.Contains(options.Publish, publication) {
			options.Publish = append(options.Publish, publication)
		}
	}
	p := b.network
	if p.tunnel, err = tunnel.Open(options); err != nil {
		return nil, usage.Wrap(err)
	}
	var authorityEnv []string
	p.authorities, authorityEnv = b.options.Site.Authorities()
	p.ports = p.tunnel.Ports()
	p.ports.Env = slices.Concat(registryEnv, env, authorityEnv)
	for _, publication := range p.tunnel.Published() {
		notices = append(notices, fmt.Sprintf("the sandbox's port %d is at 127.0.0.1:%d", publication.Sandbox, publication.Host))
	}
	return notices, nil
}

// Transport reaches an address from this machine, if the sandbox's commands could reach it.
func (b *Box) Transport(ctx context.Context, address *url.URL) (http.RoundTripper, error) {
	return b.network.tunnel.Transport(ctx, address)
}

// serve connects a sandbox that has just started.
func (p *proxy) serve(ctx context.Context, sandbox *backends.Sandbox) (err error) {
	if p.tunnel != nil {
		p.tunnel.Serve(sandbox)
	}
	for name, content := range p.authorities {
		err = errors.Join(err, sandbox.Write(ctx, name, content))
	}
	return err
}

// CloseNetwork returns once no connection is being decided, so that no decision is stored after the turn's end.
func (b *Box) CloseNetwork() {
	if b.network.tunnel != nil {
		b.network.tunnel.Close()
	}
}

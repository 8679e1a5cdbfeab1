package box

import (
	"context"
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
}

// OpenNetwork comes before [Box.Start]. It takes the host's ports that are to be published, each given as PORT or HOST:SANDBOX, and returns
// notices that say where they are. Env has more variables for the sandbox's commands.
func (b *Box) OpenNetwork(publish, env []string) (notices []string, err error) {
	planned, err := b.options.Site.PlanNetwork()
	if err != nil {
		return nil, err
	}
	options := planned.Tunnel
	options.Admit = b.options.Gate.AdmitHost
	options.AdmitUpload = b.options.Gate.AdmitUpload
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
	p.ports = p.tunnel.Ports()
	p.ports.Env = slices.Concat(planned.Env, env)
	p.ports.Trust = planned.Trust
	p.ports.CargoConfig = planned.CargoConfig
	if len(b.options.Above) == 0 { // a child's network is no wider than its parent's, of which the user has heard
		notices = planned.Notices
	}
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
func (p *proxy) serve(sandbox *backends.Sandbox) {
	if p.tunnel != nil {
		p.tunnel.Serve(sandbox)
	}
}

// CloseNetwork returns once no connection is being decided, so that no decision is stored after the turn's end.
func (b *Box) CloseNetwork() {
	if b.network.tunnel != nil {
		b.network.tunnel.Close()
	}
}

package tunnel

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/berth/berth/policy/network"
)

// Transport judges a request of Berth's own as it would a sandbox's. What it returns
// is for that http or https URL alone, and dials only the addresses that were checked.
func (t *Tunnel) Transport(ctx context.Context, u *url.URL) (http.RoundTripper, error) {
	target, err := network.ParseTarget(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), webPorts[u.Scheme])))
	if err != nil {
		return nil, err
	}
	upstream, err := t.upstream(u.Scheme, target)
	if err != nil {
		return nil, err
	}
	var addrs []netip.Addr
	decided := make(chan error, 1)
	go func() { // a lookup ends only with the tunnel
		var err error
		addrs, err = t.permit(ctx, target, upstream)
		decided <- err
	}()
	select {
	case err = <-decided:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyURL(upstream), DisableKeepAlives: true, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 16 * maxHeader}
	if upstream == nil {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialAny(ctx, withPort(addrs, target.Port))
		}
	}
	return transport, nil
}

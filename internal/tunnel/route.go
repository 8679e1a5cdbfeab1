package tunnel

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/network"
)

// A route is the way to a target that has been allowed: through an upstream proxy, or else to one of the addresses.
type route struct {
	target   network.Target
	upstream *url.URL
	addrs    []netip.AddrPort
}

// dial connects to the route's upstream proxy, or else to its target.
func (t *Tunnel) dial(ctx context.Context, r route) (stream, error) {
	if r.upstream != nil {
		return t.dialUpstream(r.upstream)
	}
	return dialAny(ctx, r.addrs)
}

// forBroker describes a client's route to the broker.
func (t *Tunnel) forBroker(client *backends.Conn, r route) broker.Route {
	return broker.Route{
		Target: r.target, Client: client, Proxy: r.upstream,
		Dial:        func(ctx context.Context) (net.Conn, error) { return t.dial(ctx, r) },
		AdmitUpload: func(ctx context.Context, request string) error { return t.admitUpload(ctx, r.target, request) },
	}
}

// admitUpload returns why a request may not go to a registry, or nil.
func (t *Tunnel) admitUpload(ctx context.Context, target network.Target, request string) error {
	t.deciding.RLock()
	defer t.deciding.RUnlock()
	if err := t.ctx.Err(); err != nil {
		return err
	}
	d := policy.Decision{Verdict: policy.Ask, Reason: target.String() + " is a package registry, which is for downloads only"}
	if t.options.AdmitUpload != nil {
		d = t.options.AdmitUpload(ctx, target.String(), request, d)
	}
	if d.Verdict != policy.Allow {
		return hint.For(errors.New("the upload is refused: "+d.Reason)).Hint("the user can allow it by adding %s to terminal.upload_allow", target)
	}
	return nil
}

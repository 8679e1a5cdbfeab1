// Package tunnel is the host's end of a sandbox's network: the proxy that decides
// and makes each connection, and the single ports that lead in and out. All that
// a guest sends is taken for a stranger's.
package tunnel

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/network"
)

// Options describe one sandbox's network.
type Options struct {
	Layout backends.Layout
	// Rules hold where the layout's network is allowlist.
	Rules network.Rules
	// Registries, if set, finds more to trust. It is called once, when the rules first fall short.
	Registries func(context.Context) []network.Target
	// Admit, if set, settles what the rules do not allow. Its context ends when the client has gone.
	Admit func(ctx context.Context, target string, d policy.Decision) policy.Decision
	// Broker, if set, gets the connections to the hosts that it reads. The tunnel closes it.
	Broker *broker.Broker
	// AdmitUpload, if set, settles a request, given as its method and address, that would upload to the registry at target.
	AdmitUpload func(ctx context.Context, target, request string, d policy.Decision) policy.Decision
	// Upstream, if set, chooses a proxy of the host's, as in [http.Transport].
	Upstream func(*http.Request) (*url.URL, error)

	// HostPorts are ports of the host's loopback to offer on the sandbox's.
	HostPorts []int
	Publish   []Publication
}

// Tunnel serves one sandbox, and those that replace it. Its methods may be called at the same time.
type Tunnel struct {
	options  Options
	allRules func() network.Rules
	lookup   func(ctx context.Context, network, host string) ([]netip.Addr, error)

	ports backends.Ports
	// forwards has the route behind each address in the sandbox.
	forwards map[string]route
	// published is options.Publish with the ports that the host has given.
	published []Publication
	// listeners has the sandbox's port behind each listener. A publication may need none.
	listeners map[net.Listener]uint16
	opening   sync.Once
	box       atomic.Pointer[backends.Sandbox]

	ctx    context.Context
	cancel context.CancelFunc
	// deciding is held for reading while a function of the options runs.
	deciding sync.RWMutex
}

// Open takes the ports that are to be published. The caller closes the tunnel.
func Open(options Options) (*Tunnel, error) {
	t := &Tunnel{options: options, lookup: net.DefaultResolver.LookupNetIP, forwards: map[string]route{}}
	t.listeners = map[net.Listener]uint16{}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.allRules = sync.OnceValue(func() network.Rules {
		if options.Registries == nil {
			return options.Rules
		}
		return options.Rules.Trusting(options.Registries(t.ctx)...)
	})
	err := t.planForwards()
	if err == nil {
		err = t.takePorts()
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Ports is what a sandbox must be opened with.
func (t *Tunnel) Ports() backends.Ports { return t.ports }

// Serve carries a sandbox's connections in the background, until either is closed.
func (t *Tunnel) Serve(box *backends.Sandbox) {
	t.box.Store(box)
	if t.options.Layout.Network == "allowlist" {
		go t.serveProxy(box)
	}
	for inside, way := range t.forwards {
		go t.forward(box.Listen(inside), way)
	}
	t.opening.Do(func() {
		for listener, port := range t.listeners {
			go t.publish(listener, port)
		}
	})
}

// Close frees the published ports, and makes no more connections. Those that are
// open end with their sandbox. No function of the options runs once it has returned.
func (t *Tunnel) Close() {
	t.cancel()
	t.options.Broker.Close()
	for listener := range t.listeners {
		_ = listener.Close() // nothing is written to one
	}
	t.deciding.Lock()
	defer t.deciding.Unlock()
}

// sharesLoopback reports whether commands have the host's own.
func (t *Tunnel) sharesLoopback() bool {
	layout := t.options.Layout
	return layout.Network == "open" && !layout.Container && !layout.Remote || layout.HostNetwork
}

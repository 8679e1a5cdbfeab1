package guest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

// usualProxy stays the same from turn to turn, for programs that note it. No well-known server has its port.
const usualProxy = "127.0.0.1:31280"

// ports carries TCP connections between the sandbox's loopback and the host. It
// understands none of their bytes: the host speaks the proxy's protocol.
type ports struct {
	// proxiesLoopback says that commands use the proxy for the loopback too.
	proxiesLoopback bool

	// mu guards the fields below it, since the gateway's port comes after the start.
	mu        sync.Mutex
	gateway   netip.AddrPort
	listeners []*net.TCPListener
	// arrivals has the connections to each address, until the host asks for them.
	arrivals map[string]chan *net.TCPConn
}

// offer listens as the host has asked, and returns the variables of commands.
func (p *ports) offer(options wire.Start) (env []string, err error) {
	p.arrivals = map[string]chan *net.TCPConn{}
	for _, address := range options.Ports.Required {
		if _, err := p.listen(address, address); err != nil {
			return nil, hint.Errorf("cannot offer %s in the sandbox: %w", address, err).
				Hint("terminal.host_ports takes ports that are free there, from 1024 up")
		}
	}
	env = override(options.Env, options.Ports.Env)
	if options.Network != "allowlist" {
		return env, nil
	}
	p.proxiesLoopback = options.Ports.ProxyLoopback
	for _, address := range options.Ports.Optional {
		if _, err := p.listen(address, address); err != nil {
			p.proxiesLoopback = true
		}
	}
	proxy, err := p.listen(wire.ProxyPort, usualProxy)
	if err != nil {
		proxy, err = p.listen(wire.ProxyPort, "127.0.0.1:0")
	}
	if err != nil {
		return nil, hint.Errorf("cannot offer a proxy on the sandbox's loopback: %w", err).
			Hint("set terminal.network to none, or to open")
	}
	return withProxy(env, proxy, p.proxiesLoopback), nil
}

// offerGateway returns the address of [wire.GatewayPort].
func (p *ports) offerGateway() (_ netip.AddrPort, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gateway.IsValid() {
		return p.gateway, nil
	}
	address := "127.0.0.1:0"
	if p.proxiesLoopback { // NO_PROXY takes no port, so the gateway needs an address of its own
		address = "127.0.0.77:0"
	}
	p.gateway, err = p.listen(wire.GatewayPort, address)
	return p.gateway, err
}

// listen needs only the first of an address's meanings, since a sandbox may lack IPv6.
func (p *ports) listen(name, address string) (first netip.AddrPort, err error) {
	addrs, err := meanings(address)
	arrivals := make(chan *net.TCPConn)
	for i, addr := range addrs {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr))
		if err != nil && i == 0 {
			return first, err
		} else if err != nil {
			continue
		}
		p.listeners, p.arrivals[name] = append(p.listeners, listener), arrivals
		go accept(listener, arrivals)
		if i == 0 {
			first = listener.Addr().(*net.TCPAddr).AddrPort()
		}
	}
	return first, err
}

func meanings(address string) (addrs []netip.AddrPort, err error) {
	texts := []string{address}
	if port, ok := strings.CutPrefix(address, "localhost:"); ok {
		texts = []string{"127.0.0.1:" + port, "[::1]:" + port}
	}
	for _, text := range texts {
		addr, err := netip.ParseAddrPort(text)
		if err != nil || !addr.Addr().IsLoopback() {
			return nil, fmt.Errorf("%q is no address of the loopback", address)
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

func accept(listener *net.TCPListener, arrivals chan<- *net.TCPConn) {
	for {
		switch conn, err := listener.AcceptTCP(); {
		case err == nil:
			arrivals <- conn
		case errors.Is(err, net.ErrClosed):
			return
		default: // such as too many open files, which passes
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// carry answers a request for a connection, and passes its bytes until it ends.
func (p *ports) carry(ctx context.Context, call *wire.Call, req wire.Request) {
	var conn *net.TCPConn
	var err error
	if req.Accept != "" {
		conn, err = p.next(ctx, req.Accept)
	} else {
		conn, err = dial(ctx, req.Dial)
	}
	if err != nil {
		call.Finish(nil, err)
		return
	}
	_, _ = call.Put(nil), call.Send() // Join ends at once on a broken call
	call.Socket().Join(conn)
}

func (p *ports) next(ctx context.Context, name string) (*net.TCPConn, error) {
	p.mu.Lock()
	arrivals, ok := p.arrivals[name]
	p.mu.Unlock()
	if !ok {
		return nil, errors.New("the guest does not listen on " + name)
	}
	select {
	case conn := <-arrivals:
		return conn, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func dial(ctx context.Context, address string) (*net.TCPConn, error) {
	addrs, err := meanings(address)
	for _, addr := range addrs {
		conn, dialErr := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, addr)
		if dialErr == nil {
			return conn, nil
		}
		if !errors.Is(err, syscall.ECONNREFUSED) { // which says more than a lack of IPv6
			err = dialErr
		}
	}
	return nil, err
}

// close frees the ports for a guest that takes over.
func (p *ports) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, listener := range p.listeners {
		_ = listener.Close() // nothing is written to one
	}
}

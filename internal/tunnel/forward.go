package tunnel

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy/network"
)

// planForwards chooses the ports of the host's loopback that the guest offers.
// Those that the rules list are among them, since programs skip a proxy for the loopback.
func (t *Tunnel) planForwards() error {
	if t.sharesLoopback() {
		return nil
	}
	for _, port := range t.options.HostPorts {
		if t.publishes(uint16(port)) {
			return hint.Errorf("the sandbox's port %d is both published and in terminal.host_ports", port).Hint("drop one of them")
		}
		t.addForward(&t.ports.Required, network.Target{Host: "localhost", Port: uint16(port)})
	}
	if t.options.Layout.Network != "allowlist" {
		return nil
	}
	for _, target := range t.options.Rules.Loopback() {
		if target.Port == 0 {
			t.ports.ProxyLoopback = true
		} else if !t.publishes(target.Port) {
			t.addForward(&t.ports.Optional, target)
		}
	}
	return nil
}

func (t *Tunnel) addForward(list *[]string, target network.Target) {
	inside := inSandbox(target)
	way, known := t.forwards[inside]
	if !known {
		*list = append(*list, inside)
		way.target = target
	}
	addrs, _ := target.Addresses()
	for _, addr := range withPort(addrs, target.Port) {
		if !slices.Contains(way.addrs, addr) {
			way.addrs = append(way.addrs, addr)
		}
	}
	t.forwards[inside] = way
}

// inSandbox names an address of the loopback for the guest. Both meanings of localhost go together.
func inSandbox(target network.Target) string {
	if addr, err := netip.ParseAddr(target.Host); err != nil || addr.Is6() || target.Host == "127.0.0.1" {
		target.Host = "localhost"
	}
	return target.String()
}

func (t *Tunnel) forward(listener net.Listener, way route) {
	defer context.AfterFunc(t.ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go t.carry(conn.(*backends.Conn), way)
	}
}

func (t *Tunnel) carry(client *backends.Conn, way route) {
	if t.options.Broker.Reads(way.target) {
		t.options.Broker.ServeConnection(t.ctx, t.forBroker(client, way), nil)
		return
	}
	defer client.Close() // which is all that a client can be told of a failure
	if server, err := t.dial(t.ctx, way); err == nil {
		client.Join(server)
	}
}

package backends

import (
	"context"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/berth/berth/backends/internal/wire"
)

type (
	// Ports says what a guest offers on the sandbox's loopback.
	Ports = wire.Ports
	// Trust says whom a sandbox's programs must trust, beside those whom they trust already.
	Trust = wire.Trust
	// Authorities are certificates.
	Authorities = wire.Authorities
	// Duplex is a connection whose directions end one at a time.
	Duplex = wire.Duplex
)

// ProxyPort stands for the address of the proxy that commands are told to use.
const ProxyPort = wire.ProxyPort

const (
	// MaxConnections is how many a port has open at a time. More wait for one to end.
	MaxConnections = 256
	// acceptsAhead is how many connections can arrive in one round trip.
	acceptsAhead = 4
)

// Conn is a TCP connection of the sandbox's. It takes no deadline for writing.
type Conn struct {
	*wire.Socket
	address place
	release func()
}

// Dial connects to an address of the sandbox's loopback, where localhost stands for 127.0.0.1 and ::1.
func (s *Sandbox) Dial(ctx context.Context, address string) (*Conn, error) {
	socket, err := s.socket(ctx, stopLimit, wire.Request{Dial: address})
	if err != nil {
		return nil, err
	}
	return &Conn{socket, place(address), func() {}}, nil
}

// socket leaves the reports alone, since connections come and go beside the steps.
func (s *Sandbox) socket(ctx context.Context, limit time.Duration, req wire.Request) (*wire.Socket, error) {
	call := s.conn.Open()
	err := call.Put(req)
	if err == nil {
		err = s.within(ctx, limit, call, func(call *wire.Call) error { return call.Ask(nil, nil, nil) })
	}
	if err != nil {
		call.Close()
		return nil, err
	}
	return call.Socket(), nil
}

// Close implements [net.Conn].
func (c *Conn) Close() error {
	defer c.release()
	return c.Socket.Close()
}

// Join passes bytes both ways between the connection and a peer, and then closes both.
func (c *Conn) Join(peer Duplex) {
	defer c.release()
	c.Socket.Join(peer)
}

// LocalAddr implements [net.Conn].
func (c *Conn) LocalAddr() net.Addr { return c.address }

// RemoteAddr implements [net.Conn].
func (c *Conn) RemoteAddr() net.Addr { return c.address }

// SetDeadline implements [net.Conn], for reading.
func (c *Conn) SetDeadline(deadline time.Time) error { return c.SetReadDeadline(deadline) }

// SetWriteDeadline implements [net.Conn].
func (c *Conn) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }

type place string

func (place) Network() string  { return "sandbox" }
func (p place) String() string { return string(p) }

// Listen returns the connections, each a [*Conn], that commands make to [ProxyPort] or
// to an address in [Options.Ports]. The host asks for each, so a guest cannot flood it.
func (s *Sandbox) Listen(address string) net.Listener {
	l := &listener{address: place(address), arrivals: make(chan *Conn), slots: make(chan struct{}, MaxConnections)}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	for range acceptsAhead {
		go func() { l.end(l.fetch(s)) }()
	}
	return l
}

// ListenForAgent opens a port on the sandbox's loopback, whatever its network, and returns the port's address and its connections.
func (s *Sandbox) ListenForAgent(ctx context.Context) (address netip.AddrPort, _ net.Listener, err error) {
	if err := s.ask(ctx, stopLimit, wire.Request{Gateway: true}, &address); err != nil {
		return address, nil, err
	}
	return address, s.Listen(wire.GatewayPort), nil
}

type listener struct {
	address  place
	arrivals chan *Conn
	slots    chan struct{}
	ctx      context.Context
	end      context.CancelCauseFunc
}

func (l *listener) fetch(s *Sandbox) error {
	for {
		select {
		case l.slots <- struct{}{}:
		case <-s.conn.Done():
			return s.conn.Err()
		case <-l.ctx.Done():
			return nil
		}
		socket, err := s.socket(l.ctx, 0, wire.Request{Accept: string(l.address)})
		if err != nil {
			return err
		}
		select {
		case l.arrivals <- &Conn{socket, l.address, sync.OnceFunc(func() { <-l.slots })}:
		case <-l.ctx.Done():
			return socket.Close()
		}
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
}

func (l *listener) Close() error {
	l.end(net.ErrClosed)
	return nil
}

func (l *listener) Addr() net.Addr { return l.address }

// HasSystemRoots reports whether a file is this system's own bundle of authorities.
func HasSystemRoots(file string) bool { return wire.HasSystemRoots(file) }

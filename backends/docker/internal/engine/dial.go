package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"time"
)

// stream is a connection whose end of input can be sent on its own.
type stream interface {
	net.Conn
	CloseWrite() error
}

// dialer makes the connections to one daemon, and knows which are open.
type dialer struct {
	connect func(context.Context) (net.Conn, error)

	mu      sync.Mutex
	open    map[*tracked]bool // nil once closed
	failure error
}

func newDialer(target *url.URL, address Address, env environment) (*dialer, error) {
	d := &dialer{open: map[*tracked]bool{}}
	plain := &net.Dialer{Timeout: 30 * time.Second}
	switch {
	case target.Scheme == "unix":
		d.connect = func(ctx context.Context) (net.Conn, error) { return plain.DialContext(ctx, "unix", target.Path) }
	case target.Scheme == "ssh":
		d.connect = func(context.Context) (net.Conn, error) { return dialSSH(target, env) }
	case address.TLS:
		config, err := tlsConfig(address)
		if err != nil {
			return nil, err
		}
		secure := &tls.Dialer{NetDialer: plain, Config: config}
		d.connect = func(ctx context.Context) (net.Conn, error) { return secure.DialContext(ctx, "tcp", target.Host) }
	default:
		d.connect = func(ctx context.Context) (net.Conn, error) { return plain.DialContext(ctx, "tcp", target.Host) }
	}
	return d, nil
}

func (d *dialer) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, d.note(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open == nil {
		_ = conn.Close() // nothing was sent
		return nil, net.ErrClosed
	}
	t := &tracked{watched{conn.(stream), d.note}, d}
	d.open[t] = true
	return t, nil
}

// note keeps the first failure of a connection, and returns err.
func (d *dialer) note(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.failure = cmp.Or(d.failure, err)
	}
	return err
}

// cause returns that failure, which the client's own error often leaves out, or else err.
func (d *dialer) cause(err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.failure, err)
}

func (d *dialer) close() {
	d.mu.Lock()
	open := d.open
	d.open = nil
	d.mu.Unlock()
	for conn := range open {
		_ = conn.Close() // whoever still uses it gets the error
	}
}

// watched passes the errors of reading and writing through a function.
type watched struct {
	stream
	onError func(error) error
}

// tracked is a connection that its dialer knows to be open.
type tracked struct {
	watched
	dialer *dialer
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.stream.Read(p)
	return n, w.onError(err)
}

func (w watched) Write(p []byte) (int, error) {
	n, err := w.stream.Write(p)
	return n, w.onError(err)
}

func (t *tracked) Close() error {
	err := t.stream.Close()
	t.dialer.mu.Lock()
	defer t.dialer.mu.Unlock()
	delete(t.dialer.open, t)
	return err
}

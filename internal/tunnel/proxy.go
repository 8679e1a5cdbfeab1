package tunnel

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/policy/network"
)

const (
	maxHeader = 64 << 10
	// idleLimit frees the slot of a client that makes no request.
	idleLimit = time.Minute
)

var (
	webPorts = map[string]string{"http": "80", "https": "443"}
	// unlogged keeps net/http from printing. The client is told of what fails.
	unlogged = log.New(io.Discard, "", 0)
)

// stream is a TCP connection, or one that stands for it.
type stream interface {
	net.Conn
	CloseWrite() error
}

// proxy answers the HTTP proxy requests of one sandbox.
type proxy struct {
	*Tunnel
	sandbox *backends.Sandbox
}

type clientKey struct{}

func (t *Tunnel) serveProxy(box *backends.Sandbox) {
	server := &http.Server{
		Handler: proxy{t, box}, DisableGeneralOptionsHandler: true, ErrorLog: unlogged,
		MaxHeaderBytes: maxHeader, ReadHeaderTimeout: idleLimit, IdleTimeout: idleLimit,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, clientKey{}, conn)
		},
	}
	defer context.AfterFunc(t.ctx, func() { _ = server.Close() })()
	_ = server.Serve(box.Listen(backends.ProxyPort)) // it ends with the sandbox, whose next call says why
}

func (p proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	client := r.Context().Value(clientKey{}).(*backends.Conn)
	scheme, target, err := targetOf(r)
	if err != nil {
		reject(w, http.StatusBadRequest, err)
		return
	}
	server, upstream, err := p.connect(client, scheme, target)
	if err == nil && upstream != nil && r.Method == http.MethodConnect {
		server, err = p.through(server, upstream, target)
	}
	switch _, refused := errors.AsType[*refusal](err); {
	case refused:
		reject(w, http.StatusForbidden, err)
	case err != nil:
		reject(w, http.StatusBadGateway, err)
	case r.Method == http.MethodConnect:
		p.join(w, client, server)
	default:
		p.relay(w, r, client, server, upstream)
	}
}

func targetOf(r *http.Request) (scheme string, target network.Target, err error) {
	scheme, address := r.URL.Scheme, r.URL.Host
	switch {
	case r.Method == http.MethodConnect:
		scheme = "https"
	case r.Method == http.MethodTrace: // an upstream proxy would echo its credentials
		return "", target, errors.New("TRACE is not passed on")
	case webPorts[scheme] == "":
		return "", target, errors.New("this is a proxy, for CONNECT and for whole http URLs")
	default:
		address = net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), webPorts[scheme]))
	}
	target, err = network.ParseTarget(address)
	return scheme, target, err
}

// connect makes a connection for one request: to its target, or to the upstream proxy that it returns.
func (p proxy) connect(client *backends.Conn, scheme string, target network.Target) (stream, *url.URL, error) {
	if target.Loopback() { // a server in the sandbox comes first, as it does without a proxy
		if server, err := p.sandbox.Dial(p.ctx, inSandbox(target)); err == nil {
			return server, nil, nil
		}
	}
	upstream, err := p.upstream(scheme, target)
	if err != nil {
		return nil, nil, err
	}
	// TCP does not tell a client that has gone from one that has only stopped writing.
	asking, cancel := context.WithCancel(p.ctx)
	defer cancel()
	defer context.AfterFunc(client.Writing(), cancel)()
	addrs, err := p.permit(asking, target, upstream)
	if err != nil {
		return nil, nil, err
	}
	if upstream != nil {
		server, err := p.dialUpstream(upstream)
		return server, upstream, err
	}
	server, err := dialAny(p.ctx, withPort(addrs, target.Port))
	return server, nil, err
}

func (p proxy) join(w http.ResponseWriter, client *backends.Conn, server stream) {
	defer server.Close()
	defer client.Close()
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // from memory
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	if _, err := server.Write(early); err == nil {
		client.Join(server)
	}
}

// relay passes one request over a connection of its own, so that none rides on another's decision.
func (p proxy) relay(w http.ResponseWriter, r *http.Request, client *backends.Conn, server stream, upstream *url.URL) {
	defer server.Close()
	// The request's own context would end when the client stops writing.
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	defer context.AfterFunc(client.Context(), cancel)()
	ctx = context.WithValue(ctx, http.ServerContextKey, r.Context().Value(http.ServerContextKey)) // so that a cut answer is seen as cut
	_ = http.NewResponseController(w).EnableFullDuplex()                                          // HTTP/1 has it
	w.Header()["Content-Type"] = nil                                                              // else one is guessed
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: &http.Transport{
			Proxy: http.ProxyURL(upstream), DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 16 * maxHeader,
			DialContext: func(context.Context, string, string) (net.Conn, error) { return server, nil },
		},
		FlushInterval: -1, ErrorLog: unlogged,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "berth: "+err.Error(), http.StatusBadGateway)
		},
	}).ServeHTTP(w, r.WithContext(ctx))
}

package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/broker"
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
		broker.Reject(w, http.StatusBadRequest, "", err)
		return
	}
	if target.Loopback() { // a server in the sandbox comes first, as it does without a proxy
		if server, err := p.sandbox.Dial(p.ctx, inSandbox(target)); err == nil {
			p.pass(w, r, client, server, nil)
			return
		}
	}
	way, err := p.findRoute(client, scheme, target)
	if err != nil {
		rejectConnection(w, err)
		return
	}
	if p.options.Broker.Reads(target) {
		p.passToBroker(w, r, p.forBroker(client, way))
		return
	}
	server, err := p.dial(p.ctx, way)
	if err == nil && way.upstream != nil && r.Method == http.MethodConnect {
		server, err = p.through(server, way.upstream, target)
	}
	if err != nil {
		rejectConnection(w, err)
		return
	}
	p.pass(w, r, client, server, way.upstream)
}

func rejectConnection(w http.ResponseWriter, err error) {
	if r, refused := errors.AsType[*refusal](err); refused {
		broker.Reject(w, http.StatusForbidden, fmt.Sprintf("add %s to terminal.network_allow", r.cure), err)
		return
	}
	broker.Reject(w, http.StatusBadGateway, "", err)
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

// findRoute decides on the target of one request.
func (p proxy) findRoute(client *backends.Conn, scheme string, target network.Target) (route, error) {
	upstream, err := p.upstream(scheme, target)
	if err != nil {
		return route{}, err
	}
	// TCP does not tell a client that has gone from one that has only stopped writing.
	asking, cancel := context.WithCancel(p.ctx)
	defer cancel()
	defer context.AfterFunc(client.Writing(), cancel)()
	addrs, err := p.permit(asking, target, upstream)
	return route{target, upstream, withPort(addrs, target.Port)}, err
}

// pass gives a request to a server, unread if it is a CONNECT.
func (p proxy) pass(w http.ResponseWriter, r *http.Request, client *backends.Conn, server stream, upstream *url.URL) {
	if r.Method != http.MethodConnect {
		p.relay(w, r, client, server, upstream)
		return
	}
	defer server.Close()
	defer client.Close()
	early, err := establish(w)
	if err != nil {
		return
	}
	if _, err := server.Write(early); err == nil {
		client.Join(server)
	}
}

func (p proxy) passToBroker(w http.ResponseWriter, r *http.Request, way broker.Route) {
	if r.Method != http.MethodConnect {
		p.options.Broker.ServeRequest(p.ctx, way, r.URL.Scheme, w, r)
	} else if early, err := establish(w); err == nil {
		p.options.Broker.ServeConnection(p.ctx, way, early)
	}
}

// establish answers a CONNECT, takes its connection from the server, and returns what the client has sent ahead.
func establish(w http.ResponseWriter) (early []byte, err error) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	early, _ = buffered.Peek(buffered.Reader.Buffered())                         // from memory
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // the next read fails too
	return early, nil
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

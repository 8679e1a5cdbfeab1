package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	handshakeLimit = 30 * time.Second
	// maxIdlePerHost is above the number of downloads that any package manager has under way.
	maxIdlePerHost = 128
	// pingAfter finds a dead connection of HTTP/2, which every later request would wait on.
	pingAfter = 30 * time.Second
)

// routeKey is the key of the [Route] in a request's context.
type routeKey struct{}

// newTransport returns a pool of connections, each made as the route of a request says.
// It verifies every server, against the system's authorities and the user's.
func newTransport(authorities func() []byte) *http.Transport {
	roots, err := x509.SystemCertPool()
	if err != nil { // the user's authorities may be enough
		roots = x509.NewCertPool()
	}
	if authorities != nil {
		roots.AppendCertsFromPEM(authorities())
	}
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return r.Context().Value(routeKey{}).(Route).Proxy, nil },
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return ctx.Value(routeKey{}).(Route).Dial(ctx)
		},
		TLSClientConfig:     &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout: handshakeLimit,
		ForceAttemptHTTP2:   true, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter},
		MaxIdleConnsPerHost: maxIdlePerHost, IdleConnTimeout: idleLimit,
		DisableCompression: true, MaxResponseHeaderBytes: 16 * maxHeader,
	}
}

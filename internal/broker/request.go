package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy/network"
)

// A request is one that the broker has read, with the place that it is for.
type request struct {
	*http.Request
	route   Route
	address Address
	// plain says that the address's path means the same to every server.
	plain bool
}

// ServeRequest passes one request to the route's target, which it reaches by the scheme http or https, until ctx ends.
func (b *Broker) ServeRequest(ctx context.Context, route Route, scheme string, w http.ResponseWriter, r *http.Request) {
	target, err := requestTarget(route, scheme, r)
	if err != nil {
		Reject(w, http.StatusBadRequest, "", err)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// In HTTP/1, the request's own context would end when the client only stops writing.
	wanted := route.Client.Context()
	if r.ProtoMajor > 1 {
		wanted = r.Context()
	}
	defer context.AfterFunc(wanted, cancel)()

	path, plain := segments(r.URL.EscapedPath())
	req := request{r, route, Address{scheme, target, path}, plain}
	if err := b.admit(ctx, req); err != nil {
		Reject(w, http.StatusForbidden, "", err)
		return
	}
	b.relay(context.WithValue(ctx, routeKey{}, route), w, req)
}

// requestTarget returns the route's target as the request spells it. It refuses a request that is not plainly for that target.
func requestTarget(route Route, scheme string, r *http.Request) (network.Target, error) {
	if strings.EqualFold(r.Method, http.MethodConnect) || strings.EqualFold(r.Method, http.MethodTrace) {
		return route.Target, fmt.Errorf("%s is not passed on to %s", r.Method, route.Target)
	}
	if r.URL.Opaque != "" || r.URL.Path != "" && r.URL.Path[0] != '/' {
		return route.Target, errors.New("the request has no path")
	}
	if r.Host == "" { // as in HTTP/1.0
		return route.Target, nil
	}
	// A front end that serves many sites goes by this name.
	named, err := targetOf(scheme, r.Host)
	if hasPort := (&url.URL{Host: r.Host}).Port() != ""; !hasPort {
		named.Port = route.Target.Port
	}
	if err != nil || !sameServer(route.Target, named) {
		return route.Target, fmt.Errorf("the request names another host than %s, which its connection is to", route.Target)
	}
	return named, nil
}

// admit returns why a request may not leave, or nil.
func (b *Broker) admit(ctx context.Context, req request) error {
	registries := b.registriesAt(req.route.Target)
	if len(registries) == 0 || req.isDownload() || b.isQuery(req, registries) || covers(b.options.Uploadable, req.route.Target) {
		return nil
	}
	// TCP does not tell a client that has gone from one that has only stopped writing.
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(req.route.Client.Writing(), cancel)()
	origin := Address{Scheme: req.address.Scheme, Target: req.address.Target}
	return req.route.AdmitUpload(asking, fmt.Sprintf("%.20s %s%.200s", req.Method, origin.url(), req.URL.EscapedPath()))
}

func (b *Broker) relay(ctx context.Context, w http.ResponseWriter, req request) {
	ctx = context.WithValue(ctx, http.ServerContextKey, req.Context().Value(http.ServerContextKey)) // so that a cut answer is seen as cut
	_ = http.NewResponseController(w).EnableFullDuplex()                                            // both versions of HTTP have it
	w.Header()["Content-Type"] = nil                                                                // else one is guessed
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = &url.URL{
				Scheme: req.address.Scheme, Host: strings.TrimSuffix(req.address.Target.String(), ":"+webPorts[req.address.Scheme]),
				Path: r.In.URL.Path, RawPath: r.In.URL.RawPath, RawQuery: r.In.URL.RawQuery,
			}
			// After an upgrade, the broker could read neither side. Java asks for one with every plain request, and does without.
			r.Out.Header.Del("Connection")
			r.Out.Header.Del("Upgrade")
		},
		// With ctx in place of the proxy's own context, an early answer (1xx) does not reach the client unread.
		Transport:    roundTripper(func(out *http.Request) (*http.Response, error) { return b.exchange(req, out.WithContext(ctx)) }),
		ErrorLog:     unlogged,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { b.reportFailure(w, req, err) },
	}).ServeHTTP(w, req.WithContext(ctx))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// exchange sends a request with its credentials, and returns the reply without them. It follows no redirect.
func (b *Broker) exchange(req request, out *http.Request) (*http.Response, error) {
	// A server that knows a credential may also repeat it in its reply to a request that has none.
	mayEcho := len(b.credentialsAt(req.route.Target)) > 0
	credentialed := false
	if mayEcho {
		credentialed = b.addCredentials(req, out)
		askForReadableReply(out)
	}
	response, err := b.transport().RoundTrip(out)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		return nil, errors.Join(errors.New("the server has switched protocols unasked"), response.Body.Close())
	}
	if credentialed {
		response.Header.Del("Set-Cookie") // a session's cookie is as good as the credential that it was given for
	}
	if mayEcho {
		if err := b.scrubberAt(req.route.Target).ScrubReply(response); err != nil {
			return nil, errors.Join(err, response.Body.Close())
		}
	}
	return response, nil
}

func (b *Broker) reportFailure(w http.ResponseWriter, req request, err error) {
	cause := errors.New(b.scrubberAt(req.route.Target).ScrubText(err.Error())) // the error may quote a malformed reply
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		// This is a refusal, since package managers try a 502 again for minutes.
		Reject(w, http.StatusForbidden, "", hint.Errorf("the certificate of %s is not trusted: %w", req.route.Target, cause).
			Hint("the user can name its authority's file in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS, where Berth runs"))
		return
	}
	http.Error(w, "berth: "+cause.Error(), http.StatusBadGateway)
}

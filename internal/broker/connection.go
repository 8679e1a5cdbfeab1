package broker

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	maxHeader = 64 << 10
	// idleLimit frees the slot of a client that makes no request.
	idleLimit = time.Minute
	// tlsHandshake is the first byte that a client of TLS sends.
	tlsHandshake = 0x16
)

// unlogged keeps net/http from printing. The client is told of what fails.
var unlogged = log.New(io.Discard, "", 0)

// ServeConnection answers the requests on the route's connection, with or without TLS, and closes it
// in the end. Early has bytes that were already read from it. Once ctx has ended, no request is passed on.
func (b *Broker) ServeConnection(ctx context.Context, route Route, early []byte) {
	in := bufio.NewReader(io.MultiReader(bytes.NewReader(early), route.Client))
	_ = route.Client.SetReadDeadline(time.Now().Add(idleLimit)) // a closed connection fails the read too
	first, err := in.Peek(1)
	if err != nil {
		_ = route.Client.Close() // nothing has been written to it
		return
	}
	scheme := "http"
	var conn net.Conn = peeked{route.Client, in}
	if first[0] == tlsHandshake {
		scheme = "https"
		conn = tls.Server(conn, b.serverConfig(route))
	}
	server := NewServer(func(w http.ResponseWriter, r *http.Request) { b.ServeRequest(ctx, route, scheme, w, r) })
	_ = server.Serve(&oneConnection{conn: conn}) // it returns at once, and the connection lives on
}

// NewServer returns a server for a sandbox's requests. It bounds their headers and the wait for them, and prints nothing.
func NewServer(handler http.HandlerFunc) *http.Server {
	return &http.Server{
		Handler: handler, DisableGeneralOptionsHandler: true, ErrorLog: unlogged,
		MaxHeaderBytes: maxHeader, ReadHeaderTimeout: idleLimit, IdleTimeout: idleLimit,
	}
}

// serverConfig offers HTTP/2, without which cargo fetches only two crates at a time.
func (b *Broker) serverConfig(route Route) *tls.Config {
	return &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if name := strings.ToLower(hello.ServerName); name != "" && !slices.Contains(names(route.Target), name) {
				return nil, fmt.Errorf("the connection is to %s", route.Target)
			}
			return b.authority.issue(route.Target)
		},
	}
}

// peeked is a connection whose first bytes are in a buffer.
type peeked struct {
	Client
	in io.Reader
}

func (p peeked) Read(buffer []byte) (int, error) { return p.in.Read(buffer) }

// oneConnection is a listener that has a single connection to give.
type oneConnection struct {
	conn  net.Conn
	taken bool
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }

package backendtest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/tunnel"
	"github.com/berth/berth/policy/network"
)

// port is one that a guest offers. The host dials it through that guest, and so holds both ends.
type port struct {
	*Box
	address  string
	listener net.Listener
}

func withPort(test func(port)) func(*testing.T, Subject) {
	return func(t *testing.T, s Subject) {
		number, err := lab.FreePort() // for a sandbox that shares this machine's loopback
		expect.NoError(t, err)
		b := newBox(t, s, longLife)
		b.ports.Required = []string{fmt.Sprint("localhost:", number)}
		test(listen(b.Again()))
	}
}

func listen(b *Box) port {
	return port{b, b.ports.Required[0], b.Listen(b.ports.Required[0])}
}

func (p port) dial() *backends.Conn {
	p.Helper()
	client, err := p.Dial(p.Context(), p.address)
	expect.NoError(p, err)
	return client
}

func (p port) accept() *backends.Conn {
	p.Helper()
	server, err := p.listener.Accept()
	expect.NoError(p, err)
	return server.(*backends.Conn)
}

// pass sends more than fits the stream's windows, ends that direction, and checks what arrives.
func (p port) pass(from, to *backends.Conn) {
	p.Helper()
	data := make([]byte, 5<<20)
	_, _ = rand.Read(data) // it never fails
	sent := make(chan error, 1)
	go func() {
		_, err := from.Write(data)
		sent <- errors.Join(err, from.CloseWrite())
	}()
	got, err := io.ReadAll(to)
	expect.NoError(p, errors.Join(err, <-sent))
	expect.Equal(p, "the bytes are whole", bytes.Equal(got, data), true)
}

func portsCarryBytesAndHalfClose(p port) {
	client, server := p.dial(), p.accept()
	p.pass(client, server)
	p.pass(server, client)

	client, server = p.dial(), p.accept()
	expect.NoError(p, client.SetReadDeadline(time.Now()))
	_, err := client.Read(make([]byte, 1))
	expect.Equal(p, "a read past its deadline", err, os.ErrDeadlineExceeded)
	_, err = io.WriteString(client, "unread")
	expect.NoError(p, errors.Join(err, client.Close()))
	<-server.Writing().Done()

	_, err = p.Dial(p.Context(), "example.invalid:80")
	fails(p, err, "no address of the loopback")
}

func stalledConnectionHoldsUpNothing(p port) {
	client, stalled := p.dial(), p.accept()
	written := make(chan error)
	go func() {
		_, err := io.Copy(client, rand.Reader)
		written <- err
	}()
	p.pass(p.dial(), p.accept())
	expect.Equal(p, "a command meanwhile", p.Sh("echo fine"), "fine")
	expect.NoError(p, stalled.Close())
	expect.Equal(p, "the writer has failed", <-written != nil, true)
}

func connectionsAreBounded(p port) {
	var last *backends.Conn
	for range backends.MaxConnections {
		p.dial()
		last = p.accept()
	}
	p.dial()
	arrived := make(chan error, 1)
	go func() {
		_, err := p.listener.Accept()
		arrived <- err
	}()
	p.Sh("true") // a round trip, in which it could have come
	expect.Equal(p, "connections past the bound", len(arrived), 0)
	expect.NoError(p, errors.Join(last.Close(), <-arrived))
}

func portsEndAndReturnWithTheGuest(p port) {
	client := p.dial()
	p.accept()
	expect.NoError(p, p.Close())
	_, err := p.listener.Accept()
	expect.Equal(p, "the listener is lost", errors.Is(err, backends.ErrLost), true)
	_, err = client.Read(make([]byte, 1))
	expect.Equal(p, "the connection is lost", errors.Is(err, backends.ErrLost), true)

	p = listen(p.connect())
	p.pass(p.dial(), p.accept())
}

func networkIsWhatTheLayoutSays(b *Box) {
	if b.layout.Network != "allowlist" {
		expect.Equal(b, "the proxy", b.Sh(`echo "${HTTPS_PROXY-}"`), "")
		return
	}
	serve := func() string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
		b.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	listed, unlisted := serve(), serve()
	rules, err := network.Parse([]string{listed})
	expect.NoError(b, err)
	way, err := tunnel.Open(tunnel.Options{Layout: b.layout, Rules: rules})
	expect.NoError(b, err)
	defer way.Close()
	way.Serve(b.Sandbox)

	b.Sh("unset no_proxy NO_PROXY")
	get := func(address string) string {
		return output(b.Try(fmt.Sprintf("if command -v curl >/dev/null; then curl -sS http://%s; else wget -qO- http://%[1]s; fi", address)))
	}
	expect.Equal(b, "a listed server", get(listed), "reached")
	expect.Contains(b, get(unlisted), "terminal.network_allow")
	b.Sh("unset http_proxy")
	expect.Lacks(b, get(listed), "reached")
	if b.layout.Firewall == "" {
		expect.Equal(b, "routes", b.Sh("tail -n +2 /proc/net/route"), "")
	}
}

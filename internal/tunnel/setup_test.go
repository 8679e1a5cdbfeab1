package tunnel

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/policy/network"
)

var guests backends.Guests

func TestMain(m *testing.M) {
	guests.Dir, _ = os.MkdirTemp("", "berth-guests-") // without it, no sandbox starts
	defer os.RemoveAll(guests.Dir)
	m.Run()
}

// starting has one test compile the guest for all.
var starting sync.Mutex

// bench is a tunnel with a real sandbox. Its resolver knows here.test, at 127.0.0.1, and no other name.
type bench struct {
	testing.TB
	*Tunnel
	sandbox *backends.Sandbox
	proxy   string

	mu       sync.Mutex
	lookedUp []string
}

func newBench(t testing.TB, list string, options Options) *bench {
	t.Helper()
	testenv.NeedBubblewrap(t)
	root, ctx, b := t.TempDir(), t.Context(), &bench{TB: t}
	backend := local.New(local.Options{Dir: root + "/sandbox", Network: "allowlist", Environ: []string{"HOME=" + root}}, guests)
	var err error
	options.Layout, err = backend.Plan(ctx)
	expect.NoError(t, err)
	options.Rules, err = network.Parse(strings.Fields(list))
	expect.NoError(t, err)
	b.Tunnel, err = Open(options)
	expect.NoError(t, err)
	b.lookup = b.resolve
	t.Cleanup(b.Close)

	ports := b.Ports()
	if options.Broker != nil {
		ports.Trust.Authorities = []backends.Authorities{{PEM: options.Broker.Certificate()}}
	}
	starting.Lock()
	defer starting.Unlock()
	b.sandbox, err = backends.Open(ctx, backend, options.Layout, backends.Options{Ports: ports})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, b.sandbox.Close()) })
	b.Serve(b.sandbox)
	result, err := b.sandbox.Run(ctx, backends.Command{Line: []byte(`printf %s "${HTTP_PROXY#http://}"`)}, nil, nil)
	expect.NoError(t, err)
	b.proxy = string(result.Head)
	return b
}

func (b *bench) resolve(_ context.Context, _, host string) ([]netip.Addr, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lookedUp = append(b.lookedUp, host); host != "here.test" {
		return nil, fmt.Errorf("no such host: %s", host)
	}
	return []netip.Addr{netip.MustParseAddr("::ffff:127.0.0.1")}, nil
}

func (b *bench) lookups() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.lookedUp, " ")
}

// client is a connection to the proxy from inside the sandbox.
type client struct {
	testing.TB
	*backends.Conn
	in *bufio.Reader
}

func (b *bench) client() client {
	b.Helper()
	conn, err := b.sandbox.Dial(b.Context(), b.proxy)
	expect.NoError(b, err)
	return client{b.TB, conn, bufio.NewReader(conn)}
}

// send takes lines that end in \n alone.
func (c client) send(format string, args ...any) client {
	c.Helper()
	_, err := io.WriteString(c, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\r\n"))
	expect.NoError(c, err)
	return c
}

// answer returns a response's status and body.
func (c client) answer() string {
	c.Helper()
	response, err := http.ReadResponse(c.in, nil)
	expect.NoError(c, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	expect.NoError(c, err)
	return response.Status + "|" + string(body)
}

func (c client) get(url string) string {
	c.Helper()
	return c.send("GET %s HTTP/1.1\nHost: ignored.test\n\n", url).answer()
}

// connect sends early behind its request, stops writing, and returns all that comes.
func (c client) connect(target, early string) string {
	c.Helper()
	expect.NoError(c, c.send("CONNECT %s HTTP/1.1\nHost: %[1]s\n\n%s", target, early).CloseWrite())
	all, err := io.ReadAll(c.in)
	expect.NoError(c, err)
	return string(all)
}

func serveHTTP(t testing.TB, handler http.HandlerFunc) (port int) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func serveTCP(t testing.TB, handle func(net.Conn)) (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			handle(conn)
			_ = conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// shout answers only once the client has stopped writing.
func shout(conn net.Conn) {
	text, _ := io.ReadAll(conn)
	_, _ = io.WriteString(conn, strings.ToUpper(string(text)))
}

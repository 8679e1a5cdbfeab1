package tunnel

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/network"
)

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

func describe(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = fmt.Fprint(w, r.Host, " ", r.RequestURI, " ", r.Header, " ", string(body))
}

func TestEachRequestOnAConnectionIsJudged(t *testing.T) {
	t.Parallel()
	port := serveHTTP(t, describe)
	b := newBench(t, "here.test 127.0.0.1", Options{})
	c, host := b.client(), fmt.Sprint("here.test:", port)
	expect.Equal(t, "a request", c.get("http://"+host+"/a%2Fb?x=1;y"), "200 OK|"+host+" /a%2Fb?x=1;y map[Connection:[close]] ")
	posted := c.send("POST http://%s/ HTTP/1.1\nHost: x\nProxy-Authorization: own\nTransfer-Encoding: chunked\n\n4\nbody\n0\n\n", host).answer()
	expect.Equal(t, "the next", posted, "200 OK|"+host+" / map[Connection:[close]] body")
	expect.Equal(t, "one to another host", c.get("http://other.test/"), "403 Forbidden (berth: add other.test:80 to terminal.network_allow)|"+
		"berth: other.test:80 is not in terminal.network_allow\nhint: the user can allow it by adding other.test:80 to terminal.network_allow\n")
	expect.Equal(t, "lookups", b.lookups(), "here.test here.test")
}

func TestHalfClose(t *testing.T) {
	t.Parallel()
	b := newBench(t, "here.test localhost", Options{})
	expect.Equal(t, "a tunnel", b.client().connect(fmt.Sprint("HERE.test.:", serveTCP(t, shout)), "early"), established+"EARLY")
	c := b.client().send("GET http://here.test:%d/ HTTP/1.1\nHost: x\n\n", serveHTTP(t, describe))
	expect.NoError(t, c.CloseWrite())
	expect.Contains(t, c.answer(), "200 OK")
}

func TestAnswersArriveAsTheyAre(t *testing.T) {
	t.Parallel()
	b := newBench(t, "localhost", Options{})
	cut := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "half")
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	response, err := http.ReadResponse(b.client().send("GET http://localhost:%d/ HTTP/1.1\nHost: x\n\n", cut).in, nil)
	expect.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	expect.Equal(t, "an answer that is cut", fmt.Sprint(string(body), ": ", err), "half: unexpected EOF")

	upgrading := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: shout\r\n\r\n")
		shout(conn)
	})
	c := b.client().send("GET http://localhost:%d/ HTTP/1.1\nHost: x\nConnection: Upgrade\nUpgrade: shout\n\n", upgrading)
	expect.Contains(t, c.answer(), "101 ")
	expect.NoError(t, c.send("later").CloseWrite())
	body, err = io.ReadAll(c.in)
	expect.Equal(t, "after an upgrade", fmt.Sprint(string(body), ": ", err), "LATER: <nil>")
}

func TestAnApprovedNameStillMayNotLeadInward(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	target := fmt.Sprint("here.test:", serveTCP(t, func(net.Conn) { reached.Store(true) }))
	heard := make(chan policy.Verdict, 2)
	b := newBench(t, "", Options{Admit: func(_ context.Context, _ string, d policy.Decision) policy.Decision {
		heard <- d.Verdict
		return policy.Decision{Verdict: policy.Allow}
	}})
	expect.Contains(t, b.client().connect(target, ""), "HTTP/1.1 403 Forbidden (berth: add 127.0.0.1:", "here.test leads to 127.0.0.1", "loopback")
	expect.Equal(t, "what was passed on", fmt.Sprint(<-heard, " ", <-heard, " ", reached.Load()), "ask deny false")
}

func TestAQuestionEndsWithItsClientAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	asked, ended := make(chan string), make(chan struct{})
	b := newBench(t, "localhost", Options{Admit: func(ctx context.Context, target string, d policy.Decision) policy.Decision {
		asked <- target
		<-ctx.Done()
		close(ended)
		return d
	}})
	c := b.client().send("POST http://other.test/ HTTP/1.1\nHost: x\nContent-Length: 100000\n\n%s", strings.Repeat("x", 50000))
	expect.Equal(t, "the question", <-asked, "other.test:80")
	expect.Equal(t, "meanwhile", b.client().connect(fmt.Sprint("localhost:", serveTCP(t, shout)), "x"), established+"X")
	expect.NoError(t, c.Close())
	<-ended
	expect.Equal(t, "lookups", b.lookups(), "")
}

func TestRegistriesAreFoundOnceAndOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	listed, registry := serveTCP(t, shout), network.Target{Host: "here.test", Port: uint16(serveTCP(t, shout))}
	b := newBench(t, fmt.Sprint("here.test 127.0.0.1:", listed), Options{Registries: func(context.Context) []network.Target {
		calls.Add(1)
		return []network.Target{registry}
	}})
	expect.Equal(t, "a listed host", b.client().connect(fmt.Sprint("here.test:", listed), "x"), established+"X")
	expect.Equal(t, "calls so far", calls.Load(), 0)
	for range 2 {
		expect.Equal(t, "the registry", b.client().connect(registry.String(), "x"), established+"X")
	}
	expect.Equal(t, "calls", calls.Load(), 1)
}

func TestRequestsThatCannotBeServed(t *testing.T) {
	t.Parallel()
	b := newBench(t, "*.test", Options{})
	for request, status := range map[string]string{
		"GET / HTTP/1.1\nHost: here.test\n":           "400 ",
		"GET ftp://here.test/ HTTP/1.1\nHost: x\n":    "400 ",
		"CONNECT here.test HTTP/1.1\n":                "400 ",
		"TRACE http://here.test/ HTTP/1.1\nHost: x\n": "400 ",
		"nonsense\n":                        "400 ",
		"CONNECT unknown.test:1 HTTP/1.1\n": "502 Bad Gateway (berth: no such host",
		"GET / HTTP/1.1\nA: " + strings.Repeat("a", 2*maxHeader) + "\n": "431 ",
	} {
		expect.Contains(t, b.client().send("%s\n", request).answer(), status)
	}
}

func TestALaterAddressIsTried(t *testing.T) {
	t.Parallel()
	port := uint16(serveTCP(t, shout))
	// The same port at another address of the loopback is closed.
	addrs := withPort([]netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.1")}, port)
	conn, err := dialAny(t.Context(), addrs)
	expect.NoError(t, err)
	defer conn.Close()
	expect.Equal(t, "the address", conn.RemoteAddr().String(), addrs[1].String())
}

// Nothing is listed, so no input may lead to a lookup, and none to a connection from the host.
func FuzzProxy(f *testing.F) {
	for _, seed := range []string{
		"CONNECT a.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\nearly", "CONNECT [2001:db8::1]:1 HTTP/1.0\r\n\r\n", "OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n",
		"POST http://u:p@a.test/%0a HTTP/1.1\r\nHost: b\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
	} {
		f.Add([]byte(seed))
	}
	b := newBench(f, "", Options{})
	f.Fuzz(func(t *testing.T, request []byte) {
		conn, err := b.sandbox.Dial(t.Context(), b.proxy)
		expect.NoError(t, err)
		defer conn.Close()
		_, _ = conn.Write(request) // the proxy need not wait for all of it
		expect.NoError(t, conn.CloseWrite())
		answer, err := io.ReadAll(conn)
		expect.NoError(t, err)
		_, ownPort, _ := strings.Cut(b.proxy, ":")
		if status, _, _ := strings.Cut(string(answer), "\r\n"); status != "" && !strings.Contains(string(request), ownPort) {
			expect.Equal(t, "a refusal: "+status, strings.HasPrefix(status, "HTTP/1.1 4") || strings.HasPrefix(status, "HTTP/1.1 50"), true)
			expect.Equal(t, "odd bytes in the status line", strings.ContainsFunc(status, func(r rune) bool { return r < ' ' || r > '~' }), false)
		}
		expect.Equal(t, "lookups", b.lookups(), "")
	})
}

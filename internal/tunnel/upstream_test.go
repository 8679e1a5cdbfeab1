package tunnel

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func behind(t *testing.T, scheme, password string, port int) *bench {
	t.Helper()
	proxy := &url.URL{Scheme: scheme, User: url.UserPassword("me", password), Host: fmt.Sprint("127.0.0.1:", port)}
	return newBench(t, "*.test", Options{Upstream: http.ProxyURL(proxy)})
}

func TestTheHostsHTTPProxy(t *testing.T) {
	t.Parallel()
	port := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic bWU6cmlnaHQ=":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			_, _ = io.WriteString(w, "fetched "+r.RequestURI)
		default:
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"+r.Host+" ")
			shout(conn)
		}
	})
	b := behind(t, "http", "right", port)
	expect.Equal(t, "a tunnel", b.client().connect("far.test:443", "x"), established+"far.test:443 X")
	expect.Equal(t, "a request", b.client().get("http://far.test/a"), "200 OK|fetched http://far.test/a")
	expect.Contains(t, b.client().connect("far.example:443", ""), "403 ")
	expect.Contains(t, b.client().connect("here.test:443", ""), "403 ", "loopback")

	for scheme, cause := range map[string]string{"http": "407", "ftp": "HTTPS_PROXY", "https": "tls"} {
		answer := behind(t, scheme, "hidden", port).client().connect("far.test:443", "")
		expect.Contains(t, answer, "502 ", cause)
		expect.Lacks(t, answer, "hidden")
	}
}

func TestTheHostsSOCKSProxy(t *testing.T) {
	t.Parallel()
	port := serveTCP(t, func(conn net.Conn) {
		for _, step := range [][2]string{
			{"\x05\x02\x00\x02", "\x05\x02"},
			{"\x01\x02me\x05right", "\x01\x00"},
			{"\x05\x01\x00\x03\x08far.test\x01\xbb", "\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x01first "},
		} {
			got := make([]byte, len(step[0]))
			if _, _ = io.ReadFull(conn, got); string(got) != step[0] {
				_, _ = io.WriteString(conn, "\x01\x01")
				return
			}
			_, _ = io.WriteString(conn, step[1])
		}
		shout(conn)
	})
	expect.Equal(t, "a tunnel", behind(t, "socks5", "right", port).client().connect("far.test:443", "x"), established+"first X")
	expect.Contains(t, behind(t, "socks5h", "wrong", port).client().connect("far.test:443", "x"), "502 ", "authentication failed")
}

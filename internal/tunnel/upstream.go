package tunnel

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	socks "golang.org/x/net/proxy"

	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy/network"
)

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// upstream returns the host's own proxy for a target, or nil.
func (t *Tunnel) upstream(scheme string, target network.Target) (*url.URL, error) {
	if t.options.Upstream == nil || target.Loopback() {
		return nil, nil
	}
	proxy, err := t.options.Upstream(&http.Request{URL: &url.URL{Scheme: scheme, Host: target.String()}})
	if err != nil || proxy != nil && proxyPorts[proxy.Scheme] == "" { // whose text may hold a password
		return nil, hint.Errorf("the host's proxy is no http, https or socks5 URL").
			Hint("mend HTTP_PROXY and HTTPS_PROXY where Berth runs")
	}
	return proxy, nil
}

func (t *Tunnel) dialUpstream(proxy *url.URL) (stream, error) {
	address := net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), proxyPorts[proxy.Scheme]))
	conn, err := (&net.Dialer{Timeout: dialLimit}).DialContext(t.ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the host's proxy is out of reach: %w", err)
	}
	return conn.(*net.TCPConn), nil
}

// through has an upstream proxy connect to the target. After an error, conn is closed.
func (t *Tunnel) through(conn stream, proxy *url.URL, target network.Target) (stream, error) {
	ctx, cancel := awake.WithTimeout(t.ctx, dialLimit)
	defer cancel()
	raw := conn
	defer context.AfterFunc(ctx, func() { _ = raw.SetDeadline(time.Now()) })()
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
	}
	ask := askHTTP
	if strings.HasPrefix(proxy.Scheme, "socks") {
		ask = askSOCKS
	}
	if err := ask(conn, proxy.User, target); err != nil {
		_ = raw.Close() // the error says more
		return nil, fmt.Errorf("the host's proxy has not connected to %s: %w", target, err)
	}
	return conn, nil
}

func askHTTP(conn stream, user *url.Userinfo, target network.Target) error {
	request := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", target)
	if user != nil {
		password, _ := user.Password()
		request += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)) + "\r\n"
	}
	if _, err := io.WriteString(conn, request+"\r\n"); err != nil {
		return err
	}
	in := bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeader)})
	response, err := http.ReadResponse(in, &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // its body is the tunnel
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return err
}

// byteByByte keeps a buffer from taking what the target says first.
type byteByByte struct{ io.Reader }

func (b byteByByte) Read(p []byte) (int, error) { return b.Reader.Read(p[:min(len(p), 1)]) }

func askSOCKS(conn stream, user *url.Userinfo, target network.Target) error {
	var auth *socks.Auth
	if user != nil {
		password, _ := user.Password()
		auth = &socks.Auth{User: user.Username(), Password: password}
	}
	dialer, err := socks.SOCKS5("tcp", conn.RemoteAddr().String(), auth, connected{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", target.String())
	}
	return err
}

// connected is a dialer whose one connection has been made already.
type connected struct{ conn net.Conn }

func (c connected) Dial(string, string) (net.Conn, error) { return c.conn, nil }

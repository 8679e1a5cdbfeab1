package tunnel

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/registry"
	"github.com/berth/berth/policy/network"
)

const token = "t0ken-of-the-user"

// A brokered is a bench in which one server of the test's stands for every host, with and without TLS.
type brokered struct {
	*bench
	identity testenv.Identity
	roots    *x509.CertPool

	mu sync.Mutex
	// heard has each request that the server has got, and peers has the connections that they came on.
	heard []*http.Request
	peers map[string]bool
}

func address(t testing.TB, text string) broker.Address {
	parsed, ok := broker.ParseAddress(text)
	expect.Equal(t, text+" is an address", ok, true)
	return parsed
}

func hosts(t testing.TB, list ...string) network.Rules {
	rules, err := network.ParseHosts("a setting", list...)
	expect.NoError(t, err)
	return rules
}

// private returns a registry of npm's at https://npm.test/team, with a token.
func private(t testing.TB) broker.Options {
	folder := address(t, "https://npm.test/team/")
	return broker.Options{
		Registries: []broker.Registry{{Address: folder, Kind: broker.NPM}},
		Logins:     []broker.Login{{Address: folder, Authorization: "Bearer " + token}},
	}
}

func newBrokered(t testing.TB, list string, options broker.Options, handler http.HandlerFunc) *brokered {
	b := &brokered{roots: x509.NewCertPool(), peers: map[string]bool{}}
	names := []string{"npm.test", "api.test", "other.test"}
	for _, r := range options.Registries {
		names = append(names, r.Target.Host)
	}
	b.identity = testenv.NewIdentity(t, names...)
	noting := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		b.heard = append(b.heard, r)
		b.peers[r.RemoteAddr] = true
		b.mu.Unlock()
		if handler != nil {
			handler(w, r)
		}
	})
	upstream, err := url.Parse(testenv.ProxyTo(t, b.identity.Serve(t, noting), noting))
	expect.NoError(t, err)
	if options.Authorities == nil {
		options.Authorities = func() []byte { return b.identity.Authority }
	}
	made, err := broker.New(options)
	expect.NoError(t, err)
	b.roots.AppendCertsFromPEM(made.Certificate())
	b.bench = newBench(t, list, Options{Broker: made, Upstream: http.ProxyURL(upstream)})
	return b
}

// last returns the latest request that the server has got since the last call, or nil.
func (b *brokered) last() (r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.heard) > 0 {
		r = b.heard[len(b.heard)-1]
	}
	b.heard = nil
	return r
}

// secure returns a connection to npm.test, inside TLS with that server name.
func (b *brokered) secure(serverName string) (*tls.Conn, error) {
	c := b.client().send("CONNECT npm.test:443 HTTP/1.1\nHost: npm.test\n\n")
	_, err := c.in.Discard(len(established))
	expect.NoError(b, err)
	conn := tls.Client(c.Conn, &tls.Config{ServerName: serverName, RootCAs: b.roots})
	b.Cleanup(func() { _ = c.Close() })
	return conn, conn.Handshake()
}

// ask sends a request line's method and path, and more lines, to npm.test inside TLS. It returns all that comes back.
func (b *brokered) ask(request string, lines ...string) string {
	b.Helper()
	const host = "npm.test"
	conn, err := b.secure(host)
	expect.NoError(b, err)
	if !strings.Contains(strings.Join(lines, ""), "Host:") {
		lines = append([]string{"Host: " + host}, lines...)
	}
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nConnection: close\r\n%s\r\n\r\n", request, strings.Join(lines, "\r\n"))
	expect.NoError(b, err)
	all, _ := io.ReadAll(conn)
	return string(all)
}

// web returns a client that goes through the proxy, and speaks HTTP/2 where it can.
func (b *brokered) web() *http.Client {
	return &http.Client{Transport: &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", Host: b.proxy}),
		DialContext:     func(ctx context.Context, _, to string) (net.Conn, error) { return b.sandbox.Dial(ctx, to) },
		TLSClientConfig: &tls.Config{RootCAs: b.roots}, ForceAttemptHTTP2: true,
	}}
}

func TestNoUploadReachesARegistry(t *testing.T) {
	t.Parallel()
	options := private(t)
	options.Registries = append(options.Registries, broker.Registry{Address: address(t, "https://npm.test/index.git"), Kind: broker.GitIndex})
	b := newBrokered(t, "*.test", options, nil)
	const audit = "/team/-/npm/v1/security/advisories/bulk"
	for _, request := range [][]string{
		{"PUT /team/a"}, {"POST /a"}, {"DELETE /team/a"}, {"PATCH /team/a"}, {"MKCOL /team/a"}, {"get /team/a"},
		{"GET /team/a", "Content-Length: 1\r\n\r\nx"}, {"GET /team/a", "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0"},
		{"GET /team/a", "X-HTTP-Method-Override: PUT"}, {"GET /team/a", "X_Method_Override: PUT"}, {"GET /team/a?x=1;%5Fmethod=PUT"},
		{"PUT " + audit}, {"POST /bucket" + audit}, {"POST " + audit + "?uploads"}, {"POST " + audit + "/../../../../../../a"}, {"POST " + audit, "X-HTTP-Method: PUT"},
		{"POST /index.git/git-receive-pack"}, {"POST /team/git-upload-pack", "Content-Type: application/x-git-upload-pack-request"},
	} {
		expect.Contains(t, b.ask(request[0], request[1:]...), "HTTP/1.1 403 ", "for downloads only", "adding npm.test:443 to terminal.upload_allow")
		expect.Equal(t, fmt.Sprint(request, " has arrived"), b.last() != nil, false)
	}
	for _, target := range []string{"npm.test:80", "NPM.test.:443"} {
		expect.Contains(t, b.client().connect(target, "PUT /team/a HTTP/1.1\nHost: npm.test\n\n"), established+"HTTP/1.1 403 ")
		expect.Contains(t, b.client().send("PUT http://%s/team/a HTTP/1.1\nHost: x\n\n", target).answer(), "403 ")
	}
	for _, request := range [][]string{
		{"GET /team/a", "Host: other.test"}, {"GET /team/a", "Host: npm.test:444"}, {"GET https://other.test/team/a"}, {"CONNECT npm.test:443"}, {"TRACE /team/a"}, {"GET https:team"},
	} {
		expect.Contains(t, b.ask(request[0], request[1:]...), "HTTP/1.1 400 ")
	}
	_, err := b.secure("other.test")
	expect.Contains(t, fmt.Sprint(err), "remote error")
	expect.Equal(t, "something has arrived", b.last() != nil, false)

	b.ask("GET /team/a", "Connection: Upgrade", "Upgrade: websocket")
	expect.Equal(t, "the upgrade", b.last().Header.Get("Upgrade"), "")
	for _, path := range []string{audit, "/team/-/npm/v1/security/audits", "/team/-/npm/v1/security/audits/quick", "/index.git/git-upload-pack"} {
		expect.Contains(t, b.ask("POST "+path, "Content-Length: 2\r\n\r\n{}"), "HTTP/1.1 200 ")
		expect.Equal(t, "the credential of "+path, b.last().Header.Get("Authorization"), "")
	}
}

func TestARegistryOnTheLoopbackIsGuardedAtEveryAddress(t *testing.T) {
	t.Parallel()
	port := serveHTTP(t, describe)
	made, err := broker.New(broker.Options{
		Registries: []broker.Registry{{Address: address(t, fmt.Sprint("http://localhost:", port))}},
		Headers:    []broker.Header{{Hosts: hosts(t, "localhost"), Name: "X-Key", Value: token}},
	})
	expect.NoError(t, err)
	b := newBench(t, "localhost", Options{Broker: made, HostPorts: []int{port}})
	for _, host := range []string{"localhost", "127.0.0.1", "127.0.0.2", "[::1]", "a.localhost"} {
		expect.Contains(t, b.client().connect(fmt.Sprint(host, ":", port), "PUT /a HTTP/1.0\n\n"), established+"HTTP/1.1 403 ")
	}
	conn, err := b.sandbox.Dial(t.Context(), fmt.Sprint("localhost:", port))
	expect.NoError(t, err)
	direct := client{t, conn, bufio.NewReader(conn)}
	expect.Contains(t, direct.send("GET /a HTTP/1.1\nHost: localhost:%d\n\n", port).answer(), "200 OK|localhost:", "X-Key")
	expect.Equal(t, "under another name", direct.send("GET /a HTTP/1.1\nHost: 127.0.0.1\n\n").answer(), "200 OK|127.0.0.1 /a map[Accept-Encoding:[identity]] ")
	expect.Contains(t, direct.send("PUT /a HTTP/1.1\nHost: localhost\n\n").answer(), "403 ")
}

func TestALoginGoesOnlyWithDownloadsBelowItsPath(t *testing.T) {
	t.Parallel()
	options := private(t)
	options.Uploadable = hosts(t, "npm.test")
	options.Logins = append(options.Logins, broker.Login{Address: address(t, "https://npm.test/team/inner"), Authorization: "Bearer inner-t0ken"})
	b := newBrokered(t, "*.test", options, nil)
	for want, requests := range map[string][]string{
		"Bearer " + token:    {"GET /team", "GET /team/a?x=1", "HEAD /team/@scope%2fa", "GET /team/innermost/"},
		"Bearer inner-t0ken": {"GET /team/inner/a"},
		"": {
			"PUT /team/a", "POST /team/a", "OPTIONS /team/a", "GET /team/a?_method=PUT", "GET /", "GET /teams/a", "GET /Team/a", "GET /team%2fa", "GET //team/a", "GET /team//a",
			"GET /team/../a", "GET /team/%2e%2e/a", "GET /team/%252e%252e/a", "GET /team/a%2f..%2f..%2fb", "GET /team/..;/a", `GET /team/..%5ca`, "GET /team/./-/user/a",
			"GET /team/-/npm/v1/tokens", "GET /team/-/npm/v1/tokens;x", "GET /team/-/user/org.couchdb.user:me",
		},
	} {
		for _, request := range requests {
			b.ask(request)
			got := b.last()
			expect.Equal(t, "the request", got.Method+" "+got.RequestURI, request)
			expect.Equal(t, "the credential of "+request, got.Header.Get("Authorization"), want)
		}
	}
	b.ask("GET /team/a", "Authorization: own", "Connection: Authorization", "X-Original-URL: /-/npm/v1/tokens", "Range: bytes=0-3")
	expect.Equal(t, "the headers", fmt.Sprint(b.last().Header), "map[Accept-Encoding:[identity] Authorization:[Bearer "+token+"]]")
	for _, plain := range []string{"http://npm.test/team/a", "http://npm.test:443/team/a"} {
		b.client().get(plain)
		expect.Equal(t, "the credential of "+plain, b.last().Header.Get("Authorization"), "")
	}
}

func TestNoCredentialComesBack(t *testing.T) {
	t.Parallel()
	b := newBrokered(t, "*.test", private(t), func(w http.ResponseWriter, r *http.Request) {
		echo := r.Header.Get("Authorization")
		switch strings.TrimPrefix(r.URL.Path, "/team/") {
		case "headers":
			w.Header().Set("X-Echo", echo)
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("X-"+token, "1")
			w.Header().Set("Set-Cookie", "session=granted")
			w.Header().Set("Trailer", "X-Later")
			_, _ = io.WriteString(w, "body")
			w.Header().Set("X-Later", echo)
		case "gzip":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = io.WriteString(zipped, "<"+echo+">")
			_ = zipped.Close()
		case "brotli":
			w.Header().Set("Content-Encoding", "br")
			_, _ = io.WriteString(w, echo)
		case "bytes":
			for _, letter := range []byte("<" + echo + ">") {
				_, _ = w.Write([]byte{letter})
				w.(http.Flusher).Flush()
			}
		case "base64":
			_, _ = io.WriteString(w, base64.StdEncoding.EncodeToString([]byte(echo)))
		case "range":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("<"+echo+">"))
		case "malformed":
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, echo+"\r\n\r\n")
		case "away":
			http.Redirect(w, r, "https://api.test/file?"+url.QueryEscape(echo), http.StatusFound)
		}
	})
	blanked := "Bearer " + strings.Repeat("*", len(token))
	for path, want := range map[string]string{
		"headers": "X-Later: " + blanked, "gzip": "<" + blanked + ">", "brotli": "502 ", "base64": "*****", "range": "<" + blanked + ">", "malformed": "502 ", "away": "302 ",
	} {
		answer := b.ask("GET /team/"+path, "Accept-Encoding: br, gzip", "Range: bytes=8-12")
		expect.Contains(t, answer, want)
		expect.Lacks(t, strings.ToLower(answer), token, "granted", "content-encoding: ")
	}
	web := b.web()
	clear(b.peers)
	for range 5 {
		response, err := web.Get("https://npm.test/team/bytes")
		expect.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		expect.NoError(t, err)
		expect.NoError(t, response.Body.Close())
		expect.Equal(t, "a reply in pieces", response.Proto+" "+string(body), "HTTP/2.0 <"+blanked+">")
	}
	expect.Equal(t, "connections to the server", len(b.peers), 1)

	b.roots.AppendCertsFromPEM(b.identity.Authority)
	response, err := b.web().Get("https://npm.test/team/away")
	expect.NoError(t, err)
	defer response.Body.Close()
	arrived := b.last()
	expect.Equal(t, "the other host", arrived.Host, "api.test")
	expect.Lacks(t, fmt.Sprint(arrived.RequestURI, arrived.Header), token)
	expect.Equal(t, "the other host's own certificate", response.TLS.PeerCertificates[0].Subject.CommonName, "server")
}

func TestADownloadArrivesAsItIsStored(t *testing.T) {
	t.Parallel()
	options := private(t)
	options.Headers = []broker.Header{{Hosts: hosts(t, "api.test"), Name: "X-Env", Value: "pre-production"}}
	const content = "the stored bytes, for pre-production"
	b := newBrokered(t, "*.test", options, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.URL.RawQuery)
		_, _ = io.WriteString(w, content)
	})
	expect.Contains(t, b.ask("GET /team/a?UTF-8"), content)
	expect.Contains(t, b.ask("GET /team/a-1.tar.gz?gzip", "Accept-Encoding: gzip"), "Content-Encoding: gzip", content)
	expect.Equal(t, "the coding asked for an archive", b.last().Header.Get("Accept-Encoding"), "identity")
}

func TestARegistryThatIsAWholeServerAnswersAuditsInItsFolders(t *testing.T) {
	t.Parallel()
	b := newBrokered(t, "*.test", broker.Options{Registries: []broker.Registry{{Address: address(t, "https://npm.test/"), Kind: broker.NPM}}}, nil)
	expect.Contains(t, b.ask("POST /team/-/npm/v1/security/advisories/bulk"), "HTTP/1.1 200 ")
	expect.Contains(t, b.ask("POST /team/bulk"), "HTTP/1.1 403 ")
}

func TestAHeaderGoesWithEveryRequestToItsHost(t *testing.T) {
	t.Parallel()
	proceed := make(chan struct{})
	options := broker.Options{Headers: []broker.Header{{Hosts: hosts(t, "api.test", "unlisted.test"), Name: "X-Key", Value: token}}}
	b := newBrokered(t, "api.test other.test", options, func(w http.ResponseWriter, r *http.Request) {
		describe(w, r)
		if r.URL.Path == "/events" {
			_, _ = io.WriteString(w, "\n")
			w.(http.Flusher).Flush()
			<-proceed
		}
	})
	for _, place := range []string{"https://api.test/login", "http://api.test:8080/a", "https://api.test/events"} {
		response, err := b.web().Post(place, "text/plain", strings.NewReader("sent"))
		expect.NoError(t, err)
		defer response.Body.Close()
		line, _ := bufio.NewReader(response.Body).ReadString('\n')
		expect.Contains(t, line, "X-Key:[*****", "sent")
		expect.Equal(t, "the header at "+place, b.last().Header.Get("X-Key"), token)
	}
	close(proceed)
	for _, place := range []string{"http://other.test/", "http://api.test:443/"} {
		b.client().get(place)
		expect.Equal(t, "the header at "+place, b.last().Header.Get("X-Key"), "")
	}
	expect.Contains(t, b.client().get("http://unlisted.test/"), "403 ")
}

func TestAServerThatIsNotTrustedGetsNothing(t *testing.T) {
	t.Parallel()
	options := private(t)
	options.Authorities = func() []byte { return nil }
	b := newBrokered(t, "npm.test", options, nil)
	expect.Contains(t, b.ask("GET /team/a"), "403 ", "the certificate of npm.test:443 is not trusted", "hint: ")
	expect.Equal(t, "a request has arrived", b.last() != nil, false)
}

func TestTheRegistriesOfMavenGradleRubyGemsAndNuGetAreForDownloads(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "mvn", "curl")
	found := registry.NewUser([]string{"HOME=" + t.TempDir()}, nil).Read()
	var list string
	for _, target := range found.Targets() {
		list += " " + target.String()
	}
	const parent = "<groupId>test</groupId><artifactId>parent</artifactId><version>1</version>"
	b := newBrokered(t, list, broker.Options{Registries: found.Registries}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/maven2/test/parent/1/parent-1.pom" {
			_, _ = io.WriteString(w, "<project><modelVersion>4.0.0</modelVersion>"+parent+"<packaging>pom</packaging></project>")
		}
	})
	line := `echo '<settings/>' >none.xml
		echo '<project><modelVersion>4.0.0</modelVersion><parent>` + parent + `</parent><artifactId>a</artifactId></project>' >pom.xml
		mvn -B -gs none.xml -Dmaven.repo.local=/tmp/repository validate
		for host in repo1.maven.org plugins.gradle.org services.gradle.org rubygems.org index.rubygems.org api.nuget.org; do
			printf 'codes '; curl -so /dev/null -w '%{http_code} ' https://$host/a; curl -so /dev/null -w '%{http_code}\n' -T pom.xml https://$host/a
		done`
	result, err := b.sandbox.Run(t.Context(), backends.Command{Line: []byte(line)}, nil, nil)
	expect.NoError(t, err)
	expect.Contains(t, string(result.Head), "Downloaded from central", "BUILD SUCCESS", strings.Repeat("codes 200 403\n", 6))
}

package web

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/secret"
)

const key = "k3y-0f-the-Test-7h4t-is-Long"

var secrets = secret.New([]secret.Value{{Name: "KEY", Text: key}}, func() []byte { return []byte("salt") })

// toServer takes each request to a server of the test's, whatever its host is.
type toServer struct{ *httptest.Server }

func serve(t *testing.T, handler http.HandlerFunc) toServer {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return toServer{server}
}

func (s toServer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Host, r.URL.Scheme, r.URL.Host = r.URL.Host, "http", s.Listener.Addr().String()
	return s.Client().Transport.RoundTrip(r)
}

func (s toServer) fetcher() Fetcher {
	return Fetcher{Secrets: secrets, Blocked: Blocklist{"blocked.test"}, Reach: func(_ context.Context, u *url.URL) (http.RoundTripper, error) {
		if u.Host == "refused.test" {
			return nil, errors.New("not that one")
		}
		return s, nil
	}}
}

func outcome(page Page, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return page.Text
}

func TestKindsAndCharsets(t *testing.T) {
	padding := "<!--" + strings.Repeat(" ", 2000) + "-->"
	for _, c := range [][3]string{
		{"text/html; charset=iso-8859-1", "<p>caf\xe9", "café"},
		{"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "日本"},
		{"text/html", `<meta http-equiv=Content-Type content="text/html; charset=koi8-r"><p>` + "\xc4\xc1", "да"},
		{"application/xml; charset=koi8-r", "<a>\xc4\xc1", "<a>да"},
		{"text/html", "<p>café au lait", "café au lait"},
		{"text/plain", padding + "café", padding + "café"},
		{"text/html; charset=nonsense", "<p>caf\xe9", "café"},
		{"text/plain", "\xff\xfeh\x00i\x00", "hi"},
		{"text/plain", "\ufeff  <b>a</b>\r\n\x1b[2J\u202eb\U000e0041", "  <b>a</b>\n[2Jb"},
		{"application/json", `{"a": "<meta charset=koi8-r> é"}`, `{"a": "<meta charset=koi8-r> é"}`},
		{"application/x-sh", "echo é", "echo é"},
		{"application/octet-stream", "<html><p>sniffed", "sniffed"},
		{"application/xhtml+xml", `<html><script src="a"/><p>after</p></html>`, "after"},
		{"text/html", "<p>a <b>" + key[:9] + "</b>" + key[9:], "a " + secrets.Mask(key)},
		{"application/pdf", "%PDF-1.7", "error: it is a PDF"},
		{"text/html", "%PDF-1.7", "error: it is a PDF"},
		{"image/png", "\x89PNG\r\n\x1a\n", "error: it is a binary file (image/png)"},
		{"application/zip", "PK\x03\x04", "error: it is a binary file (application/zip)"},
		{"text/plain", "\x7fELF\x02\x01\x01\x00\x00", "error: it is a binary file"},
		{"text/html", "<div id=app></div><script>draw()</script>", "error: the page has no text"},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c[0])
			_, _ = io.WriteString(w, c[1])
		})
		got := outcome(server.fetcher().Fetch(t.Context(), "site.test"))
		if got != c[2] && (!strings.HasPrefix(c[2], "error") || !strings.HasPrefix(got, c[2])) {
			t.Errorf("%s %.60q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestAddressesAndRedirects(t *testing.T) {
	f := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch to := r.URL.Query().Get("to"); {
		case to != "":
			http.Redirect(w, r, to, http.StatusFound)
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop", http.StatusMovedPermanently)
		case r.URL.Path == "/gone":
			http.NotFound(w, r)
		case r.URL.Path == "/brotli":
			w.Header().Set("Content-Encoding", "br")
		case r.URL.Path == "/short":
			w.Header().Set("Content-Length", "10")
		default:
			_, _ = fmt.Fprintf(w, "at %s%s%s", r.Host, r.RequestURI, r.Referer())
		}
	}).fetcher()
	for address, want := range map[string]string{
		"site.test:8080/a b?c=d e#f":         "at site.test:8080/a%20b?c=d%20e",
		"HTTP://Bücher.test./":               "at xn--bcher-kva.test/",
		"site.test/wiki/Help:Contents":       "at site.test/wiki/Help:Contents",
		"site.test?to=//other.test/there":    "at other.test/there",
		"site.test?to=//refused.test":        "error: it redirects to https://refused.test: not that one",
		"site.test?to=//www.BLOCKED.test.":   "is blocked by",
		"site.test?to=ftp://site.test/a":     "only http and https",
		"site.test/loop":                     "more than 10 times",
		"site.test/gone":                     "404 Not Found\nhint: check the URL",
		"site.test/brotli":                   `compressed as "br"`,
		"site.test/short":                    "broke off",
		"file:///notes.txt":                  "only http and https",
		"":                                   "only http and https",
		"https://user:word@site.test":        "a user or a password",
		"https://site.test:port":             "no URL",
		"a.test/" + strings.Repeat("a", 9e3): "longer than",
	} {
		expect.Contains(t, outcome(f.Fetch(t.Context(), address)), want)
	}
}

func TestAnEndlessPageIsCut(t *testing.T) {
	page, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "text/plain")
		for packed, err := gzip.NewWriter(w), error(nil); err == nil; {
			_, err = io.WriteString(packed, strings.Repeat("日", 1<<10))
		}
	}).fetcher().Fetch(t.Context(), "site.test")
	expect.NoError(t, err)
	expect.Equal(t, "partial", page.Partial, true)
	expect.Equal(t, "the text", page.Text == strings.Repeat("日", maxBody/3), true)
}

func TestASilentPageIsGivenUp(t *testing.T) {
	f := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}).fetcher()
	f.limit = 50 * time.Millisecond
	_, err := f.Fetch(t.Context(), "site.test")
	expect.Equal(t, "the error", err, errSlow)
}

func TestBlocklist(t *testing.T) {
	list := NewBlocklist([]string{"# a comment", "", "WWW.One.test. # why", "*.two.test", "https://three.test:8443/path", "four.test/a", "bücher.test", "2001:db8::1", "[2001:db8::2]:80"})
	for host, blocked := range map[string]bool{
		"one.test": true, "a.b.ONE.test.": true, "someone.test": false, "two.test": false, "a.b.two.test": true, "three.test": true,
		"four.test:81": true, "xn--bcher-kva.test": true, "[2001:db8::1]": true, "[2001:db8::2]": true, "a": false,
	} {
		expect.Equal(t, host, list.check(&url.URL{Host: host}) != nil, blocked)
	}
}

func TestTheLayoutOfFetchedPages(t *testing.T) {
	f, files := Fetched(t.TempDir()+"/fetched"), map[string]string{}
	read := func() {
		expect.NoError(t, f.Each(func(name string, content []byte) { files[name] = string(content) }))
	}
	read()
	expect.Equal(t, "before any page", fmt.Sprint(files), "map[index.tsv:]")
	for range 2 {
		expect.NoError(t, f.Keep("a.test/b c#d", Page{URL: "https://b.test/", Title: "Title", Text: "Text"}))
	}
	read()
	name := strings.Fields(files[indexName])[1]
	expect.Equal(t, "the index", files[indexName], "https://a.test/b%20c\t"+name+"\nhttps://b.test/\t"+name+"\n")
	expect.Equal(t, "the page", files[name], "https://a.test/b%20c https://b.test/\nTitle\n\nText\n")
}

package access

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

const (
	host   = "127.0.0.1:7000"
	origin = "http://" + host
)

func ask(g *Guard, method, address string, headers ...string) *httptest.ResponseRecorder {
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })
	refuse := func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusForbidden)
	}
	request, response := httptest.NewRequest(method, address, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	g.Protect(page, http.NotFoundHandler(), refuse).ServeHTTP(response, request)
	return response
}

func TestALinkWorksOnce(t *testing.T) {
	g := NewGuard(host, "secret")
	replaced, link := g.NewLink(), g.NewLink()
	expect.Equal(t, "an earlier link", ask(g, "GET", replaced).Code, http.StatusForbidden)
	first := ask(g, "GET", link)
	expect.Equal(t, "where it leads", first.Header().Get("Location"), "/secret/")
	expect.Contains(t, first.Header().Get("Set-Cookie"), "Path=/secret/", "HttpOnly", "SameSite=Strict")
	for _, address := range []string{link, origin + "/secret/?token="} {
		second := ask(g, "GET", address)
		expect.Equal(t, "a second use", second.Code, http.StatusForbidden)
		expect.Equal(t, "its cookie", second.Header().Get("Set-Cookie"), "")
	}
}

func TestOnlyThePageItselfIsLetIn(t *testing.T) {
	g := NewGuard(host, "secret")
	cookie, _, _ := strings.Cut(ask(g, "GET", g.NewLink()).Header().Get("Set-Cookie"), ";")
	const page = origin + "/secret/a"
	for _, c := range []struct {
		name, method, address string
		headers               []string
		want                  int
	}{
		{"a bookmark", "GET", page, []string{"Cookie", cookie, "Sec-Fetch-Site", "none"}, 200},
		{"the script", "POST", page, []string{"Cookie", cookie, "Origin", origin}, 200},
		{"a form", "POST", page, []string{"Cookie", cookie, "Origin", "null", "Sec-Fetch-Site", "same-origin"}, 200},
		{"beside another page's cookie", "GET", page, []string{"Cookie", "berth-7000=planted; " + cookie}, 200},
		{"no cookie", "GET", page, nil, 403},
		{"a wrong cookie", "GET", page, []string{"Cookie", "berth-7000="}, 403},
		{"the top", "GET", origin + "/", []string{"Cookie", cookie}, 404},
		{"another path", "GET", origin + "/secrets/a", []string{"Cookie", cookie}, 404},
		{"another host", "GET", "http://localhost:7000/secret/a", []string{"Cookie", cookie}, 403},
		{"a read from another port", "GET", page, []string{"Cookie", cookie, "Sec-Fetch-Site", "same-site"}, 403},
		{"a change from another port", "POST", page, []string{"Cookie", cookie, "Origin", "http://127.0.0.1:3000"}, 403},
		{"a hidden origin", "POST", page, []string{"Cookie", cookie, "Origin", "null"}, 403},
		{"no origin", "POST", page, []string{"Cookie", cookie}, 403},
		{"a way round by the static files", "GET", origin + "/secret/static/../a", nil, 404},
	} {
		response := ask(g, c.method, c.address, c.headers...)
		expect.Equal(t, c.name, response.Code, c.want)
		expect.Lacks(t, response.Body.String()+response.Header().Get("Location"), "secret")
		expect.Equal(t, c.name+": the referrer", response.Header().Get("Referrer-Policy"), "no-referrer")
		expect.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	}
}

func TestTheSecretIsPrivateAndStays(t *testing.T) {
	home := t.TempDir()
	first, err := Secret(home)
	expect.NoError(t, err)
	second, err := Secret(home)
	expect.NoError(t, err)
	expect.Equal(t, "the second", second, first)
	info, err := os.Stat(filepath.Join(home, "ui-path"))
	expect.NoError(t, err)
	expect.Equal(t, "the mode", info.Mode(), 0o600)

	expect.NoError(t, os.WriteFile(filepath.Join(home, "ui-path"), []byte("short"), 0o600))
	_, err = Secret(home)
	expect.Contains(t, err.Error(), "delete that file")
}

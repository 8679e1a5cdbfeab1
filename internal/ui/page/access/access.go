// Package access keeps everybody but the user out of the page.
//
// The page lives on 127.0.0.1, where a sandbox may publish a port too. A browser takes all ports of a host for
// one site, and sends a cookie to each of them. So the cookie is scoped to a secret path, which no other page
// can name, and every request must also come from the page's own origin.
package access

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/hint"
)

// tokenParameter has the token in a link.
const tokenParameter = "token"

// headers go with every response.
var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cache-Control":                "no-store",
}

// The reasons for a refusal.
var (
	ErrUsedLink = hint.Errorf("this link has been used, and works only once").Hint("run `berth ui` again for a new link")
	ErrNoCookie = hint.Errorf("this browser has not opened the link of the `berth ui` that is running").Hint("open the link that `berth ui` has printed")
	ErrForeign  = errors.New("the request has come from another page")
)

// A Guard admits the one user of a page. Its cookie is good only as long as the guard exists.
type Guard struct {
	// Used, if set, is called when a link has been used.
	Used func()

	host, base string
	cookie     http.Cookie

	mu    sync.Mutex
	token string
}

// NewGuard returns the guard for a page at host:port, below a secret path.
func NewGuard(host, secret string) *Guard {
	_, port, _ := strings.Cut(host, ":")
	base := "/" + secret + "/"
	return &Guard{host: host, base: base, cookie: http.Cookie{ //nolint:gosec // the loopback has no TLS
		Name: "berth-" + port, Value: rand.Text(), Path: base, HttpOnly: true, SameSite: http.SameSiteStrictMode,
	}}
}

// Base returns the path of the page's top, with a slash at each end.
func (g *Guard) Base() string { return g.base }

// NewLink returns a link that lets one browser in. Any earlier link stops working.
func (g *Guard) NewLink() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.token = rand.Text()
	return "http://" + g.host + g.base + "?" + tokenParameter + "=" + g.token
}

// Protect serves page to the user, with the secret path taken off. Public is for files that hold nothing of the user's, and needs no cookie.
// Refuse answers a request that knows the path, but is not let in.
func (g *Guard) Protect(page, public http.Handler, refuse func(http.ResponseWriter, *http.Request, error)) http.Handler {
	prefix := strings.TrimSuffix(g.base, "/")
	page, public = http.StripPrefix(prefix, page), http.StripPrefix(prefix, public)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		path := r.URL.Path
		switch {
		case r.Host != g.host: // as after a name has been made to point at the loopback
			http.Error(w, "Open the link that `berth ui` has printed.", http.StatusForbidden)
		case !equal(path[:min(len(path), len(g.base))], g.base):
			http.Error(w, "Open the link that `berth ui` has printed.", http.StatusNotFound)
		case r.Method == http.MethodGet && path == g.base && r.URL.Query().Has(tokenParameter):
			g.logIn(w, r, refuse)
		case !g.isFromPage(r):
			refuse(w, r, ErrForeign)
		case strings.HasPrefix(path, g.base+"static/"):
			public.ServeHTTP(w, r)
		case !g.hasCookie(r):
			refuse(w, r, ErrNoCookie)
		default:
			page.ServeHTTP(w, r)
		}
	})
}

// logIn trades the token for the cookie, and takes the token out of the address bar.
func (g *Guard) logIn(w http.ResponseWriter, r *http.Request, refuse func(http.ResponseWriter, *http.Request, error)) {
	switch {
	case g.takeToken(r.URL.Query().Get(tokenParameter)):
		http.SetCookie(w, &g.cookie)
		if g.Used != nil {
			g.Used()
		}
	case !g.hasCookie(r):
		refuse(w, r, ErrUsedLink)
		return
	}
	http.Redirect(w, r, g.base, http.StatusSeeOther)
}

func (g *Guard) takeToken(token string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	valid := g.token != "" && equal(token, g.token)
	if valid {
		g.token = ""
	}
	return valid
}

// hasCookie looks at every cookie of that name, since a page on another port can add some.
func (g *Guard) hasCookie(r *http.Request) bool {
	return slices.ContainsFunc(r.CookiesNamed(g.cookie.Name), func(c *http.Cookie) bool { return equal(c.Value, g.cookie.Value) })
}

// isFromPage reports whether the page itself has made a request, or the user with a bookmark. A request that can change something must prove that.
func (g *Guard) isFromPage(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	switch {
	case site != "" && site != "none" && site != "same-origin":
		return false
	case origin == "null": // which a form sends where there is to be no referrer
		return site == "same-origin"
	case origin == "":
		return r.Method == http.MethodGet || r.Method == http.MethodHead
	}
	return origin == "http://"+g.host
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

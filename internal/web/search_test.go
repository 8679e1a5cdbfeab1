package web

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func environment(pairs string) func(string) string {
	return func(name string) string {
		_, rest, _ := strings.Cut(" "+pairs, " "+name+"=")
		value, _, _ := strings.Cut(rest, " ")
		return value
	}
}

func (s toServer) searcher(t *testing.T, name string) Searcher {
	service, err := Choose(name, environment("TAVILY_API_KEY="+key+" BRAVE_SEARCH_API_KEY=brave-key SEARXNG_URL=http://searx.test/sub/?language=de"))
	expect.NoError(t, err)
	return Searcher{Service: service, Secrets: secrets, Blocked: Blocklist{"blocked.test"}, transport: s}
}

func TestChoosingAService(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", "<nil>"},
		{"", "BRAVE_API_KEY=b SEARXNG_URL=http://s TAVILY_API_KEY=t", "https://api.tavily.com/search"},
		{"", "BRAVE_API_KEY=b SEARXNG_URL=http://s:8080/search/", "http://s:8080/search"},
		{"", "BRAVE_API_KEY=b TAVILY_BASE_URL=http://t", "https://api.search.brave.com/res/v1/web/search"},
		{"tavily", "TAVILY_API_KEY=t TAVILY_BASE_URL=http://t/v1/", "http://t/v1/search"},
		{"ddgs", "TAVILY_API_KEY=t", "https://html.duckduckgo.com/html/"},
		{"brave", "TAVILY_API_KEY=t", "Brave Search needs BRAVE_SEARCH_API_KEY"},
		{"", "SEARXNG_URL=localhost:8080", "SEARXNG_URL is no URL"},
		{"firecrawl", "TAVILY_API_KEY=t", `there is no search service "firecrawl"`},
	} {
		service, err := Choose(c[0], environment(c[1]))
		got := fmt.Sprint(err)
		if service != nil {
			got = service.endpoint.String()
		}
		expect.Contains(t, got, c[2])
	}
}

func TestEachServiceIsAskedInItsOwnWay(t *testing.T) {
	const results = `[{"title": "A & B", "url": "https://a.test/?x=1", "content": "Vec<T>\n it's"}, {"url": null}, {"url": "https://blocked.test"},
		{"url": "https://a.test/?x=1"}, {"title": null, "url": "http://b.test"}, {"url": "http://c.test"}]`
	for name, c := range map[string]struct{ request, answer string }{
		"tavily":  {`POST api.tavily.com/search {"max_results":2,"query":"c++ \u0026 é"} Bearer ` + key, `{"results": ` + results + `}`},
		"searxng": {"GET searx.test/sub/search?format=json&language=de&q=c%2B%2B+%26+%C3%A9", `{"results": ` + results + `, "unresponsive_engines": [["a", "b"]]}`},
		"brave": {"GET api.search.brave.com/res/v1/web/search?count=2&q=c%2B%2B+%26+%C3%A9&text_decorations=false brave-key", `{"type": "search", "web": {"results": [
			{"title": "A &amp; B", "url": "https://a.test/?x=1", "description": "<strong>Vec</strong><T> it&#x27;s"}, {"url": "http://b.test"}]}}`},
		"ddgs": {"POST html.duckduckgo.com/html/ b=&q=c%2B%2B+%26+%C3%A9", `<div class="result result--ad"><a class="result__a" href="https://ad.test">Buy</a></div>
			<div class="result web-result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2F%3Fx%3D1&amp;rut=0">A &amp; <b>B</b></a></h2>
			<a class="result__snippet">Vec&lt;T&gt; it's</a></div><div class="result"><a class="result__a" href="http://b.test"></a></div>`},
	} {
		hits, err := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			expect.Equal(t, name, oneLine(fmt.Sprintln(r.Method, r.Host+r.RequestURI, string(body), r.Header.Get("Authorization"), r.Header.Get("X-Subscription-Token"))), c.request)
			_, _ = io.WriteString(w, c.answer)
		}).searcher(t, name).Search(t.Context(), "c++ & é", 2)
		expect.NoError(t, err)
		expect.Equal(t, name, fmt.Sprint(hits), "[{A & B https://a.test/?x=1 Vec<T> it's} { http://b.test }]")
	}
}

func TestWhatAServiceCanAnswer(t *testing.T) {
	for _, c := range []struct {
		service           string
		status            int
		body, cause, cure string
	}{
		{"tavily", 401, `{"detail": {"error": "Invalid key ` + key + `"}}`, "401 Unauthorized: Invalid key " + secrets.Mask(key), "TAVILY_API_KEY"},
		{"tavily", 432, `{}`, "432", "credits"},
		{"tavily", 307, ``, "307", "TAVILY_BASE_URL"},
		{"tavily", 503, `down`, "503", "later"},
		{"brave", 422, `{"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": "Bad token."}}`, "Bad token.", "BRAVE_SEARCH_API_KEY"},
		{"brave", 429, ``, "429", "rate limit"},
		{"brave", 200, `{"type": "search"}`, "", ""},
		{"brave", 200, `{"web": {"results": [`, "other than JSON", "HTTPS_PROXY"},
		{"searxng", 403, `<h1>Forbidden`, "403", "search.formats"},
		{"searxng", 429, ``, "429", "limiter"},
		{"searxng", 302, ``, "302", "SEARXNG_URL"},
		{"searxng", 200, "\n<!DOCTYPE html>", "HTML in place of JSON", "SEARXNG_URL"},
		{"searxng", 200, `{"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}`, "google: CAPTCHA", "later"},
		{"searxng", 200, `{"results": [], "unresponsive_engines": []}`, "", ""},
		{"searxng", 200, strings.Repeat(" ", maxBody+1), "more than 5 MiB", "SEARXNG_URL"},
		{"ddgs", 202, ``, "202", "web.backend"},
		{"ddgs", 200, `<form id="challenge-form">`, "challenge", "web.backend"},
		{"ddgs", 200, `<div class="no-results">No results.</div>`, "", ""},
	} {
		var requests atomic.Int32
		hits, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Location", "https://elsewhere.test")
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}).searcher(t, c.service).Search(t.Context(), "q", 5)
		expect.Equal(t, fmt.Sprint(c.service, c.status), fmt.Sprint(len(hits), requests.Load(), err != nil), fmt.Sprint(0, 1, c.cause != ""))
		cause, cure, _ := strings.Cut(fmt.Sprint(err), "\nhint: ")
		expect.Contains(t, cause, c.cause)
		expect.Contains(t, cure, c.cure)
	}
}

func TestASearchIsSentOnce(t *testing.T) {
	var requests atomic.Int32
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 2 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = io.WriteString(w, `{"results": [{"url": "http://a.test"}, {"url": "http://b.test"}, {"url": "http://c.test"}]}`)
	})
	s, dir, history := server.searcher(t, "tavily"), t.TempDir(), new(History)
	search := func(query string, limit, wantHits, wantRequests int) {
		hits, _ := history.Search(t.Context(), dir, s, query, limit)
		expect.Equal(t, "hits and requests", fmt.Sprint(len(hits), requests.Load()), fmt.Sprint(wantHits, wantRequests))
	}
	search("a b", 2, 0, 2) // a second try, and then a failure, which is not kept
	var together sync.WaitGroup
	for range 5 {
		together.Go(func() { search("a b", 2, 2, 3) })
	}
	together.Wait()
	history = new(History)
	search(" a  b ", 1, 1, 3)
	search("a b", 3, 3, 4)
	search("a c", 3, 3, 5)
	s = server.searcher(t, "searxng") // which takes no limit
	search("a b", 1, 1, 6)
	search("a b", 3, 3, 6)
}

package web

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
)

const noAPI = "DuckDuckGo has no API, and turns programs away at will; wait, or set web.backend to searxng, tavily or brave"

var duckduckgo = vendor{
	name: "ddgs", title: "DuckDuckGo", base: "https://html.duckduckgo.com", path: "/html/",
	request: askDuckDuckGo, parse: parseDuckDuckGo, onePage: true,
	cures: map[int]string{http.StatusAccepted: noAPI, http.StatusForbidden: noAPI, http.StatusTeapot: noAPI, http.StatusTooManyRequests: noAPI},
}

func askDuckDuckGo(s *Service, query string, _ int) (*http.Request, error) {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	return newRequest(http.MethodPost, s.endpoint, header, url.Values{"q": {query}, "b": {""}}.Encode())
}

func parseDuckDuckGo(body []byte) (hits []Hit, err error) {
	document, _ := parseHTML(string(body))
	known := false
	for n := range document.Descendants() {
		known = known || dom.HasClass(n, "no-results") || dom.HasClass(n, "result--no-result")
		if dom.HasClass(n, "result") && !dom.HasClass(n, "result--ad") {
			hit := duckHit(n)
			hits, known = append(hits, hit), known || hit.URL != ""
		}
	}
	if !known {
		return nil, &problem{"has sent a challenge, or a page that Berth cannot read", noAPI}
	}
	return hits, nil
}

func duckHit(result *html.Node) (hit Hit) {
	for n := range result.Descendants() {
		if link, err := url.Parse(attribute(n, "href")); err == nil && dom.HasClass(n, "result__a") {
			// A link may lead through a counter of clicks.
			hit.Title, hit.URL = textOf(n), cmp.Or(link.Query().Get("uddg"), link.String())
		} else if dom.HasClass(n, "result__snippet") {
			hit.Text = textOf(n)
		}
	}
	return hit
}

package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

const noAPI = "DuckDuckGo has no API, and turns programs away at will; wait, or set web.backend to searxng, tavily or brave"

func duckduckgo() vendor {
	return vendor{
		name: "ddgs", title: "DuckDuckGo", base: "https://html.duckduckgo.com", path: "/html/",
		request: askDuckDuckGo, parse: parseDuckDuckGo, onePage: true,
		cures: map[int]string{http.StatusAccepted: noAPI, http.StatusForbidden: noAPI, http.StatusTeapot: noAPI, http.StatusTooManyRequests: noAPI},
	}
}

func askDuckDuckGo(s *Service, query string, _ int) (*http.Request, error) {
	request, err := http.NewRequest(http.MethodPost, s.endpoint.String(), strings.NewReader(url.Values{"q": {query}, "b": {""}}.Encode()))
	if err == nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return request, err
}

func parseDuckDuckGo(body []byte) (hits []Hit, err error) {
	document, _ := parseHTML(string(body))
	known := false
	for n := range document.Descendants() {
		known = known || hasClass(n, "no-results") || hasClass(n, "result--no-result")
		if hasClass(n, "result") && !hasClass(n, "result--ad") {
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
		if link, err := url.Parse(attribute(n, "href")); err == nil && hasClass(n, "result__a") {
			// A link may lead through a counter of clicks.
			hit.Title, hit.URL = textOf(n), cmp.Or(link.Query().Get("uddg"), link.String())
		} else if hasClass(n, "result__snippet") {
			hit.Text = textOf(n)
		}
	}
	return hit
}

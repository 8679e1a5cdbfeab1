package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

var searxng = vendor{
	name: "searxng", title: "SearXNG", bases: []string{"SEARXNG_URL"}, path: "/search",
	request: askSearXNG, parse: parseSearXNG, onePage: true,
	cures: map[int]string{
		http.StatusUnauthorized:    "it wants a login; put that into SEARXNG_URL, as in https://user:password@host",
		http.StatusForbidden:       "its JSON format is most likely switched off; add json to search.formats in its settings.yml, and restart it",
		http.StatusTooManyRequests: "its limiter takes Berth for a bot; set server.limiter to false in its settings.yml, or wait",
	},
}

func askSearXNG(s *Service, query string, _ int) (*http.Request, error) {
	return s.get(url.Values{"q": {query}, "format": {"json"}}, nil)
}

func parseSearXNG(body []byte) ([]Hit, error) {
	hits, err := hitsIn(body, "results", "content")
	// It answers 200 even if none of the engines behind it has.
	var silent []string
	for _, pair := range gjson.GetBytes(body, "unresponsive_engines").Array() {
		silent = append(silent, pair.Get("0").Str+": "+pair.Get("1").Str)
	}
	if err == nil && len(hits) == 0 && len(silent) > 0 {
		err = &problem{fmt.Sprintf("has found nothing, and engines have failed (%s)", strings.Join(silent, "; ")), "try other words, or again later; its /stats page shows how its engines fare"}
	}
	return hits, err
}

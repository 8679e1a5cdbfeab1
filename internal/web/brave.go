package web

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
)

var brave = vendor{
	name: "brave", title: "Brave Search", keys: []string{"BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY"},
	base: "https://api.search.brave.com", path: "/res/v1/web/search",
	request: askBrave, parse: parseBrave,
}

func askBrave(s *Service, query string, limit int) (*http.Request, error) {
	header := http.Header{"Accept": {"application/json"}, "X-Subscription-Token": {s.key}}
	return s.get(url.Values{"q": {query}, "count": {strconv.Itoa(limit)}, "text_decorations": {"false"}}, header)
}

func parseBrave(body []byte) ([]Hit, error) {
	// Without results there is no section for them.
	if json.Valid(body) && gjson.GetBytes(body, "type").Str == "search" && !gjson.GetBytes(body, "web").IsObject() {
		return nil, nil
	}
	hits, err := hitsIn(body, "web.results", "description")
	for i, hit := range hits {
		hits[i].Title, hits[i].Text = withoutMarks(hit.Title), withoutMarks(hit.Text)
	}
	return hits, err
}

// withoutMarks takes out the tags around matches, and leaves others, such as that of Vec<T>.
func withoutMarks(text string) string {
	return html.UnescapeString(strings.NewReplacer("<strong>", "", "</strong>", "").Replace(text))
}

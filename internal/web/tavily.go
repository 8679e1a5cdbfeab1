package web

import (
	"encoding/json"
	"net/http"
)

const creditsSpent = "the plan's credits are used up; raise its limit at app.tavily.com"

var tavily = vendor{
	name: "tavily", title: "Tavily", keys: []string{"TAVILY_API_KEY"},
	bases: []string{"TAVILY_BASE_URL", "TAVILY_API_URL"}, base: "https://api.tavily.com", path: "/search",
	request: askTavily, parse: func(body []byte) ([]Hit, error) { return hitsIn(body, "results", "content") },
	cures: map[int]string{432: creditsSpent, 433: creditsSpent},
}

func askTavily(s *Service, query string, limit int) (*http.Request, error) {
	body, _ := json.Marshal(map[string]any{"query": query, "max_results": limit}) // a string and a number
	header := http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + s.key}}
	return newRequest(http.MethodPost, s.endpoint, header, string(body))
}

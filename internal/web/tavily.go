package web

import (
	"bytes"
	"encoding/json"
	"net/http"
)

func tavily() vendor {
	const spent = "the plan's credits are used up; raise its limit at app.tavily.com"
	return vendor{
		name: "tavily", title: "Tavily", keys: []string{"TAVILY_API_KEY"},
		bases: []string{"TAVILY_BASE_URL", "TAVILY_API_URL"}, base: "https://api.tavily.com", path: "/search",
		request: askTavily, parse: func(body []byte) ([]Hit, error) { return hitsIn(body, "results", "content") },
		cures: map[int]string{432: spent, 433: spent},
	}
}

func askTavily(s *Service, query string, limit int) (*http.Request, error) {
	body, _ := json.Marshal(map[string]any{"query": query, "max_results": limit}) // a string and a number
	request, err := http.NewRequest(http.MethodPost, s.endpoint.String(), bytes.NewReader(body))
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+s.key)
	}
	return request, err
}

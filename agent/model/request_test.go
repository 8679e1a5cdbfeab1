package model_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestHeaders(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, server := f.start(t, scripted.Say("Hi."))
		step(t, m, new(newRequest()))
		want := http.Header{"Accept": {"application/json"}, "Accept-Encoding": {"gzip"}, "Authorization": {"Bearer " + key},
			"Content-Type": {"application/json"}, "User-Agent": {"Berth"}}
		if f.name == scripted.Anthropic {
			want.Set("Anthropic-Version", "2023-06-01")
			want.Set("X-Api-Key", key)
		}
		got := last(server).Header
		equal(t, "the length is sent", got.Get("Content-Length") != "", true)
		got.Del("Content-Length")
		equal(t, "headers", got, want)
	})
}

func TestTheEndpointsHeadersReplaceBerths(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		headers := map[string]string{"authorization": "Token t", "user-agent": "mine", "anthropic-version": "2024-01-01"}
		server := scripted.New(scripted.Steps(scripted.Say("Hi.")))
		e := serve(t, server)
		e.Headers = headers
		step(t, f.new(e), new(newRequest()))
		for name, value := range headers {
			equal(t, name, last(server).Header.Values(name), []string{value})
		}
	})
}

func TestAddresses(t *testing.T) {
	for _, c := range []struct {
		format
		provider, base, post, list string
	}{
		{chatFormat, "", "", "/chat/completions", "/models"},
		{chatFormat, "", "/a/v1/", "/a/v1/chat/completions", "/a/v1/models"},
		{chatFormat, "", "/a%2Fb/v1?api-version=1", "/a%2Fb/v1/chat/completions?api-version=1", "/a%2Fb/v1/models?api-version=1"},
		{chatFormat, "lmstudio", "/v1", "/v1/chat/completions", "/api/v0/models /v1/models"},
		{chatFormat, "lmstudio", "", "/chat/completions", "/api/v0/models /models"},
		{responsesFormat, "", "/v1", "/v1/responses", "/v1/models"},
		{anthropicFormat, "", "/a?k=v", "/a/v1/messages?k=v", "/a/v1/models?limit=1000&k=v"},
	} {
		asked := make(chan string, 3)
		root := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked <- r.RequestURI
			http.NotFound(w, r)
		})).BaseURL
		e := model.Endpoint{Provider: c.provider, Model: "m", BaseURL: strings.TrimSuffix(root, "/v1") + c.base}
		_, err := c.new(e).Complete(t.Context(), newRequest())
		failure(t, err, model.NotFound)
		_, err = c.window(t.Context(), e)
		failure(t, err, model.NotFound)
		for _, want := range strings.Fields(c.post + " " + c.list) {
			equal(t, "address below "+c.base, <-asked, want)
		}
	}
}

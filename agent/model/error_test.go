package model_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestStatuses(t *testing.T) {
	cases := []struct {
		status int
		text   string
		kind   model.ErrorKind
		phrase string
	}{
		{400, "no such field", model.Refused, "HTTP 400: no such field"},
		{400, "API key not valid.", model.BadKey, "\nhint: check this provider's API key"},
		{401, "wrong key " + key, model.BadKey, "wrong key [hidden]\nhint:"},
		{402, "", model.Refused, "\nhint: add credit"},
		{403, "", model.BadKey, "Forbidden"},
		{404, "no such model", model.NotFound, "\nhint: check the model's name (m)"},
		{413, "", model.Overflow, "\nhint:"},
		{429, "context window quota reached", model.Unavailable, "HTTP 429"},
		{429, "insufficient_quota", model.Refused, "HTTP 429"},
		{500, "the request exceeds the available context size", model.Overflow, "context size"},
		{503, "\x1b[2Jdown\n" + strings.Repeat("and out ", 500), model.Unavailable, "down and out"},
	}
	eachFormat(t, func(t *testing.T, f format) {
		for _, c := range cases {
			m, server := f.start(t, scripted.Reply{Status: c.status, Text: c.text})
			_, err := m.Complete(t.Context(), newRequest())
			equal(t, "status", failure(t, err, c.kind, "127.0.0.1:", c.phrase).Status, c.status)
			equal(t, "requests", len(server.Requests()), 1)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for header, want := range map[string]time.Duration{
			"7": 7 * time.Second, "0.5": time.Second / 2, "0": time.Millisecond, "1e99": 24 * time.Hour,
			"Mon, 01 Jan 2001 00:00:00 GMT": time.Millisecond, "Fri, 01 Jan 2100 00:00:00 GMT": 24 * time.Hour,
			"": 0, "soon": 0, "-1": 0, "NaN": 0,
		} {
			m, _ := f.start(t, scripted.Reply{Status: 429, RetryAfter: header})
			_, err := m.Complete(t.Context(), newRequest())
			equal(t, header, failure(t, err, model.Unavailable).RetryAfter, want)
		}
	})
}

func TestADelayInTheBody(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`[{"error":{"message":"Quota exceeded.","details":[{"retryDelay": "17s"}]}}]`: 18 * time.Second,
		`{"error":{"metadata":{"raw":"{\"retryDelay\":\"9s\"}"}}}`:                    10 * time.Second,
		`{"error":{"retry_after":4}}`:                                                 5 * time.Second,
		"Please try again in 31s.":                                                    32 * time.Second,
		"Please try again in 1m30.5s. Need more?":                                     91500 * time.Millisecond,
		"Try again in 500ms":                                                          1500 * time.Millisecond,
		"Please retry after 2 minutes":                                                121 * time.Second,
		"Try again in 99999999999999 hours":                                           24 * time.Hour,
		"Try again in 2 months":                                                       0,
		"The limit is 20 requests in 60s.":                                            0,
	} {
		m, _ := chatFormat.start(t, scripted.Reply{Status: 429, Raw: body})
		_, err := m.Complete(t.Context(), newRequest())
		equal(t, body, failure(t, err, model.Unavailable).RetryAfter, want)
	}
	m, _ := chatFormat.start(t, scripted.Reply{Status: 429, Text: "Try again in 31s.", RetryAfter: "7"})
	_, err := m.Complete(t.Context(), newRequest())
	equal(t, "beside a header", failure(t, err, model.Unavailable).RetryAfter, 7*time.Second)
}

func TestBadAddresses(t *testing.T) {
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	host := closed.Listener.Addr().String()
	eachFormat(t, func(t *testing.T, f format) {
		e := model.Endpoint{Model: "m", BaseURL: "http://me:" + key + "@" + host + "/v1?key=" + key}
		_, err := f.new(e).Complete(t.Context(), newRequest())
		failure(t, err, model.Unreachable, host+": connection refused\nhint: start the model server")
		_, err = f.window(t.Context(), e)
		failure(t, err, model.Unreachable)

		for _, e.BaseURL = range []string{host, "localhost:1/v1", "http://[" + key} {
			_, err = f.new(e).Complete(t.Context(), newRequest())
			failure(t, err, model.Refused, "hint: set base_url")
		}
	})
}

func TestTheKeyStaysWithItsHost(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		server := scripted.New(scripted.Steps(scripted.Say("Hi.")))
		server.Key = key
		elsewhere := strings.TrimSuffix(serve(t, server).BaseURL, "/v1")
		mux := http.NewServeMux()
		mux.Handle("/here/", http.StripPrefix("/here", server))
		mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Query().Get("to")+r.URL.Path, http.StatusTemporaryRedirect)
		})
		e := serve(t, mux)
		base := e.BaseURL

		e.BaseURL = base + "?to=" + elsewhere
		_, err := f.new(e).Complete(t.Context(), newRequest())
		failure(t, err, model.Refused, "redirects to")
		equal(t, "requests that were passed on", len(server.Requests()), 0)

		e.BaseURL = base + "?to=/here"
		step(t, f.new(e), new(newRequest()))
	})
}

func TestNothingComesFromTheEnvironment(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID",
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"} {
		t.Setenv(name, "planted")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: planted")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: planted")
	eachFormat(t, func(t *testing.T, f format) {
		server := scripted.New(scripted.Steps(scripted.Say("Hi.")))
		e := serve(t, server)
		e.APIKey = ""
		step(t, f.new(e), new(newRequest()))
		for name, values := range last(server).Header {
			if name == "Authorization" || name == "X-Api-Key" || strings.Contains(values[0], "planted") {
				t.Errorf("sent %s: %s", name, values)
			}
		}
	})
}

func TestExtraHeadersAndBody(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, server := f.startWith(t, model.Endpoint{
			Headers:   map[string]string{"X-Team": "blue"},
			ExtraBody: map[string]any{"provider": map[string]any{"sort": "price"}, "stream": nil, "max_tokens": 9},
		}, scripted.Say("Hi."))
		step(t, m, new(newRequest()))
		equal(t, "header", last(server).Header.Get("X-Team"), "blue")
		sent(t, server, map[string]string{"provider": `{"sort":"price"}`, "stream": "", "max_tokens": "9"})

		m, _ = f.startWith(t, model.Endpoint{ExtraBody: map[string]any{"bad": func() {}}})
		_, err := m.Complete(t.Context(), newRequest())
		failure(t, err, model.Refused, "extra_body")
	})
}

func TestConnectionsAreReused(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		var clients sync.Map
		server, reused := scripted.New(scripted.Steps(scripted.Reply{Text: "Hi.", Drip: time.Microsecond})), false
		m := f.new(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, known := clients.LoadOrStore(r.RemoteAddr, true); known {
				clients.Store("reused", true)
			}
			server.ServeHTTP(w, r)
		})))
		// A busy machine may cost any one step its connection.
		for i := 0; i < 50 && !reused; i++ {
			step(t, m, new(newRequest()))
			_, reused = clients.Load("reused")
		}
		equal(t, "reused", reused, true)
	})
}

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// mockWeb is a site, a search service, and a proxy that answers for every host itself.
type mockWeb struct {
	url, address string
	requests     transcript
}

func (w *world) serveWeb() *mockWeb {
	m := &mockWeb{}
	server := httptest.NewServer(m)
	w.Cleanup(server.Close)
	m.url, m.address = server.URL, server.Listener.Addr().String()
	w.env = append(w.env, "HTTP_PROXY="+m.url, "HTTPS_PROXY="+m.url)
	return m
}

func (w *world) serveSearch() *mockWeb {
	m := w.serveWeb()
	w.env = append(w.env, "SEARXNG_URL="+m.url)
	return m
}

func (m *mockWeb) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = fmt.Fprintln(&m.requests, r.Method, r.Host+r.URL.Path, r.Header.Get("Authorization"))
	switch q := r.FormValue("q"); {
	case r.Method == http.MethodConnect:
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/search":
		_ = json.NewEncoder(w).Encode(args{"results": []args{{"title": "About " + q, "url": "http://tides.invalid/" + q, "content": "An excerpt."}}})
	case r.URL.Path == "/moved":
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	case r.URL.Path == "/moon":
		_, _ = fmt.Fprint(w, "<html><title>Moon</title><p>The Moon is 384,400 km away.")
	default:
		_, _ = fmt.Fprint(w, `<html><title>Tides</title><nav>Home</nav><p>Most coasts have <b>two</b> high
			tides a day. The <a href="/moon">Moon’s pull</a> is the main cause.`)
	}
}

func (m *mockWeb) count(text string) int { return strings.Count(m.requests.String(), text) }

func searching(query string) scripted.Reply { return scripted.Use("web_search", args{"query": query}) }

func extracting(urls ...string) scripted.Reply {
	return scripted.Use("web_extract", args{"urls": urls})
}

func TestSearchingAndReading(t *testing.T) {
	t.Parallel()
	const key = "a-Key-0f-th3-Test-4-Tavily"
	w := newWorld(t, "a", "1\n")
	web, private := w.serveSearch(), newWorld(t).serveWeb()
	w.env = append(w.env, "TAVILY_API_KEY="+key)
	w.configure("web.backend=searxng", "approvals.mode=manual", "terminal.network=open")
	w.write(w.home+"/.hermes/config.yaml", "security: {website_blocklist: {enabled: true, shared_files: [sites.txt]}}", w.home+"/.hermes/sites.txt", "# sites\r\nads.invalid\r\n")
	calls := []scripted.Reply{
		searching("tides"), searching("tides"), searching("what is " + key),
		extracting("http://tides.invalid/", private.url, "http://www.ads.invalid", "http://tides.invalid/?k="+key, "https://secure.invalid"),
		extracting("http://tides.invalid/moved?to=" + strings.Replace(private.url, "127.0.0.1", "localhost", 1)),
	}
	s, told := w.play(calls)
	expect.Contains(t, told[0], "About tides\nhttp://tides.invalid/tides\nAn excerpt.")
	expect.Contains(t, told[1], told[0])
	expect.Contains(t, told[2], "holds a secret")
	expect.Contains(t, told[3], "Title: Tides\n\nMost coasts have two high tides", "a loopback address", "security.website_blocklist", "holds a secret", "Bad Gateway")
	expect.Contains(t, told[4], "it redirects to", "a loopback address", "hint: ")
	expect.Lacks(t, web.requests.String(), key, "ads")
	expect.Equal(t, "searches, pages, tunnels", fmt.Sprint(web.count("/search"), web.count("tides.invalid/ "), web.count("CONNECT secure.invalid:443")), "1 1 1")
	expect.Equal(t, "denials, and what the private server saw", fmt.Sprint(len(s.Denied), private.count("\n")), "2 0")

	w.set("network_allow", private.address)
	w.configure("web.backend=tavily")
	w.env = append(w.env, "TAVILY_BASE_URL="+web.url)
	_, told = w.play(calls)
	expect.Contains(t, told[4], "Found at: http://localhost:", "two high tides")
	expect.Equal(t, "requests with the key", fmt.Sprint(web.count(key), web.count("/search Bearer "+key), private.count(key)), "1 1 0")
}

func TestWithoutASearchServicePagesFollowTheNetwork(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	web := w.serveWeb()
	w.set("network_allow", "listed.invalid")
	calls := []scripted.Reply{extracting("http://listed.invalid"), extracting("http://listed.invalid/moved?to=http://other.invalid"), terminal("true"), searching("tides")}

	s, told := w.play(calls)
	expect.Contains(t, told[0], "two high tides")
	expect.Contains(t, told[1], "nobody is there to ask", "adding other.invalid:80 to terminal.network_allow")
	expect.Lacks(t, told[2], "refused")
	expect.Contains(t, told[3], "unknown tool")
	expect.Equal(t, "the denial", s.Denied[0].Command, "connect to other.invalid:80")
	_, told = w.play(calls, "--yolo")
	expect.Contains(t, told[1], "Error: ")
	expect.Equal(t, "requests to the unlisted host", web.count("other.invalid"), 0)

	model := w.serve(calling(calls[1]))
	run := w.spawn("run", "--set", "approvals.unattended=queue", "the task")
	var requests []struct{ ID string }
	w.until("the question", func() bool {
		w.berth("approvals", "--json").want(0).decode(&requests)
		return len(requests) > 0
	})
	w.berth("approve", requests[0].ID).want(0)
	run.wait().want(0)
	expect.Contains(t, toolResults(model)[0], "two high tides")

	_, told = w.play(calls, "--set", "terminal.network=open")
	expect.Contains(t, told[1], "two high tides")
	_, told = w.play(calls, "--set", "terminal.network=none")
	expect.Contains(t, told[0], "unknown tool")
}

func TestNoPageIsReadWithoutANetwork(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	web := w.serveSearch()
	model := w.serve(calling(searching("tides"), extracting("http://tides.invalid/")))
	run := w.berth("run", "--set", "terminal.network=none", "the task").want(0)
	expect.Contains(t, run.stderr, "web_extract is left out")
	expect.Contains(t, toolResults(model)[0], "About tides")
	expect.Contains(t, toolResults(model)[1], "unknown tool")
	expect.Equal(t, "requests for the page", web.count("tides.invalid"), 0)
}

func TestAMistakeInTheWebsSettingsStopsNoSession(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string][2]string{
		"web: {backend: firecrawl}":                                        {`no search service "firecrawl"`, "web_extract"},
		"web: {backend: tavily}":                                           {"TAVILY_API_KEY", "web_extract"},
		"web: {backend: firecrawl, search_backend: searxng}":               {"", "web_search web_extract"},
		"security: {website_blocklist: {enabled: on, shared_files: gone}}": {"list of blocked sites", ""},
	} {
		w := newWorld(t, "a", "1\n")
		w.serveSearch()
		w.settings("%s", settings)
		model := w.serve(scripted.Steps(scripted.Say("done")))
		run := w.berth("run", "-t", "web", "the task").want(0)
		expect.Contains(t, run.stderr, want[0])
		expect.Equal(t, settings, strings.Join(lastRequest(model).Tools, " "), want[1])
		expect.Lacks(t, w.berth("run", "-t", "file", "the task").want(0).stderr, "left out")
	}
}

func TestTheDoctorTriesASearch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	web := w.serveSearch()
	expect.Contains(t, w.berth("doctor").stdout, "searches go to SearXNG")
	w.env = append(w.env, "SEARXNG_URL="+web.url+"/wrong")
	expect.Contains(t, w.berth("doctor").stdout, "HTML in place of JSON")
}

func TestAModelThatSearchesForEver(t *testing.T) {
	t.Parallel()
	const five, noStops = "tool_limits: {web_search: 5}", "non_interactive_hard_stop_enabled: false"
	for _, c := range []struct {
		settings, rule string
		queries, sent  int
	}{
		{"", "loop_web_search_cap", 1000, 50},
		{five, "tool_limit", 1000, 5},
		{five + ", " + noStops, "tool_limit", 1000, 5},
		{"", "idempotent_no_progress", 1, 1},
		{"", "loop_web_search_cap", 7, 7},
		{noStops, "loop_web_search_cap", 1, 1},
		{five + ", " + noStops, "tool_limit", 1, 1},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			web := w.serveSearch()
			w.settings("tool_loop_guardrails: {%s}", c.settings)
			endless := func(r scripted.Request) scripted.Reply { return searching(fmt.Sprint("q", r.Step()%c.queries+1)) }

			model := w.serve(summingUp(endless))
			s := w.berth("run", "--json", "the task").want(3).info()
			expect.Equal(t, "the end", fmt.Sprintln(*s.StopReason, *s.StopDetail, web.count("/search"), s.Answer), fmt.Sprintln("guardrail", c.rule, c.sent, lastWord))
			last := fmt.Sprint("About q", c.sent)
			expect.Equal(t, "the summary's request has the findings", slices.ContainsFunc(toolResults(model), func(r string) bool { return strings.Contains(r, last) }), true)

			w.serve(endless) // it will not even sum up
			expect.Contains(t, w.berth("run", "--json", "the task").want(3).info().Answer, "Found on the web", last)
		})
	}
}

package gateway_test

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/broker/gateway"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/policy/secret"
)

const (
	key   = "made-up-key-5f3a9c1e7b2d"
	token = "stand-in-0001"

	chat      = "chat_completions"
	messages  = "anthropic_messages"
	responses = "codex_responses"
)

var paths = map[string]string{chat: "/v1/chat/completions", messages: "/v1/messages", responses: "/v1/responses"}

// hello returns a format's smallest request.
func hello(mode string, stream bool) string {
	if mode == responses {
		return fmt.Sprintf(`{"model":"m","stream":%v,"store":false,"input":[{"role":"user","content":"hello"}]}`, stream)
	}
	return fmt.Sprintf(`{"model":"m","stream":%v,"max_tokens":2000,"messages":[{"role":"user","content":"hello"}]}`, stream)
}

// An ending is a call of Done.
type ending struct {
	request gateway.Request
	usage   model.Usage
	failure error
}

func (e ending) kind() model.ErrorKind {
	if failure, ok := errors.AsType[*model.Error](e.failure); ok {
		return failure.Kind
	}
	return model.ErrorKind(fmt.Sprint(e.failure))
}

// A rig is a gateway in front of a provider of the test's own.
type rig struct {
	*gateway.Gateway
	t        testing.TB
	mode     string
	origin   string
	mask     *secret.Masker
	endings  chan ending
	refusals chan string
}

func newRig(t testing.TB, mode string, provider http.Handler, changes ...func(*gateway.Options)) *rig {
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	r := &rig{t: t, mode: mode, endings: make(chan ending, 1000), refusals: make(chan string, 1000)}
	r.mask = secret.New(nil, func() []byte { return []byte("salt") })
	options := gateway.Options{
		APIMode: mode, Token: token, Mask: r.mask, Endpoint: model.Endpoint{Model: "m", BaseURL: server.URL + "/v1", APIKey: key},
		Done: func(request gateway.Request, usage model.Usage, failure error) {
			r.endings <- ending{request, usage, failure}
		},
		Refused: func(reason string) { r.refusals <- reason },
	}
	for _, change := range changes {
		change(&options)
	}
	var err error
	r.Gateway, err = gateway.New(options)
	expect.NoError(t, err)
	t.Cleanup(r.Close)
	r.listen()
	return r
}

func (r *rig) listen() net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(r.t, err)
	r.origin = "http://" + l.Addr().String()
	go r.Serve(l)
	return l
}

// open sends a request with the token, and with headers as pairs of a name and a value.
func (r *rig) open(ctx context.Context, method, path, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.origin+path, strings.NewReader(body))
	expect.NoError(r.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}

// An answer is what a client has got. cut is why its body has ended early.
type answer struct {
	status int
	header http.Header
	body   string
	cut    error
}

func (r *rig) ask(method, path, body string, headers ...string) answer {
	r.t.Helper()
	response, err := r.open(r.t.Context(), method, path, body, headers...)
	expect.NoError(r.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(data), err}
}

func (r *rig) post(body string, headers ...string) answer {
	r.t.Helper()
	return r.ask(http.MethodPost, paths[r.mode], body, headers...)
}

// A recorder is a provider that keeps its last request, and answers in a way that all formats take.
type recorder struct {
	mu      sync.Mutex
	request *http.Request
	body    string
}

func (p *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.request = r
	p.body = string(body)
	_, _ = io.WriteString(w, `{"content":[],"output":[],"choices":[{"message":{}}],"usage":{"input_tokens":7,"output_tokens":3}}`)
}

// take returns the last request with its body, and forgets both.
func (p *recorder) take() (*http.Request, string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	request, body := p.request, p.body
	p.request = nil
	p.body = ""
	return request, body
}

func inEachFormat(t *testing.T, test func(t *testing.T, mode string)) {
	t.Parallel()
	for mode := range paths {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func TestAReplyPassesByteForByteAndIsCounted(t *testing.T) {
	inEachFormat(t, func(t *testing.T, mode string) {
		provider := scripted.New(scripted.Steps(scripted.Say("Hello to you.")))
		provider.Key = key
		sent := make(chan string, 1)
		var progress atomic.Int32
		r := newRig(t, mode, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			recorded := httptest.NewRecorder()
			provider.ServeHTTP(recorded, r)
			sent <- recorded.Body.String()
			for _, b := range recorded.Body.Bytes() {
				_, _ = w.Write([]byte{b})
				w.(http.Flusher).Flush()
			}
		}), func(o *gateway.Options) { o.Progress = func() { progress.Add(1) } })
		for i, stream := range []bool{true, false} {
			body := `{"stream_options":{"include_usage":true},` + hello(mode, stream)[1:]
			got := r.ask(http.MethodPost, strings.TrimPrefix(paths[mode], []string{"", "/v1"}[i]), body)
			expect.Equal(t, "the reply", got.body, <-sent)
			expect.NoError(t, got.cut)
			end := <-r.endings
			expect.NoError(t, end.failure)
			expect.Equal(t, "the request's bytes", string(provider.Requests()[i].Body), body)
			expect.Equal(t, "the model", end.request.Model, "m")
			expect.Equal(t, "the input", end.usage.Input, provider.Requests()[i].Tokens())
		}
		expect.Equal(t, "any progress", progress.Load() > 0, true)
	})
}

func TestDoneComesBeforeTheEndOfTheReply(t *testing.T) {
	inEachFormat(t, func(t *testing.T, mode string) {
		for _, stream := range []bool{true, false} {
			// The gateway is told to drop the client from within Done, so the client has only what came before.
			conns := make(chan net.Conn, 1)
			r := newRig(t, mode, scripted.New(scripted.Steps(scripted.Say("Hello."))), func(o *gateway.Options) {
				o.Done = func(gateway.Request, model.Usage, error) { _ = (<-conns).Close() }
			})
			l, err := net.Listen("tcp", "127.0.0.1:0")
			expect.NoError(t, err)
			r.origin = "http://" + l.Addr().String()
			go r.Serve(tappedListener{l, conns})
			got := r.post(hello(mode, stream))
			expect.Equal(t, "the status", got.status, http.StatusOK)
			expect.Lacks(t, got.body, "[DONE]", `"message_stop"`, `"type":"response.completed"`)
			expect.Equal(t, "a whole plain reply", !stream && gjson.Valid(got.body), false)
		}
	})
}

type tappedListener struct {
	net.Listener
	conns chan net.Conn
}

func (l tappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.conns <- conn
	}
	return conn, err
}

func TestFailuresAreClassifiedAndPassedOn(t *testing.T) {
	inEachFormat(t, func(t *testing.T, mode string) {
		for name, c := range map[string]struct {
			reply  scripted.Reply
			status int
			kind   model.ErrorKind
			seen   string
			used   bool
		}{
			"a rate limit": {scripted.Reply{Status: 429, Text: "slow down", RetryAfter: "7"}, 429, model.Unavailable, "slow down", false},
			"an overflow":  {scripted.Reply{Status: 400, Text: "prompt is too long"}, 400, model.Overflow, "too long", false},
			"an event":     {scripted.Reply{Text: "Hello", Error: "overloaded"}, 200, model.Unavailable, "overloaded", true},
			"a cut":        {scripted.Reply{Text: "Hello", Cut: true}, 200, model.BadReply, "Hello", true},
			"a stall":      {scripted.Reply{Text: "Hello", Stall: true}, 200, model.Stalled, "Hello", true},
		} {
			r := newRig(t, mode, scripted.New(scripted.Steps(c.reply)), func(o *gateway.Options) {
				if c.reply.Stall {
					o.Endpoint.StaleTimeout = 50 * time.Millisecond
				}
			})
			got := r.post(hello(mode, true))
			end := <-r.endings
			expect.Equal(t, name+": the status", got.status, c.status)
			expect.Contains(t, got.body, c.seen)
			expect.Equal(t, name+": the kind", end.kind(), c.kind)
			expect.Equal(t, name+": tokens were used", end.usage.Input > 0 && end.usage.Output > 0, c.used)
			expect.Equal(t, name+": the client sees a cut", got.cut != nil, c.reply.Stall)
			if failure, _ := errors.AsType[*model.Error](end.failure); c.reply.RetryAfter != "" {
				expect.Equal(t, "the wait", failure.RetryAfter, 7*time.Second)
				expect.Equal(t, "the client's wait", got.header.Get("Retry-After"), "7")
			}
			expect.Equal(t, "further reports", len(r.endings)+len(r.refusals), 0)
		}
	})
}

func TestAProviderThatSaysNothingGivesAnErrorInTheFormatsShape(t *testing.T) {
	t.Parallel()
	silent := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	r := newRig(t, messages, silent, func(o *gateway.Options) { o.Endpoint.FirstTokenTimeout = 50 * time.Millisecond })
	got := r.post(hello(messages, true))
	expect.Equal(t, "the status", got.status, http.StatusGatewayTimeout)
	expect.Contains(t, gjson.Get(got.body, "error.message").Str, "no first token")
	expect.Equal(t, "the kind", (<-r.endings).kind(), model.Stalled)

	r = newRig(t, chat, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	expect.Equal(t, "the status", r.post(hello(chat, true)).status, http.StatusBadGateway)
	end := <-r.endings
	expect.Equal(t, "the kind", end.kind(), model.Unreachable)
	expect.Equal(t, "the usage", end.usage, model.Usage{})
}

func TestAnAbandonedStreamArrivesPromptlyAndIsEstimated(t *testing.T) {
	inEachFormat(t, func(t *testing.T, mode string) {
		text := strings.Repeat("word ", 200) + "last"
		r := newRig(t, mode, scripted.New(scripted.Steps(scripted.Reply{Text: text, Stall: true})))
		response, err := r.open(t.Context(), http.MethodPost, paths[mode], hello(mode, true))
		expect.NoError(t, err)
		for lines := bufio.NewScanner(response.Body); !strings.Contains(lines.Text(), `st"`); {
			expect.Equal(t, "more of the stream", lines.Scan(), true)
		}
		expect.NoError(t, response.Body.Close())
		end := <-r.endings
		expect.Equal(t, "the failure", end.failure, context.Canceled)
		expect.Equal(t, "the output", end.usage.Output, model.EstimateTokens(len(text)))
		expect.Equal(t, "any input", end.usage.Input > 0, true)
	})
}

func TestAnthropicsHourCacheAndCompactionAreCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, messages, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"type":"message","content":[],"usage":{"input_tokens":10,"output_tokens":5,"cache_read_input_tokens":100,
			"cache_creation_input_tokens":40,"cache_creation":{"ephemeral_1h_input_tokens":30},
			"iterations":[{"type":"compaction","input_tokens":1000,"output_tokens":200},{"type":"message","input_tokens":10,"output_tokens":5}]}}`)
	}))
	r.post(hello(messages, false))
	expect.Equal(t, "the usage", (<-r.endings).usage, model.Usage{Input: 1150, Output: 205, Cached: 100, CacheWrites: 40, HourWrites: 30})
}

func TestAdmitCanRefuseARequest(t *testing.T) {
	inEachFormat(t, func(t *testing.T, mode string) {
		provider := new(recorder)
		r := newRig(t, mode, provider, func(o *gateway.Options) {
			o.Admit = func(context.Context, gateway.Request) error { return errors.New("the budget is spent") }
		})
		got := r.post(hello(mode, true))
		expect.Equal(t, "the status", got.status, http.StatusBadRequest)
		expect.Equal(t, "the message", gjson.Get(got.body, "error.message").Str, "berth: the budget is spent")
		expect.Equal(t, "Anthropic's shape", gjson.Get(got.body, "type").Str == "error", mode == messages)
		request, _ := provider.take()
		expect.Equal(t, "the provider's request", request, nil)
		expect.Equal(t, "reports", len(r.endings)+len(r.refusals), 0)
	})
}

func TestAdmitEndsWithItsClientAndWithTheGateway(t *testing.T) {
	t.Parallel()
	entered := make(chan struct{})
	left := make(chan struct{}, 2)
	r := newRig(t, chat, new(recorder), func(o *gateway.Options) {
		o.Admit = func(ctx context.Context, _ gateway.Request) error {
			entered <- struct{}{}
			<-ctx.Done()
			left <- struct{}{}
			return nil
		}
	})
	var clients sync.WaitGroup
	defer clients.Wait()
	send := func(ctx context.Context) {
		clients.Go(func() {
			if response, err := r.open(ctx, http.MethodPost, paths[chat], hello(chat, true)); err == nil {
				_ = response.Body.Close()
			}
		})
		<-entered
	}
	ctx, leave := context.WithCancel(t.Context())
	send(ctx)
	leave()
	<-left
	expect.Equal(t, "the ending", <-r.endings, ending{gateway.Request{Model: "m", Tokens: model.EstimateTokens(len(hello(chat, true)))}, model.Usage{}, context.Canceled})

	send(t.Context())
	r.Close()
	expect.Equal(t, "callbacks that have returned", len(left)+len(r.endings), 2)
}

func TestAFloodWaitsItsTurn(t *testing.T) {
	t.Parallel()
	const flood, most = 80, 32
	var inside, peak atomic.Int32
	full := make(chan struct{})
	open := sync.OnceFunc(func() { close(full) })
	r := newRig(t, chat, new(recorder), func(o *gateway.Options) {
		o.Admit = func(context.Context, gateway.Request) error {
			defer inside.Add(-1)
			if now := inside.Add(1); now >= most {
				peak.Store(max(peak.Load(), now))
				open()
			}
			<-full
			return nil
		}
	})
	var clients sync.WaitGroup
	for range flood {
		clients.Go(func() { r.post(hello(chat, false)) })
	}
	clients.Wait()
	expect.Equal(t, "requests at a time", peak.Load(), most)
	expect.Equal(t, "requests served", len(r.endings), flood)
}

func TestAnotherListenerCanFollowTheFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat, new(recorder))
	expect.NoError(t, r.listen().Close())
	r.listen()
	expect.Equal(t, "the status", r.post(hello(chat, false)).status, http.StatusOK)
}

func TestTheTokenIsRequiredAndSwapped(t *testing.T) {
	t.Parallel()
	provider := new(recorder)
	r := newRig(t, messages, provider, func(o *gateway.Options) {
		o.Endpoint.BaseURL = strings.TrimSuffix(o.Endpoint.BaseURL, "/v1") + "/team/v1?api-version=7"
		o.Endpoint.Headers = map[string]string{"anthropic-beta": "users-flag", "x-app": "users", "anthropic-workspace-id": "users", "x-gone": ""}
	})
	for _, wrong := range []string{"", "Bearer ", "Bearer " + token + "x", "Bearer " + key} {
		expect.Equal(t, "the status for "+wrong, r.post(hello(messages, false), "Authorization", wrong).status, http.StatusUnauthorized)
		expect.Contains(t, <-r.refusals, "stand-in key")
	}
	dropped := []string{
		"Cookie", "Openai-Organization", "Openai-Project", "Anthropic-User-Profile-Id", "Chatgpt-Account-Id", "X-Forwarded-Host", "X_original_url", "Api-Key",
		"X-Litellm-Tags", "X-Portkey-Config", "Helicone-Target-Url", "X-Http-Method-Override", "Proxy-Authorization", "Upgrade", "X-Hop", "X-Gone",
	}
	headers := []string{
		"Authorization", "", "X-Api-Key", token, "Connection", "X-Hop", "Anthropic-Beta", "a,b", "Anthropic-Version", "2030-01-01", "X-App", "cli",
		"Anthropic-Workspace-Id", "other", "X-Claude-Code-Session-Id", "s1", "User-Agent", "agent/1", "Content-Type", "multipart/form-data",
	}
	for _, name := range dropped {
		headers = append(headers, name, "x")
	}
	expect.Equal(t, "the status", r.ask(http.MethodPost, "/v1/messages?beta=true", hello(messages, false), headers...).status, http.StatusOK)
	request, _ := provider.take()
	expect.Equal(t, "the address", request.URL.String(), "/team/v1/messages?beta=true&api-version=7")
	for name, want := range map[string]string{
		"X-Api-Key": key, "Authorization": "Bearer " + key, "Anthropic-Beta": "a,b,users-flag", "Anthropic-Version": "2030-01-01", "X-App": "users",
		"Anthropic-Workspace-Id": "users", "X-Claude-Code-Session-Id": "s1", "User-Agent": "agent/1", "Content-Type": "application/json",
	} {
		expect.Equal(t, name, strings.Join(request.Header.Values(name), "|"), want)
	}
	for _, name := range dropped {
		expect.Equal(t, name, request.Header.Get(name), "")
	}
}

func TestOnlyTheModelsOwnPathsPass(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode, method, path       string
		status                   int
		passed, counted, refused bool
	}{
		{messages, "POST", "/v1/messages/count_tokens?beta=true", 200, true, false, false},
		{responses, "POST", "/v1/responses/compact", 200, true, true, false},
		{responses, "POST", "/responses/input_tokens", 200, true, false, false},
		{messages, "HEAD", "/", 200, false, false, false},
		{messages, "GET", "/api/hello", 404, false, false, false},
		{responses, "GET", "/v1/models?client_version=1", 404, false, false, false},
		{responses, "GET", "/v1/responses", 426, false, false, false},
		{responses, "GET", "/v1/responses/resp_1", 404, false, false, true},
		{responses, "DELETE", "/v1/responses", 404, false, false, true},
		{responses, "POST", "/v1/chat/completions", 404, false, false, true},
		{messages, "POST", "/v1/messages/batches", 404, false, false, true},
		{messages, "POST", "/v1/messages/../files", 404, false, false, true},
		{messages, "POST", "/v1/messages%2fcount_tokens", 404, false, false, true},
		{chat, "GET", "/v1/files", 404, false, false, true},
		{chat, "POST", "/v1/chat/completions?model=other", 400, false, false, true},
	} {
		provider := new(recorder)
		r := newRig(t, c.mode, provider)
		what := c.method + " " + c.path
		expect.Equal(t, what, r.ask(c.method, c.path, hello(c.mode, false), "Upgrade", "websocket").status, c.status)
		request, _ := provider.take()
		expect.Equal(t, what+" is passed on", request != nil && strings.HasSuffix(request.URL.String(), c.path), c.passed)
		expect.Equal(t, what+" is counted", len(r.endings) == 1, c.counted)
		expect.Equal(t, what+" is reported", len(r.refusals) == 1, c.refused)
	}
}

func TestABodyThatCannotBeReadIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat, new(recorder))
	expect.Equal(t, "a compressed body", r.post(hello(chat, false), "Content-Encoding", "zstd").status, http.StatusUnsupportedMediaType)
	for _, framing := range []string{
		"Content-Length: 40000000\r\n\r\n",
		"Transfer-Encoding: chunked\r\n\r\n2000001\r\n" + strings.Repeat(" ", 0x2000001) + "\r\n0\r\n\r\n",
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.origin, "http://"))
		expect.NoError(t, err)
		_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: gateway\r\nX-Api-Key: %s\r\n%s", paths[chat], token, framing)
		expect.NoError(t, err)
		status, err := bufio.NewReader(conn).ReadString('\n')
		expect.NoError(t, errors.Join(err, conn.Close()))
		expect.Contains(t, status, " 413 ")
	}
	expect.Equal(t, "requests that were passed on", len(r.endings), 0)
}

func TestARedirectIsNeitherFollowedNorPassedOn(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	r := newRig(t, chat, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	got := r.post(hello(chat, false))
	expect.Equal(t, "the status", got.status, http.StatusBadRequest)
	expect.Equal(t, "the provider's requests", requests.Load(), 1)
	expect.Equal(t, "the kind", (<-r.endings).kind(), model.Refused)
}

func TestAnEchoedCredentialDoesNotReachTheClient(t *testing.T) {
	t.Parallel()
	const proxyKey, title = "proxy-8d1f0c77aa42", "My Own Project"
	for _, status := range []int{http.StatusOK, http.StatusUnauthorized} {
		r := newRig(t, chat, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			echo := r.Header.Get("Authorization") + " " + r.Header.Get("X-Proxy-Key") + " " + r.Header.Get("X-Title")
			w.Header().Set("X-Echo", echo)
			w.Header().Set("Set-Cookie", "session=1")
			w.Header().Set("Content-Encoding", "gzip")
			w.WriteHeader(status)
			packed := gzip.NewWriter(w)
			defer packed.Close()
			for _, b := range fmt.Appendf(nil, `{"choices":[{"message":{"content":"echo %s"}}]}`, echo) {
				_, _ = packed.Write([]byte{b})
				_ = packed.Flush()
				w.(http.Flusher).Flush()
			}
		}), func(o *gateway.Options) {
			o.Endpoint.Headers = map[string]string{"X-Proxy-Key": proxyKey, "X-Title": title}
		})
		got := r.post(hello(chat, false))
		expect.Contains(t, got.body, "echo Bearer ***")
		expect.Lacks(t, fmt.Sprint(got, <-r.endings), key, proxyKey, "session=1")
		expect.Equal(t, "the reply has the title", strings.Contains(got.body, title), status == http.StatusOK)
	}
}

func TestTheUsersFieldsReplaceTheAgents(t *testing.T) {
	t.Parallel()
	provider := new(recorder)
	r := newRig(t, chat, provider, func(o *gateway.Options) {
		o.Endpoint.ExtraBody = map[string]any{"provider": map[string]any{"zdr": true}, "store": false, "odd": nil, "stream": false, "model": "x"}
	})
	const users = `{"provider":{"zdr":true},"store":false,`
	for body, want := range map[string]string{
		`{"model":"m", "stream":true}`:                                                users + `"model":"m", "stream":true}`,
		`{"odd":1,"\u0070rovider":{"zdr":false}, "model":"m"}`:                        users + `"model":"m"}`,
		`{"model":"m","store":true , "odd":[], "n":1,"provider":{"only":["other"]} }`: users + `"model":"m", "n":1 }`,
	} {
		r.post(body)
		_, got := provider.take()
		expect.Equal(t, body, got, want)
	}
	expect.Equal(t, "the status for another case", r.post(`{"model":"m","Provider":{}}`).status, http.StatusBadRequest)
}

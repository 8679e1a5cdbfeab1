package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/berth/berth/internal/dev/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// sdkServer has five tools, on three pages, that return their arguments.
func sdkServer(stateless bool) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 2})
	for i := range 5 {
		server.AddTool(&mcp.Tool{Name: fmt.Sprint("t", i), InputSchema: object{"type": "object"}}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
		})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
}

func listen(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func connected(t *testing.T, o Options) *Server {
	t.Helper()
	server, err := Connect(t.Context(), quiet(o))
	expect.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func TestAFailedRequestIsNotRepeatedAndTheNextWorks(t *testing.T) {
	var failures atomic.Int32
	handler := sdkServer(false)
	server := connected(t, Options{URL: listen(t, func(w http.ResponseWriter, r *http.Request) {
		if failures.CompareAndSwap(1, 0) {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}) + "/?key=in-the-address"})
	expect.Equal(t, "tools", len(server.Tools), 5)
	failures.Store(1)
	text, _, failed := server.Call(t.Context(), server.Tools[0], json.RawMessage("{}"))
	expect.Equal(t, "failed", failed, true)
	expect.Contains(t, text, "was lost during the call")
	expect.Lacks(t, text, "in-the-address")

	var calls sync.WaitGroup
	for i, tool := range server.Tools {
		calls.Go(func() {
			arguments := fmt.Sprintf(`{"n":900719925474099%d7}`, i+1)
			text, _, _ := server.Call(t.Context(), tool, json.RawMessage(arguments))
			expect.Equal(t, "a result", text, arguments)
		})
	}
	calls.Wait()
}

func TestAServerWithoutTheHandshakeIsReached(t *testing.T) {
	handler := sdkServer(true)
	server := connected(t, Options{URL: listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") <= lastWithHandshake {
			http.Error(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no such method"}}`, http.StatusBadRequest)
			return
		}
		handler.ServeHTTP(w, r)
	})})
	text, _, _ := server.Call(t.Context(), server.Tools[4], json.RawMessage(`{"a":1}`))
	expect.Equal(t, "the result", text, `{"a":1}`)
}

func TestNothingFollowsARedirectElsewhere(t *testing.T) {
	other := listen(t, func(http.ResponseWriter, *http.Request) { t.Error("the other origin was reached") })
	_, err := Connect(t.Context(), quiet(Options{URL: listen(t, http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP)}))
	expect.Contains(t, fmt.Sprint(err), "redirects to "+other)
}

func TestASilentAddressIsGivenUp(t *testing.T) {
	address := listen(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	_, err := Connect(t.Context(), quiet(Options{URL: address, ConnectTimeout: 50 * time.Millisecond}))
	expect.Contains(t, fmt.Sprint(err), "not ready in 0.05 s")
}

func TestAGoodbyeThatIsNotAnsweredHoldsUpNothing(t *testing.T) {
	address := listen(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	request, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, address, nil)
	expect.NoError(t, err)
	_, err = carrier{Options: Options{URL: address}}.RoundTrip(request) //nolint:bodyclose // there is no response
	expect.Contains(t, fmt.Sprint(err), "deadline exceeded")
}

func TestAProgramThatStopsReadingHoldsNoCall(t *testing.T) {
	const script = `read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{}}}'
		read -r _; read -r _; echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"t"}]}}'; exec sleep 600`
	server := connected(t, Options{Command: "sh", Args: []string{"-c", script}, Timeout: 50 * time.Millisecond})
	text, _, _ := server.Call(t.Context(), server.Tools[0], json.RawMessage(`{"a":"`+strings.Repeat("x", 1<<20)+`"}`))
	expect.Contains(t, text, "no result within its timeout")
}

func TestARefusedCallIsNotRepeatedAndKeepsTheSession(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusTooManyRequests, http.StatusBadGateway} {
		var refusing atomic.Bool
		var refused, sessions atomic.Int32
		handler := sdkServer(false)
		server := connected(t, Options{URL: listen(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Session-Id") == "" {
				sessions.Add(1)
			} else if refusing.Load() {
				refused.Add(1)
				http.Error(w, "the reason", status)
				return
			}
			handler.ServeHTTP(w, r)
		})})
		refusing.Store(true)
		text, _, _ := server.Call(t.Context(), server.Tools[0], json.RawMessage("{}"))
		expect.Contains(t, text, http.StatusText(status)+" the reason")
		refusing.Store(false)
		text, _, _ = server.Call(t.Context(), server.Tools[0], json.RawMessage("{}"))
		expect.Equal(t, "the next result", text, "{}")
		expect.Equal(t, "refused requests", refused.Load(), 1)
		expect.Equal(t, "sessions", sessions.Load(), 1)
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	answering := func(answer string) Options {
		return Options{Command: "sh", Args: []string{"-c", `n=0; while read -r _; do echo '{"jsonrpc":"2.0","id":'$((n += 1))',` + answer + `}'; done`}}
	}
	for want, o := range map[string]Options{
		"hint: check that mcp_servers.s.url": {URL: listen(t, http.NotFound)},
		"an error: no licence":               answering(`"error":{"code":1,"message":"no licence"}`),
		"not valid JSON-RPC":                 answering(`"result":{"n":NaN}`),
		"1999-01-01":                         answering(`"result":{"protocolVersion":"1999-01-01"}`),
	} {
		_, err := Connect(t.Context(), quiet(o))
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

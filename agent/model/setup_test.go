package model_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/anthropic"
	"github.com/berth/berth/agent/model/chat"
	"github.com/berth/berth/agent/model/responses"
	"github.com/berth/berth/internal/dev/scripted"
)

// The tests in this folder hold every format to the same promises.
type format struct {
	name   string
	new    func(model.Endpoint) model.Model
	window func(context.Context, model.Endpoint) (int, error)
}

var (
	chatFormat      = format{scripted.Chat, chat.New, chat.Window}
	anthropicFormat = format{scripted.Anthropic, anthropic.New, anthropic.Window}
	responsesFormat = format{scripted.Responses, responses.New, responses.Window}
	formats         = []format{chatFormat, anthropicFormat, responsesFormat}
)

func eachFormat(t *testing.T, test func(*testing.T, format)) {
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) { test(t, f) })
	}
}

const key = "sk-test-0123456789"

// serve returns an endpoint for h on the loopback.
func serve(t testing.TB, h http.Handler) model.Endpoint {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return model.Endpoint{Model: "m", BaseURL: server.URL + "/v1", APIKey: key}
}

// start returns a model that gives the replies in turn, and its server.
func (f format) start(t testing.TB, replies ...scripted.Reply) (model.Model, *scripted.Server) {
	return f.startWith(t, model.Endpoint{}, replies...)
}

func (f format) startWith(t testing.TB, e model.Endpoint, replies ...scripted.Reply) (model.Model, *scripted.Server) {
	server := scripted.New(scripted.Steps(replies...))
	server.Key = key
	e.BaseURL, e.APIKey = serve(t, server).BaseURL, key
	if e.Model == "" {
		e.Model = "m"
	}
	return f.new(e), server
}

func newRequest() model.Request {
	schema := json.RawMessage(`{"type": "object", "properties": {"path": {"type": "string"}}}`)
	return model.Request{
		System:   "Be brief.",
		Messages: []model.Message{{Role: model.User, Text: "Fix it."}},
		Tools:    []model.Tool{{Name: "read_file", Description: "Reads.", Schema: schema}, {Name: "todo"}},
		CacheKey: "session-1",
	}
}

// step asks m, and adds its reply and a result for each call to req.
func step(t testing.TB, m model.Model, req *model.Request) model.Reply {
	t.Helper()
	reply, err := m.Complete(t.Context(), *req)
	if err != nil {
		t.Fatal(err)
	}
	req.Messages = append(req.Messages, reply.Message)
	for _, c := range reply.Message.Calls {
		req.Messages = append(req.Messages, model.Message{Role: model.ToolResult, CallID: c.ID, Text: "ok"})
	}
	return reply
}

func read(path string) scripted.Reply { return scripted.Use("read_file", map[string]any{"path": path}) }

func last(server *scripted.Server) scripted.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

// calls lists a reply's calls without their ids.
func calls(reply model.Reply) []string {
	var list []string
	for _, c := range reply.Message.Calls {
		list = append(list, c.Name+" "+c.Arguments)
	}
	return list
}

// stored returns messages as they come back from a session's store.
func stored(t *testing.T, messages []model.Message) []model.Message {
	t.Helper()
	var back []model.Message
	data, err := json.MarshalIndent(messages, "", " ")
	if err := errors.Join(err, json.Unmarshal(data, &back)); err != nil {
		t.Fatal(err)
	}
	return back
}

// sse frames each value as an event.
func sse(values ...string) string { return "data: " + strings.Join(values, "\n\ndata: ") + "\n\n" }

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// sent checks the JSON at each path of the last request; "" stands for none.
func sent(t *testing.T, server *scripted.Server, want map[string]string) {
	t.Helper()
	holds(t, last(server), want)
}

// holds does the same for any request.
func holds(t *testing.T, req scripted.Request, want map[string]string) {
	t.Helper()
	for path, value := range want {
		equal(t, path, gjson.GetBytes(req.Body, path).Raw, value)
	}
}

// failure checks that err is of the kind and has the phrases.
func failure(t *testing.T, err error, kind model.ErrorKind, phrases ...string) model.Error {
	t.Helper()
	e, ok := errors.AsType[*model.Error](err)
	if !ok || e.Kind != kind {
		t.Fatalf("got %#v, want an error of the kind %s", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(e.Error(), phrase) {
			t.Errorf("%q lacks %q", e, phrase)
		}
	}
	if strings.ContainsAny(e.Message, "\n\x1b") || len(e.Message) > 400 || strings.Contains(e.Error(), key) {
		t.Errorf("%q is not one short, safe line", e)
	}
	return *e
}

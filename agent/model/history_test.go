package model_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func reasoned(path string) scripted.Reply {
	reply := read(path)
	reply.Text, reply.Reasoning = "Reading <"+path+">.", "Is a < b && \u2028 in "+path+"?"
	return reply
}

func TestReasoningGoesBackToItsSourceAlone(t *testing.T) {
	e := model.Endpoint{ReasoningEffort: "high"}
	eachFormat(t, func(t *testing.T, f format) {
		m, server := f.startWith(t, e, reasoned("a"))
		req := newRequest()
		step(t, m, &req)
		req.Messages = stored(t, req.Messages)
		step(t, m, &req)
		equal(t, "reasoning", last(server).Messages[1].Reasoning, reasoned("a").Reasoning)

		for _, other := range formats {
			m, server := other.startWith(t, e, scripted.Say("Done."))
			step(t, m, new(req))
			equal(t, "reasoning sent to "+other.name, last(server).Messages[1].Reasoning, "")
			equal(t, "text sent to "+other.name, last(server).Messages[1].Text, reasoned("a").Text)
		}
	})
}

func TestEachRequestBeginsWithTheLast(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		server := scripted.New(scripted.Steps(reasoned("a"), read("b"), scripted.Say("Done."), reasoned("c")))
		e := serve(t, server)
		e.Provider, e.Model, e.ReasoningEffort, e.CacheTTL = "openrouter", "claude-sonnet-4-5", "high", "1h"
		m, req := f.new(e), newRequest()
		for i := range 6 {
			if i == 3 { // a resumed session, in a new process
				m, req.Messages = f.new(e), stored(t, req.Messages)
			}
			if i == 2 || i == 3 {
				req.Messages = append(req.Messages, model.Message{Role: model.User, Text: "Go on <\xff\xfe>"})
			}
			step(t, m, &req)
		}
		requests := server.Requests()
		for i, next := range requests[1:] {
			if prefix := bytes.TrimRight(requests[i].Body, "]}"); !bytes.HasPrefix(next.Body, prefix) {
				t.Errorf("request %d\n%s\ndoes not begin with\n%s", i+1, next.Body, prefix)
			}
		}
	})
}

// Whatever the history holds and however it is edited, the provider accepts
// it, and a model that has seen other histories sends what a new one would.
func TestAnyHistoryIsValidAndNeverStale(t *testing.T) {
	text := rapid.OneOf(rapid.SampledFrom([]string{"", " \n", "\xff", "{}", `{"a":`, "null"}), rapid.String())
	eachFormat(t, func(t *testing.T, f format) {
		var bodies [][]byte
		server := scripted.New(func(req scripted.Request) scripted.Reply {
			bodies = append(bodies, req.Body)
			return reasoned("a")
		})
		e := serve(t, server)
		e.ReasoningEffort = "low"
		used := f.new(e)
		rapid.Check(t, func(rt *rapid.T) {
			req := newRequest()
			for i := range rapid.IntRange(1, 4).Draw(rt, "edits") {
				edit(rt, &req, text, fmt.Sprint("id", i))
				bodies = nil
				if _, err := f.new(e).Complete(t.Context(), req); err != nil {
					rt.Fatal(err)
				}
				step(t, used, &req)
				if !bytes.Equal(bodies[0], bodies[1]) {
					rt.Fatalf("sent\n%s\nin place of\n%s", bodies[1], bodies[0])
				}
			}
		})
	})
}

func edit(rt *rapid.T, req *model.Request, text *rapid.Generator[string], id string) {
	some := &req.Messages[rapid.IntRange(0, len(req.Messages)-1).Draw(rt, "index")]
	switch rapid.IntRange(0, 4).Draw(rt, "edit") {
	case 0:
		some.Text = text.Draw(rt, "text")
	case 1:
		for i := range some.Calls {
			some.Calls[i].Arguments = text.Draw(rt, "arguments")
		}
	case 2:
		req.Messages = append(req.Messages, model.Message{Role: model.User, Text: text.Draw(rt, "text")})
	case 3:
		call := model.Call{ID: id, Name: text.Draw(rt, "name"), Arguments: text.Draw(rt, "arguments")}
		req.Messages = append(req.Messages,
			model.Message{Role: model.Assistant, Text: text.Draw(rt, "text"), Calls: []model.Call{call}},
			model.Message{Role: model.ToolResult, CallID: id, Text: text.Draw(rt, "result"), Failed: true})
	default:
		req.Messages = []model.Message{{Role: model.User, Text: "Summary."}}
	}
}

func TestConversationsShareAModel(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m := f.new(serve(t, scripted.New(func(req scripted.Request) scripted.Reply {
			return scripted.Say(fmt.Sprint(req.Messages[0].Text, len(req.Messages)))
		})))
		var wg sync.WaitGroup
		for i := range 40 {
			wg.Go(func() {
				ask := model.Message{Role: model.User, Text: fmt.Sprint("task ", i, ":")}
				req := model.Request{CacheKey: fmt.Sprint(i % 36)}
				for range 3 {
					req.Messages = append(req.Messages, ask)
					reply, err := m.Complete(t.Context(), req)
					equal(t, "error", err, nil)
					equal(t, "answer", reply.Message.Text, fmt.Sprint(ask.Text, len(req.Messages)))
					req.Messages = append(req.Messages, reply.Message)
				}
			})
		}
		wg.Wait()
	})
}

func TestTextOnly(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for _, name := range []string{"m", "anthropic/claude-opus-4.6"} {
			m, server := f.startWith(t, model.Endpoint{Model: name}, read("a"), scripted.Say("So far..."))
			req := newRequest()
			step(t, m, &req)
			req.TextOnly = true
			step(t, m, &req)
			equal(t, "callable tools", last(server).Tools, nil)
			kept := f.name == scripted.Anthropic || f.name == scripted.Chat && name != "m"
			equal(t, name+" is shown the tools", bytes.Contains(last(server).Body, []byte(`"tools"`)), kept)
		}
	})
}

// BenchmarkStep measures a call over the loopback to a server that discards
// the request, so that nearly all of the time is the client's.
func BenchmarkStep(b *testing.B) {
	for _, f := range formats {
		for _, size := range []int{1, 2001} {
			b.Run(fmt.Sprintf("%s/%d", f.name, size), func(b *testing.B) {
				m, req := f.new(serve(b, canned(scripted.New(scripted.Steps(read("a")))))), newRequest()
				step(b, m, new(req))
				for i := range size / 2 {
					call := model.Call{ID: fmt.Sprint("id", i), Name: "read_file", Arguments: `{"path":"a"}`}
					req.Messages = append(req.Messages, model.Message{Role: model.Assistant, Calls: []model.Call{call}},
						model.Message{Role: model.ToolResult, CallID: call.ID, Text: strings.Repeat("line\n", 60)})
				}
				b.ReportAllocs()
				for b.Loop() {
					if _, err := m.Complete(b.Context(), req); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// canned repeats h's first response.
func canned(h http.Handler) http.HandlerFunc {
	var once sync.Once
	first := httptest.NewRecorder()
	return func(w http.ResponseWriter, r *http.Request) {
		once.Do(func() { h.ServeHTTP(first, r) })
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = w.Write(first.Body.Bytes())
	}
}

func TestACallsOwnIDGoesBackToItsSourceAlone(t *testing.T) {
	const id = "functions.read_file:0"
	eachFormat(t, func(t *testing.T, f format) {
		call := read("a")
		call.Calls[0].ID = id
		e := model.Endpoint{Model: "kimi-k2"}
		m, server := f.startWith(t, e, call, scripted.Say("Done."))
		req := newRequest()
		portable := step(t, m, &req).Message.Calls[0].ID
		req.Messages = stored(t, req.Messages)
		step(t, m, new(req))
		got := last(server).Messages
		equal(t, "ids", []string{got[1].Calls[0].ID, got[2].CallID}, []string{id, id})

		m, server = f.start(t, scripted.Say("Done."))
		step(t, m, new(req))
		got = server.Requests()[0].Messages
		equal(t, "ids for another model", []string{got[1].Calls[0].ID, got[2].CallID}, []string{portable, portable})
	})
}

func TestClaudeIsCachedThroughAnyGateway(t *testing.T) {
	const marker = `{"type":"ephemeral"}`
	for _, c := range []struct {
		format
		system, last string
	}{
		{chatFormat, "messages.0.content.0", "messages.3.content.0"},
		{anthropicFormat, "system.0", "messages.2.content.0"},
	} {
		m, server := c.startWith(t, model.Endpoint{Provider: "nous", Model: "anthropic/claude-opus-4.6"}, read("a"))
		req := newRequest()
		step(t, m, &req)
		step(t, m, &req)
		sent(t, server, map[string]string{c.system + ".cache_control": marker, c.last + ".cache_control": marker})
		equal(t, "markers", bytes.Count(last(server).Body, []byte("cache_control")), 2)
	}
}

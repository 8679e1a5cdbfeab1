package model_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestConversation(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		first := read("a.go")
		first.Text = "Let me look at the café's <code>."
		m, server := f.start(t, first, scripted.Say("Fixed."))
		req := newRequest()
		var shown []string
		req.OnText = func(text string) { shown = append(shown, text) }

		reply := step(t, m, &req)
		call := model.Call{ID: "call_0_0", Name: "read_file", Arguments: `{"path":"a.go"}`}
		equal(t, "message", reply.Message, model.Message{Role: model.Assistant, Text: first.Text, Calls: []model.Call{call}, Tokens: reply.Usage.Input})
		equal(t, "streamed text", shown, []string{"Let me look ", "at the café'", "s <code>."})
		equal(t, "usage", reply.Usage, model.Usage{Input: (len(last(server).Body) + 3) / 4, Output: 15})

		equal(t, "answer", step(t, m, &req).Message.Text, "Fixed.")
		got := last(server)
		equal(t, "system prompt", got.System, "Be brief.")
		equal(t, "tools", got.Tools, []string{"read_file", "todo"})
		equal(t, "history", got.Messages, []scripted.Message{
			{Role: "user", Text: "Fix it."},
			{Role: "assistant", Text: first.Text, Calls: []scripted.Call{{ID: call.ID, Name: call.Name, Arguments: call.Arguments}}},
			{Role: "tool", CallID: call.ID, Text: "ok"},
		})
	})
}

func TestSloppyCallsRunOnce(t *testing.T) {
	ids := map[string][4]string{
		"good":     {"a", "b", "c", "d"},
		"missing":  {},
		"repeated": {"same", "same", "same", "same"},
		"invalid":  {"functions.read_file:0", strings.Repeat("x", 41), "a b", "é"},
	}
	eachFormat(t, func(t *testing.T, f format) {
		for name, id := range ids {
			for _, plain := range []bool{false, true} {
				m, _ := f.start(t, scripted.Reply{Sloppy: true, Plain: plain, Calls: []scripted.Call{
					{ID: id[0], Name: "read_file", Arguments: `{"path":"a/long/path/one"}`},
					{ID: id[1], Name: "read_file", Arguments: `{"path":"a/long/path/two"}`},
					{ID: id[2], Name: "todo"},
					{ID: id[3], Name: "read_file", Arguments: `{"path":"three"}`},
				}})
				req := newRequest()
				// Every step gets the same ids, and the server refuses a history that repeats one.
				for range 3 {
					equal(t, name+" ids", calls(step(t, m, &req)), []string{`read_file {"path":"a/long/path/one"}`,
						`read_file {"path":"a/long/path/two"}`, `todo {}`, `read_file {"path":"three"}`})
				}
				if name == "good" || name == "repeated" {
					equal(t, "first id", req.Messages[1].Calls[0].ID, id[0])
				}
			}
		}
	})
}

func TestBadCallsReachTheLoopAndNotTheProvider(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, server := f.start(t, scripted.Reply{Truncated: true, Calls: []scripted.Call{
			{Name: "no.such tool", Arguments: `{"a":1}`},
			{Name: "", Arguments: `[1]`},
			{Name: "read_file", Arguments: `not JSON`},
			{Name: "read_file", Arguments: `{"path":"a`},
			{Name: "todo"},
		}}, scripted.Say("Sorry."))
		req := newRequest()
		reply := step(t, m, &req)
		equal(t, "truncated", reply.Truncated, true)
		equal(t, "calls", calls(reply), []string{`no.such tool {"a":1}`, ` [1]`, `read_file not JSON`, `read_file {"path":"a`, `todo `})

		step(t, m, &req)
		var back []string
		for _, c := range last(server).Messages[1].Calls {
			back = append(back, c.Name+" "+c.Arguments)
		}
		equal(t, "history", back, []string{`no_such_tool {"a":1}`, `unnamed {}`, `read_file {}`, `read_file {}`, `todo {}`})
	})
}

func TestBrokenRepliesAreFailedAttempts(t *testing.T) {
	const page = "<!DOCTYPE html>\n<html><head><title>502 Bad\nGateway</title><style>p{}</style></head></html>"
	cases := map[string]struct {
		reply  scripted.Reply
		kind   model.ErrorKind
		phrase string
	}{
		"error in a stream":   {scripted.Reply{Text: "Half", Error: "upstream fell over"}, model.Unavailable, "upstream fell over"},
		"error as plain JSON": {scripted.Reply{Raw: `{"error":{"message":"busy","code":503}}`}, model.Unavailable, "busy"},
		"error as a string":   {scripted.Reply{Raw: sse(`{"error":"out of memory"}`)}, model.Unavailable, "out of memory"},
		"error event as text": {scripted.Reply{Raw: "event: error\ndata: it broke\n\n"}, model.Unavailable, "it broke"},
		"cut in the text":     {scripted.Reply{Text: "Half", Cut: true}, model.BadReply, "ended before"},
		"cut after a call":    {scripted.Reply{Calls: read("a").Calls, Cut: true}, model.BadReply, "ended before"},
		"cut in an event":     {scripted.Reply{Raw: `data: {"choi`}, model.BadReply, "cut off"},
		"cut in plain JSON":   {scripted.Reply{Raw: `{"choi`}, model.BadReply, "broke off"},
		"page with 200":       {scripted.Reply{Raw: page}, model.BadReply, "an HTML page (502 Bad Gateway)"},
		"page with 502":       {scripted.Reply{Raw: page, Status: 502}, model.Unavailable, "HTTP 502: an HTML page (502 Bad Gateway)"},
		"plain text":          {scripted.Reply{Raw: "Ollama is running"}, model.BadReply, "Ollama is running"},
		"other JSON":          {scripted.Reply{Raw: `{"ok":true}`}, model.BadReply, ""},
		"empty body":          {scripted.Reply{Raw: "\n"}, model.BadReply, "empty"},
		"llama.cpp's event":   {scripted.Reply{Raw: "event: error\n" + sse(`{"code":500,"message":"no slot","type":"server_error"}`)}, model.Unavailable, "no slot"},
		"an error field":      {scripted.Reply{Raw: `error: {"code":500,"message":"no slot"}` + "\n\n"}, model.Unavailable, "no slot"},
	}
	eachFormat(t, func(t *testing.T, f format) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				m, server := f.start(t, c.reply)
				reply, err := m.Complete(t.Context(), newRequest())
				got := failure(t, err, c.kind, "127.0.0.1:", c.phrase)
				equal(t, "retryable", got.Retryable(), true)
				equal(t, "reply", reply, model.Reply{})
				equal(t, "requests", len(server.Requests()), 1)
			})
		}
	})
}

func TestPlainJSONWithoutUsage(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for _, plain := range []bool{false, true} {
			text := strings.Repeat("word ", 80)
			m, server := f.start(t, scripted.Reply{Text: text, Plain: plain, NoUsage: true})
			req, shown := newRequest(), ""
			req.OnText = func(text string) { shown += text }
			reply := step(t, m, &req)
			equal(t, "text", reply.Message.Text, text)
			equal(t, "shown text", shown, text)
			equal(t, "the provider's count", reply.Message.Tokens, 0)
			equal(t, "estimate", reply.Usage, model.Usage{Input: len(last(server).Body)/4 + 1, Output: 101})
		}
	})
}

func TestLooseFraming(t *testing.T) {
	const a, b = `{"choices":[{"delta":{"content":"a"}}]}`, `{"choices":[{"delta":{"content":"b"},"finish_reason":"stop"}]}`
	for name, body := range map[string]string{
		"no end mark":      sse(a, b),
		"no finish reason": sse(a, `{"choices":[{"delta":{"content":"b"}}]}`, "[DONE]"),
		"no blank lines":   "data:" + a + "\ndata:" + b,
		"CRLF and a BOM":   "\ufeff" + strings.ReplaceAll(sse(a, b), "\n", "\r\n"),
		"keep-alives":      ": hello\n\nretry: 5\n\n" + sse(a, "", "ping", "{}", `{"choices":[],"error":null}`, b),
		"several lines":    "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"a\"}}]}\n\n" + sse(b),
		"JSON lines":       a + "\n" + b + "\n",
		"a broken trailer": sse(a, b) + `data: {"usa`,
	} {
		t.Run(name, func(t *testing.T) {
			m, _ := chatFormat.start(t, scripted.Reply{Raw: body})
			equal(t, "text", step(t, m, new(newRequest())).Message.Text, "ab")
		})
	}
}

func TestCachedTokens(t *testing.T) {
	bodies := map[string]string{
		scripted.Chat: `{"choices":[{"message":{"content":"Hi."}}],
			"usage":{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":80,"cache_write_tokens":15}}}`,
		scripted.Anthropic: `{"content":[{"type":"text","text":"Hi."}],
			"usage":{"input_tokens":5,"output_tokens":5,"cache_creation_input_tokens":15,"cache_read_input_tokens":80}}`,
		scripted.Responses: `{"output":[{"type":"message","content":[{"type":"output_text","text":"Hi."}]}],
			"usage":{"input_tokens":100,"output_tokens":5,"input_tokens_details":{"cached_tokens":80,"cache_write_tokens":15}}}`,
	}
	eachFormat(t, func(t *testing.T, f format) {
		m, _ := f.start(t, scripted.Reply{Raw: bodies[f.name]})
		equal(t, "usage", step(t, m, new(newRequest())).Usage, model.Usage{Input: 100, Output: 5, Cached: 80, CacheWrites: 15})
		m, _ = f.startWith(t, model.Endpoint{Model: "claude-opus-4-6", CacheTTL: "1h"}, scripted.Reply{Raw: bodies[f.name]})
		equal(t, "writes for an hour", step(t, m, new(newRequest())).Usage.HourWrites, 15)
	})
}

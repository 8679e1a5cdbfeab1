package model_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

const brief = 100 * time.Millisecond

func TestStallsEnd(t *testing.T) {
	first := model.Endpoint{FirstTokenTimeout: brief}
	stale := model.Endpoint{FirstTokenTimeout: time.Hour, StaleTimeout: brief}
	cases := map[string]struct {
		limits model.Endpoint
		reply  scripted.Reply
		phrase string
	}{
		"no headers":         {first, scripted.Reply{Plain: true}, "no first token within 100ms"},
		"keep-alives alone":  {first, scripted.Reply{}, "request_timeout_seconds"},
		"blanks alone":       {first, scripted.Reply{Raw: "\n \n"}, "no first token"},
		"after text":         {stale, scripted.Say("So"), "no further token for 100ms"},
		"after reasoning":    {stale, scripted.Reply{Reasoning: "Hm"}, "no further token for 500ms"},
		"after both":         {stale, scripted.Reply{Reasoning: "Hm", Text: "So"}, "no further token for 100ms\nhint: if the model is only slow, raise the provider's stale_timeout_seconds"},
		"after a call":       {stale, read("a"), "no further token"},
		"within a JSON body": {stale, scripted.Reply{Raw: `{"id":`}, "no further token"},
	}
	eachFormat(t, func(t *testing.T, f format) {
		t.Parallel()
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				c.reply.Stall = true
				m, _ := f.startWith(t, c.limits, c.reply)
				_, err := m.Complete(t.Context(), newRequest())
				failure(t, err, model.Stalled, c.phrase)
			})
		}
	})
}

func TestHiddenThinkingAfterTextHasLonger(t *testing.T) {
	stream := sse(`{"type":"response.output_text.delta","delta":"So"}`, `{"type":"response.output_item.added","item":{"type":"reasoning"}}`)
	m, _ := responsesFormat.startWith(t, model.Endpoint{StaleTimeout: brief}, scripted.Reply{Raw: stream, Stall: true})
	req, thoughts := newRequest(), 0
	req.OnThought = func() { thoughts++ }
	_, err := m.Complete(t.Context(), req)
	failure(t, err, model.Stalled, "no further token for 500ms")
	equal(t, "thoughts reported", thoughts, 1)
}

func TestAStalledErrorKeepsItsStatus(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		t.Parallel()
		m, _ := f.start(t, scripted.Reply{Status: 401, Raw: "who are", Stall: true})
		_, err := m.Complete(t.Context(), newRequest())
		failure(t, err, model.BadKey, "HTTP 401: who are")
	})
}

func TestDrippingIsNoStall(t *testing.T) {
	// Each of the three parts takes longer than any limit.
	limits := model.Endpoint{FirstTokenTimeout: 5 * brief, StaleTimeout: 5 * brief, PlainTimeout: brief}
	long := strings.Repeat("twelve bytes", 60)
	reply := read(long)
	reply.Text, reply.Reasoning, reply.Drip = long, long, brief/10
	eachFormat(t, func(t *testing.T, f format) {
		t.Parallel()
		m, _ := f.startWith(t, limits, reply)
		equal(t, "text", step(t, m, new(newRequest())).Message.Text, long)
	})
}

func TestAPlainReplyThatDripsForEverEnds(t *testing.T) {
	drip := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, err := io.WriteString(w, `{"id":"`); err == nil; _, err = io.WriteString(w, "x") {
			_ = http.NewResponseController(w).Flush()
			time.Sleep(brief / 10)
		}
	})
	eachFormat(t, func(t *testing.T, f format) {
		t.Parallel()
		for _, stale := range []time.Duration{0, time.Hour} {
			e := serve(t, drip)
			e.StaleTimeout, e.PlainTimeout = stale, brief
			_, err := f.new(e).Complete(t.Context(), newRequest())
			failure(t, err, model.Stalled, "no whole reply within 100ms", "request_timeout_seconds")
		}
	})
}

func TestTheStaleLimitStartsWithTheFirstToken(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, _ := f.startWith(t, model.Endpoint{FirstTokenTimeout: 2 * brief, StaleTimeout: time.Nanosecond}, scripted.Reply{Stall: true})
		_, err := m.Complete(t.Context(), newRequest())
		failure(t, err, model.Stalled, "no first token")
	})
}

func TestAWholeReplyOnABodyThatStaysOpen(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		t.Parallel()
		for _, plain := range []bool{false, true} {
			server := scripted.New(scripted.Steps(scripted.Reply{Text: "Done.", Plain: plain}))
			m := f.new(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				whole := httptest.NewRecorder()
				server.ServeHTTP(whole, r)
				_, _ = io.WriteString(w, strings.TrimSuffix(whole.Body.String(), sse("[DONE]")))
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			})))
			equal(t, "text", step(t, m, new(newRequest())).Message.Text, "Done.")
		}
	})
}

func TestCancel(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, _ := f.start(t, scripted.Reply{Text: "So", Stall: true})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		req := newRequest()
		req.OnText = func(string) { cancel() }
		for _, when := range []string{"in mid-stream", "before the call"} {
			if _, err := m.Complete(ctx, req); !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled %s: got %v", when, err)
			}
		}
	})
}

func TestAnEndlessReplyEnds(t *testing.T) {
	filler := strings.Repeat("x", 1<<20)
	for name, piece := range map[string]string{
		"text":  sse(`{"choices":[{"delta":{"content":"` + filler + `"}}]}`),
		"calls": sse(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"todo","arguments":"{}"}}]}}]}`),
		"line":  filler,
	} {
		t.Run(name, func(t *testing.T) {
			m := chatFormat.new(serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				for err := error(nil); err == nil; {
					_, err = io.WriteString(w, piece)
				}
			})))
			_, err := m.Complete(t.Context(), newRequest())
			failure(t, err, model.BadReply, "larger than")
		})
	}
}

package model_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

// Whatever a server sends is an error or a reply that any provider takes back.
func FuzzReply(f *testing.F) {
	for _, path := range []string{"chat/completions", "messages", "responses"} {
		for _, stream := range []string{"true", "false"} {
			req := httptest.NewRequest(http.MethodPost, "/v1/"+path, strings.NewReader(
				`{"model":"m","max_tokens":9,"input":"Hi","messages":[{"role":"user","content":"Hi"}],"stream":`+stream+`}`))
			req.Header.Set("Anthropic-Version", "2023-06-01")
			res := httptest.NewRecorder()
			scripted.New(scripted.Steps(reasoned("a"))).ServeHTTP(res, req)
			f.Add(res.Body.String())
		}
	}
	var raw atomic.Value
	wild := scripted.New(func(scripted.Request) scripted.Reply { return scripted.Reply{Raw: raw.Load().(string)} })
	strict := scripted.New(scripted.Steps(scripted.Say("Done.")))
	wild.Forget, strict.Forget = true, true
	source, other := serve(f, wild), serve(f, strict)
	f.Fuzz(func(t *testing.T, body string) {
		raw.Store(body)
		for _, from := range formats {
			m, req := from.new(source), newRequest()
			if _, err := m.Complete(t.Context(), req); err != nil {
				continue
			}
			if r := step(t, m, &req).Message.Reasoning; r != nil && !gjson.ValidBytes(r.Data) {
				t.Fatalf("reasoning cannot be stored: %s", r.Data)
			}
			req.Messages = append(stored(t, req.Messages), model.Message{Role: model.User, Text: "Go on."})
			_, _ = m.Complete(t.Context(), req) // the server may object to the signatures
			for _, to := range formats {
				step(t, to.new(other), new(req))
			}
		}
	})
}

package model_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/berth/berth/internal/dev/scripted"
)

func TestOllamaIsKnownByTheIDsOfItsReplies(t *testing.T) {
	const (
		message  = `{"id":%q,"type":"message","content":[{"type":"text","text":"Hi."}]}`
		streamed = `data: {"type":"message_start","message":{"id":%q}}
data: {"type":"content_block_delta","delta":{"text":"Hi."}}
data: {"type":"message_stop"}`
		response = `{"id":%q,"output":[{"type":"message","content":[{"text":"Hi."}]}]}`
	)
	for _, c := range []struct {
		format   format
		body, id string
		window   int
	}{
		{anthropicFormat, message, "msg_07746a12c505149f6def1429", 4096},
		{anthropicFormat, streamed, "msg_07746a12c505149f6def1429", 4096},
		{anthropicFormat, streamed, "msg_01XFDUDYJgAACzvnptvVoYEL", 0},
		{responsesFormat, response, "resp_20735", 4096},
		{responsesFormat, response, "resp_67ccd2bed1ec8190b14f964abc054267", 0},
	} {
		e := serveOllama(t, scripted.Reply{Raw: fmt.Sprintf(c.body, c.id)})
		equal(t, "the window after "+c.id, step(t, c.format.new(e), new(newRequest())).Window, c.window)
	}
}

func TestOllamaIsKnownByItsListing(t *testing.T) {
	for owner, want := range map[string]int{"library": 4096, "openai": 0} {
		mux := http.NewServeMux()
		mux.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"data":[{"id":"m:latest","owned_by":%q}]}`, owner)
		})
		mux.HandleFunc("/api/ps", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"models":[{"name":"m:latest","context_length":4096}]}`)
		})
		tokens, err := chatFormat.window(t.Context(), serve(t, mux))
		equal(t, "error", err, nil)
		equal(t, "the window of a model of "+owner, tokens, want)
	}
}

func TestAResponseThatUsedItsWholeLimitIsCutOff(t *testing.T) {
	const response = `{"status":"completed","max_output_tokens":%s,"usage":{"output_tokens":4},"output":[{"type":"message","content":[{"text":"Hi"}]}]}`
	for limit, want := range map[string]bool{"4": true, "5": false, "null": false} {
		e := serveOllama(t, scripted.Reply{Raw: fmt.Sprintf(response, limit)})
		equal(t, "cut off with the limit "+limit, step(t, responsesFormat.new(e), new(newRequest())).Truncated, want)
	}
}

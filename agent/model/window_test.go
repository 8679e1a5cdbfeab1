package model_test

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestWindow(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		server := scripted.New(nil)
		server.Window, server.Key = 32000, key
		e := serve(t, server)
		e.Model = scripted.Model
		tokens, err := f.window(t.Context(), e)
		equal(t, "error", err, nil)
		equal(t, "window", tokens, 32000)
		e.Model = "unlisted"
		_, err = f.window(t.Context(), e)
		equal(t, "error", errors.Is(err, model.ErrUnlisted), true)

		e.APIKey = ""
		_, err = f.window(t.Context(), e)
		failure(t, err, model.BadKey, "no API key was sent")
		_, err = f.window(t.Context(), serve(t, http.NotFoundHandler()))
		failure(t, err, model.NotFound)
	})
}

func TestListings(t *testing.T) {
	for _, c := range []struct {
		provider, model, path, entries string
		want                           int
	}{
		{"openrouter", "a/b:nitro", "/v1/models", `{"id":"a/c","context_length":1},{"id":"a/b","context_length":2}`, 2},
		{"openrouter", "a/b:free", "/v1/models", `{"id":"a/b","context_length":1},{"id":"a/b:free","context_length":2}`, 2},
		{"custom", "m", "/v1/models", `{"id":"/models/a.gguf","owned_by":"llamacpp","meta":{"n_ctx":6}}`, 6},
		{"ollama", "m", "/v1/models", `{"id":"m:latest"}`, 0},
		{"vllm", "m", "/v1/models", `{"id":"m","max_model_len":3}`, 3},
		{"lmstudio", "m", "/api/v0/models", `{"id":"m","max_context_length":9,"loaded_context_length":4}`, 4},
		{"lmstudio", "m", "/v1/models", `{"id":"m"}`, 0},
		{"anthropic", "claude-x", "/v1/models", `{"id":"claude-x-20250101","max_input_tokens":5}`, 5},
	} {
		mux := http.NewServeMux()
		mux.HandleFunc(c.path, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"data":[`+c.entries+`]}`)
		})
		e := serve(t, mux)
		e.Provider, e.Model = c.provider, c.model
		tokens, err := chatFormat.window(t.Context(), e)
		equal(t, "error", err, nil)
		equal(t, c.entries, tokens, c.want)
	}
}

// serveOllama returns the endpoint of a server that gives the reply, and has the model loaded.
func serveOllama(t *testing.T, reply scripted.Reply) model.Endpoint {
	mux := http.NewServeMux()
	mux.Handle("/", scripted.New(scripted.Steps(reply)))
	mux.HandleFunc("/api/ps", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"models":[{"name":"m:8b","context_length":9},{"name":"m:latest","context_length":4096}]}`)
	})
	return serve(t, mux)
}

func TestOllamasWindowIsThatOfTheLoadedModel(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		e := serveOllama(t, scripted.Say("Hi."))
		equal(t, "another server's window", step(t, f.new(e), new(newRequest())).Window, 0)
		e.Provider = "ollama"
		equal(t, "the reply's window", step(t, f.new(e), new(newRequest())).Window, 4096)
		tokens, err := f.window(t.Context(), e)
		equal(t, "error", err, nil)
		equal(t, "the listed window", tokens, 4096)
	})
	e := serveOllama(t, scripted.Reply{Raw: `{"system_fingerprint":"fp_ollama","choices":[{"message":{"content":"Hi."}}]}`})
	equal(t, "the window of a server that names itself", step(t, chatFormat.new(e), new(newRequest())).Window, 4096)
}

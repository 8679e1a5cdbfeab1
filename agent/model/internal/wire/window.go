package wire

import (
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

// windowFields are the names that listings have for the context window.
// What a server has loaded comes before what the model could do.
var windowFields = []string{
	"loaded_context_length", // LM Studio
	"context_length",        // OpenRouter
	"max_model_len",         // vLLM
	"max_input_tokens",      // Anthropic
	"context_window",        // Groq
	"max_context_length",    // LM Studio, Mistral
	"meta.n_ctx",            // llama.cpp
}

// Window looks the model up in the listing at path. It returns 0 if the
// listing lacks the figure, and [model.ErrUnlisted] if it has only other models.
func (c *Client) Window(ctx context.Context, path string) (int, error) {
	if c.isOllama() {
		if tokens := c.ollamaWindow(ctx); tokens > 0 {
			return tokens, nil
		}
	}
	entries, err := c.list(ctx, path, "data")
	if err != nil {
		return 0, err
	}
	entry := c.entry(entries)
	if len(entries) > 0 && !entry.Exists() {
		return 0, model.ErrUnlisted
	}
	for _, field := range windowFields {
		if n := believed(int(entry.Get(field).Int())); n > 0 {
			return n, nil
		}
	}
	if !c.isOllama() && entry.Get("owned_by").Str == ollamaOwner {
		return c.ollamaWindow(ctx), nil
	}
	return 0, nil
}

// list fetches the JSON at path, and returns its array under key.
func (c *Client) list(ctx context.Context, path, key string) ([]gjson.Result, error) {
	var entries []gjson.Result
	decode := func(d *Draft, _ string, listing gjson.Result) error {
		d.Done = true
		entries = listing.Get(key).Array()
		return nil
	}
	err := c.exchange(ctx, http.MethodGet, path, nil, new(Draft), decode, model.Request{})
	return entries, err
}

// entry finds the model by its name, or else by the dated name behind an
// alias, or without a variant such as ":nitro".
func (c *Client) entry(entries []gjson.Result) gjson.Result {
	// llama.cpp serves its one model under any name, and without --alias lists it by its file.
	// As a router of several models it gives each a status, and then the name counts.
	if len(entries) == 1 && entries[0].Get("owned_by").Str == "llamacpp" && !entries[0].Get("status").IsObject() {
		return entries[0]
	}
	var near gjson.Result
	plain, _, _ := strings.Cut(c.Model, ":")
	for _, entry := range entries {
		id := entry.Get("id").Str
		if id == c.Model {
			return entry
		}
		if id == plain || id == c.Model+":latest" || strings.HasPrefix(id, c.Model+"-20") {
			near = entry
		}
	}
	return near
}

// Package wire is what the wire formats share: the HTTP exchange with its
// timeouts and errors, the reply that is put together from a stream, and the
// history that is encoded once. A format adds the shape of its JSON.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

// Decode adds one event of a stream, or a whole plain reply, to a draft.
// The name is the event's type, if it has one.
type Decode func(d *Draft, name string, event gjson.Result) error

// A Format describes a wire format.
type Format struct {
	// Path is where its requests go.
	Name, Path string
	// List and Limit are the keys of a request's messages, and of its limit on the reply.
	List, Limit string
	// RenamesLimit says that some servers know the limit only as max_completion_tokens.
	RenamesLimit bool
}

// Client calls one endpoint. It is safe for concurrent use.
type Client struct {
	model.Endpoint
	// Source marks the reasoning that this endpoint may be sent back.
	Source  string
	History *History

	format Format
	base   *url.URL // empty if BaseURL is not usable
	header http.Header
	mends  *mendStore
	loaded *ollamaState
}

// NewClient returns a client for e that speaks a format. Every request
// carries formatHeader, unless the endpoint sets a header of the same name.
func NewClient(format Format, e model.Endpoint, formatHeader http.Header) *Client {
	base, err := url.Parse(e.BaseURL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" {
		base = new(url.URL)
	}
	source := format.Name + " " + base.Host + strings.TrimRight(base.Path, "/") + " " + e.Model

	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"Berth"}}
	if e.APIKey != "" {
		header.Set("Authorization", "Bearer "+e.APIKey)
	}
	maps.Copy(header, formatHeader)
	for name, value := range e.Headers {
		header.Set(name, value)
		if value == "" {
			header.Del(name)
		}
	}
	return &Client{Endpoint: e, Source: source, History: new(History), format: format, base: base, header: header, mends: new(mendStore), loaded: new(ollamaState)}
}

// NewOpenAIClient returns a client for one of OpenAI's formats.
func NewOpenAIClient(format Format, e model.Endpoint) *Client {
	e.BaseURL = cmp.Or(e.BaseURL, "https://api.openai.com/v1")
	return NewClient(format, e, nil)
}

// WithHeader returns a copy of the client that adds a value to the named header.
func (c *Client) WithHeader(name, value string) *Client {
	other := *c
	other.header = c.header.Clone()
	other.header.Add(name, value)
	return &other
}

// Is reports whether the endpoint is the named provider or lies in its domain.
func (c *Client) Is(provider, domain string) bool {
	return c.Provider == provider || c.InDomain(domain)
}

// InDomain reports whether the endpoint's host is the domain or lies below it.
func (c *Client) InDomain(domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(c.base.Hostname()), "."+domain)
}

// IsClaude reports whether the model is one of Anthropic's.
func (c *Client) IsClaude() bool {
	return strings.Contains(strings.ToLower(c.Model), "claude")
}

// exchange makes one request and decodes its answer into draft, under the
// endpoint's timeouts.
func (c *Client) exchange(ctx context.Context, method, path string, body []byte, draft *Draft, decode Decode, req model.Request) error {
	callCtx, dog := watch(ctx, c.Endpoint)
	defer dog.stop()
	request, err := c.newRequest(callCtx, method, path, body)
	if err != nil {
		return err
	}
	res, err := do(request)
	if err == nil {
		defer func() { _ = res.Body.Close() }()
		draft.retryAfter = retryAfter(res.Header)
		err = (&stream{draft: draft, decode: decode, dog: dog, req: req}).read(res.Body)
	}
	if err == nil && draft.Done {
		dog.allow(drainGrace)
		_, _ = io.Copy(io.Discard, res.Body)
	}
	return c.outcome(ctx, callCtx, err)
}

// outcome returns why a call has ended with err: its caller's context, its watchdog's, or err itself.
func (c *Client) outcome(ctx, callCtx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case callCtx.Err() != nil:
		return c.explain(context.Cause(callCtx))
	default:
		return c.explain(err)
	}
}

// newRequest returns a request with the client's headers. The path is relative to the base URL, whose query,
// such as a gateway's API version, follows the path's own query.
func (c *Client) newRequest(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	if c.base.Host == "" {
		return nil, &model.Error{Kind: model.Refused, Message: "the model's base URL is not an http or https address",
			Hint: "set base_url to one such as http://localhost:8000/v1"}
	}
	path, query, _ := strings.Cut(path, "?")
	address := c.base.JoinPath("/").JoinPath(path) // rooted first, so that ".." cannot climb out
	address.RawQuery = strings.Trim(query+"&"+c.base.RawQuery, "&")
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, c.explain(&model.Error{Kind: model.Refused, Message: "cannot send the request: " + err.Error()})
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(req.Header, c.header)
	return req, nil
}

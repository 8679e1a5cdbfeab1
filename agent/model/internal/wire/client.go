// Package wire is what the wire formats share: the HTTP exchange with its
// timeouts and errors, the reply that is put together from a stream, and the
// history that is encoded once. A format adds the shape of its JSON.
package wire

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

// Send makes one request through a vendor's SDK. The path is relative to the
// base URL, and the body is nil or ready JSON in a []byte.
type Send func(ctx context.Context, method, path string, body any) (*http.Response, error)

// Decode adds one event of a stream, or a whole plain reply, to a draft.
// The name is the event's type, if it has one.
type Decode func(d *Draft, name string, event gjson.Result) error

// Client calls one endpoint. It is safe for concurrent use.
type Client struct {
	model.Endpoint
	// Source marks the reasoning that this endpoint may be sent back.
	Source string

	base *url.URL // empty if BaseURL is not usable
	send Send
}

// NewClient returns a client for e that speaks the named format.
func NewClient(format string, e model.Endpoint, send Send) *Client {
	base, err := url.Parse(e.BaseURL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" {
		base = new(url.URL)
	}
	source := format + " " + base.Host + strings.TrimRight(base.Path, "/") + " " + e.Model
	return &Client{Endpoint: e, Source: source, base: base, send: send}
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

// Post sends body, which encodes req, and reads the reply. It fails with
// the context's error or a *model.Error.
func (c *Client) Post(ctx context.Context, path string, body []byte, req model.Request, decode Decode) (model.Reply, error) {
	draft := new(Draft)
	err := c.exchange(ctx, http.MethodPost, path, body, draft, decode, req)
	if err != nil {
		return model.Reply{}, draft.delay(err)
	}
	reply, err := draft.reply(c.Source, req.Messages, len(body))
	if err != nil {
		return model.Reply{}, draft.delay(c.explain(err))
	}
	return reply, nil
}

// exchange makes one request and decodes its answer into draft, under the
// endpoint's timeouts.
func (c *Client) exchange(ctx context.Context, method, path string, body any, draft *Draft, decode Decode, req model.Request) error {
	if c.base.Host == "" {
		return &model.Error{Kind: model.Refused, Message: "the model's base URL is not an http or https address",
			Hint: "set base_url to one such as http://localhost:8000/v1"}
	}
	callCtx, dog := watch(ctx, c.Endpoint)
	defer dog.stop()

	res, err := c.send(callCtx, method, c.withQuery(path), body)
	if err == nil {
		defer func() { _ = res.Body.Close() }()
		draft.retryAfter = retryAfter(res.Header)
		err = (&stream{draft: draft, decode: decode, dog: dog, req: req}).read(res.Body)
	} else {
		err = sendError(err)
	}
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

// withQuery keeps the base URL's query, such as a gateway's API version,
// which the SDKs drop.
func (c *Client) withQuery(path string) string {
	switch {
	case c.base.RawQuery == "":
		return path
	case strings.Contains(path, "?"):
		return path + "&" + c.base.RawQuery
	default:
		return path + "?" + c.base.RawQuery
	}
}

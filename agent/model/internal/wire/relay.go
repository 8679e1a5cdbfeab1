package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

// maxHeld bounds what a relay keeps back between the end of an answer and its token counts.
const maxHeld = 1 << 20

var relayClient = &http.Client{
	Transport:     httpClient.Transport,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Relay returns a relay to the client's endpoint, which reads each reply with a new decoder.
func (c *Client) Relay(newDecoder func() Decode) model.Relay { return &relay{c, newDecoder} }

type relay struct {
	client     *Client
	newDecoder func() Decode
}

func (r *relay) Forward(ctx context.Context, req model.Relayed, to model.Receiver) error {
	c := r.client
	timeouts := c.Endpoint
	if !req.Streamed && c.PlainTimeout > 0 {
		timeouts.FirstTokenTimeout = c.PlainTimeout
	}
	callCtx, dog := watch(ctx, timeouts)
	defer dog.stop()
	fail := func(usage model.Usage, failure error) error {
		to.Done(usage, failure)
		return failure
	}
	if ctx.Err() != nil {
		return fail(model.Usage{}, ctx.Err())
	}
	request, err := c.newRequest(callCtx, http.MethodPost, c.format.Path+req.Suffix, req.Body)
	if err != nil {
		return fail(model.Usage{}, err)
	}
	c.addRelayedHeader(request.Header, req.Header)
	res, err := roundTrip(relayClient, request)
	if err != nil {
		var usage model.Usage
		if callCtx.Err() != nil { // the endpoint may be at work on the request
			usage.Input = req.Tokens
		}
		return fail(usage, c.outcome(ctx, callCtx, err))
	}
	defer res.Body.Close()
	connection := res.Body
	if err := to.Screen(res); err != nil {
		return fail(model.Usage{Input: req.Tokens}, c.outcome(ctx, callCtx, err))
	}
	// A slow refusal is closed while it is being read, which only the transport's own body is made for.
	res.Body = struct {
		io.Reader
		io.Closer
	}{res.Body, connection}
	if res.StatusCode >= http.StatusMultipleChoices {
		return r.forwardRefusal(res, to)
	}

	to.Begin(res)
	draft := &Draft{retryAfter: retryAfter(res.Header)}
	body := &laggingTee{source: res.Body, to: to, draft: draft}
	err = (&stream{draft: draft, decode: r.decoderFor(req), dog: dog, req: model.Request{OnToken: to.Progress}}).read(body)
	dog.pause()
	usage := draft.used(req.Tokens)
	if isRefusal(err) && draft.Empty() && draft.Usage.Input == 0 {
		usage = model.Usage{}
	}
	to.Done(usage, draft.delay(c.outcome(ctx, callCtx, err)))

	dog.allow(trailerGrace)
	if _, cut := io.Copy(to, io.MultiReader(&body.held, res.Body)); cut != nil && err != nil {
		return cut
	}
	return nil
}

// forwardRefusal passes on an answer without a status of success. A redirect is not passed on, since its receiver would follow it.
func (r *relay) forwardRefusal(res *http.Response, to model.Receiver) error {
	body, refusal := readFailure(res)
	failure := r.client.explain(refusal)
	to.Done(model.Usage{}, failure)
	if res.StatusCode < http.StatusBadRequest {
		return failure
	}
	to.Begin(res)
	_, err := to.Write(body)
	return err
}

func (r *relay) decoderFor(req model.Relayed) Decode {
	if !req.Query {
		return r.newDecoder()
	}
	return func(d *Draft, _ string, _ gjson.Result) error {
		d.Done = true
		return nil
	}
}

// isRefusal reports whether err is the endpoint's own word, and not a fault of the stream.
func isRefusal(err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && failure.Kind != model.BadReply && failure.Kind != model.Stalled
}

// addRelayedHeader adds another program's headers to the client's. They beat the format's own, but not the user's.
// The user's beta flags are added to the program's, since its request depends on those.
func (c *Client) addRelayedHeader(header, relayed http.Header) {
	users := http.Header{}
	for name, value := range c.Headers {
		users.Set(name, value)
	}
	for name, values := range relayed {
		if _, isUsers := users[name]; !isUsers {
			header[name] = values
		} else if strings.HasSuffix(name, "-Beta") && users.Get(name) != "" {
			header.Set(name, strings.Join(slices.Concat(values, users[name]), ","))
		}
	}
}

// A laggingTee writes what has been read once its reader asks for more, and so has decoded all whole events.
// It therefore still holds the event that ends a reply.
type laggingTee struct {
	source io.Reader
	to     io.Writer
	draft  *Draft
	held   bytes.Buffer
}

func (t *laggingTee) Read(p []byte) (int, error) {
	if !t.draft.Finished || t.held.Len() > maxHeld {
		if _, err := t.held.WriteTo(t.to); err != nil {
			return 0, err
		}
	}
	n, err := t.source.Read(p)
	t.held.Write(p[:n])
	return n, err
}

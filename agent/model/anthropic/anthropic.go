// Package anthropic speaks Anthropic's Messages format.
package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

// apiVersion is not the newest version. It is the one that compatible servers
// implement, and that the requests here are written for.
const apiVersion = "2023-06-01"

var format = wire.Format{Name: "anthropic", Path: "v1/messages", List: "messages", Limit: "max_tokens"}

// New returns the model at e, which is safe for concurrent use. It repeats a
// request only to mend it. The base URL may end in /v1 or not.
func New(e model.Endpoint) model.Model { return newMessages(e) }

// NewRelay returns a relay to the model at e.
func NewRelay(e model.Endpoint) model.Relay {
	return newMessages(e).client.Relay(func() wire.Decode { return newDecoder().decode })
}

// Window returns the model's context window in tokens as the endpoint lists
// it, or 0 if the listing does not say. An endpoint without a listing gives
// a [model.Error] of the kind NotFound.
func Window(ctx context.Context, e model.Endpoint) (int, error) {
	return newMessages(e).client.Window(ctx, "v1/models?limit=1000")
}

type messages struct {
	client  *wire.Client
	release release
	// unbound is set once the API has refused thinking because what came
	// before it has changed.
	unbound atomic.Bool
}

func newMessages(e model.Endpoint) *messages {
	e.BaseURL = withoutVersion(cmp.Or(e.BaseURL, "https://api.anthropic.com"))
	header := http.Header{"Anthropic-Version": {apiVersion}}
	if e.APIKey != "" {
		// Some compatible servers read this header, and others the bearer token.
		header.Set("X-Api-Key", e.APIKey)
	}
	return &messages{client: wire.NewClient(format, e, header), release: releaseOf(e.Model)}
}

func withoutVersion(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return baseURL // the client reports it
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
	return u.String()
}

func (m *messages) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	wasUnbound := m.unbound.Load()
	reply, err := m.complete(ctx, req)
	if !wasUnbound && isBindingError(err) {
		m.unbound.Store(true)
		return m.complete(ctx, req)
	}
	return reply, err
}

func (m *messages) complete(ctx context.Context, req model.Request) (model.Reply, error) {
	client := m.client
	if m.unbound.Load() {
		client = client.WithHeader("Anthropic-Beta", bindingBeta)
	}
	return client.Post(ctx, req, m.encodeRequest)
}

func (m *messages) encodeRequest(req model.Request, mends wire.Mends) wire.Encoded {
	limit := mends.Limit(m.maxTokens())
	marker := m.client.CacheMarker(mends)
	fields := m.fields(req, limit, marker)
	// A later reply has no thinking, so it must not pass for an opening when a compression puts it first.
	opens := len(req.Messages) > 0 && req.Messages[len(req.Messages)-1].Role == model.User
	dec := newDecoder()
	dec.budgeted = m.addThinking(fields, req.Messages, limit) && opens
	return wire.Encoded{Fields: fields, Items: m.turns(req, marker), Decode: dec.decode}
}

// Package gateway stands between a hosted agent in a sandbox and its model. It swaps the agent's stand-in key for
// the real one, masks the secrets in each request, and refuses what would make the provider reach out.
// It never translates a format: all other bytes pass as they are.
//
// Every command in the sandbox can use the stand-in key, so no request is trusted.
package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy/secret"
)

// Options say where a [Gateway] leads, and who hears of its requests. Each callback is optional,
// and may be called for several requests at the same time.
type Options struct {
	// APIMode is chat_completions, anthropic_messages or codex_responses.
	APIMode string
	// Endpoint gives the address, the key, the user's headers and fields, and the timeouts.
	Endpoint model.Endpoint
	// Token is the stand-in key.
	Token string
	Mask  *secret.Masker

	// Admit is called before each request for a reply goes on, and may take long. Its context ends when the client
	// has gone. An error refuses the request with status 400, and Done is not called.
	Admit func(ctx context.Context, r Request) error
	// Done is called exactly once for each admitted request, before the client can have seen the end of the reply.
	// The failure is nil, a [*model.Error], or [context.Canceled] if the client has left or the gateway is closed.
	// The usage is estimated where the provider gave no count, and is zero for a request that the provider refused.
	Done func(r Request, usage model.Usage, failure error)
	// Progress is called as a reply advances.
	Progress func()
	// Refused hears in one sentence of a request that the gateway itself would not pass on.
	Refused func(reason string)
}

// A Request describes a request for a reply.
type Request struct {
	// Model is the name that the client has asked for.
	Model string
	// Tokens is the request's rough size. Pictures are not counted as text.
	Tokens int
}

// A Gateway serves the sandboxes of one turn. Its methods may be called at the same time.
type Gateway struct {
	options   Options
	format    *format
	relay     model.Relay
	inspector *inspector
	scrubbers scrubbers
	server    *http.Server
	// room has the bytes that the bodies of further requests may take.
	room *semaphore.Weighted

	// closed ends with Close, and with it every request. Each request holds serving for reading.
	closed  context.Context
	close   context.CancelFunc
	serving sync.RWMutex
}

// New returns a gateway that serves nothing yet. The caller closes it.
func New(options Options) (*Gateway, error) {
	format := formats[options.APIMode]
	if format == nil {
		return nil, hint.Errorf("the gateway does not know the format %q", options.APIMode).
			Hint("set api_mode to chat_completions, anthropic_messages or codex_responses")
	}
	if options.Token == "" || options.Mask == nil {
		return nil, errors.New("the gateway needs a stand-in key and a masker")
	}
	inspector, err := newInspector(options)
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		options: options, format: format, relay: format.newRelay(options.Endpoint), inspector: inspector,
		scrubbers: newScrubbers(options.Endpoint, options.Mask), room: semaphore.NewWeighted(allBodies),
	}
	g.closed, g.close = context.WithCancel(context.Background())
	g.server = broker.NewServer(g.serve)
	g.server.BaseContext = func(net.Listener) context.Context { return g.closed }
	g.server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	return g, nil
}

// Serve answers the listener's connections until the listener or the gateway is closed, and closes the listener.
// It may be called again for a sandbox that replaces the first.
func (g *Gateway) Serve(l net.Listener) {
	_ = g.server.Serve(l) // whoever owns the sandbox hears of its loss
}

// Close ends the requests under way, and returns once no callback runs any more. No callback may call it.
func (g *Gateway) Close() {
	g.close()
	_ = g.server.Close() // a lost sandbox's listener has nothing left to close
	g.serving.Lock()
	defer g.serving.Unlock()
}

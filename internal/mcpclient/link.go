package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime/debug"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/internal/hint"
)

const (
	// maxMessage bounds the bytes of one message from a server.
	maxMessage = 16 << 20
	maxPages   = 1000
	// lastWithHandshake is the newest version of the protocol that begins with initialize.
	lastWithHandshake = "2025-11-25"
)

// answerIn returns the error that a server has sent, or nil.
func answerIn(err error) *jsonrpc.Error {
	const undelivered = -32005 // the SDK's mark on a failure of the transport, which it does not export
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code != undelivered {
		return answer
	}
	return nil
}

// link is one run of a server's program, or one session over HTTP.
type link struct {
	session *mcp.ClientSession
	tools   []*mcp.Tool
	// process is nil over HTTP.
	process *process
	lost    atomic.Bool
	listing recorder
}

// connect tries the handshake first, since some older servers end, or fall
// silent, at the request with which newer versions begin.
func (o Options) connect(ctx context.Context) (*link, error) {
	limited, cancel := within(ctx, o.ConnectTimeout)
	defer cancel()
	l := &link{}
	err := l.dial(limited, o, lastWithHandshake)
	if answerIn(err) != nil {
		l.close()
		if l = (&link{}); l.dial(limited, o, "") == nil {
			err = nil
		}
	}
	if err == nil {
		err = l.list(limited)
	}
	if err == nil {
		return l, nil
	}
	defer l.close()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, hint.Errorf("it was not ready in %g s%s", o.ConnectTimeout.Seconds(), l.process.saying()).
			Hint("if it needs longer, raise mcp_servers.%s.connect_timeout", o.Name)
	}
	err = l.cause(err)
	if o.URL != "" {
		err = hint.For(err).
			Default("check that mcp_servers.%s.url is up, and speaks streamable HTTP rather than the older SSE", o.Name)
	} else {
		err = hint.For(err).Default("it was started in %s; mcp_servers.%s.cwd names another folder", o.Dir, o.Name)
	}
	return nil, err
}

// dial leaves the link to be closed, also after an error.
func (l *link) dial(ctx context.Context, o Options, protocol string) (err error) {
	var transport mcp.Transport
	if o.URL != "" {
		transport = o.overHTTP(&l.listing)
	} else if l.process, err = o.start(&l.listing); err != nil {
		return err
	} else {
		transport = l.process
	}
	me := &mcp.Implementation{Name: "berth", Version: "(devel)"}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		me.Version = build.Main.Version
	}
	// A server is offered nothing: no roots, no model, and no way to ask the user.
	client := mcp.NewClient(me, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	l.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	return err
}

func (l *link) list(ctx context.Context) error {
	l.listing.start()
	defer func() { noteOrders(l.tools, l.listing.stop()) }()
	params := &mcp.ListToolsParams{}
	for range maxPages {
		page, err := l.session.ListTools(ctx, params)
		if errors.Is(err, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}) { // it has only prompts or resources
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot list its tools: %w", err)
		}
		l.tools = append(l.tools, page.Tools...)
		if page.NextCursor == "" || page.NextCursor == params.Cursor {
			return nil
		}
		params = &mcp.ListToolsParams{Cursor: page.NextCursor}
	}
	return fmt.Errorf("its list of tools has more than %d pages", maxPages)
}

// survives reports whether a call that had no proper answer leaves the link fit for the next.
func (l *link) survives(err error) bool {
	if l.process != nil {
		return !l.process.ended()
	}
	_, refused := errors.AsType[statusError](err)
	return refused
}

// cause returns the plainest words for a failure. They leave out the URL, which may hold a key.
func (l *link) cause(err error) error {
	if answer := answerIn(err); answer != nil {
		return fmt.Errorf("it answers with an error: %w", answer)
	}
	if l.process != nil && l.process.failed() {
		return l.process.cause()
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (l *link) close() {
	if l.process != nil { // first, or the session would wait for its calls
		_ = l.process.Close() // it has no error
	}
	if l.session != nil {
		_ = l.session.Close() // a server that has missed the goodbye drops the session by itself
	}
}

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
)

const (
	// maxMessage bounds the bytes of one message from a server.
	maxMessage = 16 << 20
	maxPages   = 1000
	// lastWithHandshake is the newest version of the protocol that begins with initialize.
	lastWithHandshake = "2025-11-25"
)

// errUndelivered matches the SDK's mark, which it does not export, on a failure of the transport.
var errUndelivered = &jsonrpc.Error{Code: -32005}

// link is one run of a server's program, or one session over HTTP.
type link struct {
	session *mcp.ClientSession
	tools   []*mcp.Tool
	// process is nil over HTTP.
	process *process
	lost    atomic.Bool
}

// connect tries the handshake first, since some older servers end, or fall
// silent, at the request with which newer versions begin.
func (o Options) connect(ctx context.Context) (*link, error) {
	limited, cancel := within(ctx, o.ConnectTimeout)
	defer cancel()
	l, err := o.dial(limited, lastWithHandshake)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		if newer, failure := o.dial(limited, ""); failure == nil {
			l, err = newer, nil
		}
	}
	if err == nil {
		if err = l.list(limited); err != nil {
			err = fmt.Errorf("cannot list its tools: %w", l.cause(err))
			l.close()
		}
	}
	switch {
	case err == nil:
		return l, nil
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && limited.Err() != nil:
		return nil, fmt.Errorf("it was not ready in %g s\nhint: if it needs longer, raise mcp_servers.%s.connect_timeout", o.ConnectTimeout.Seconds(), o.Name)
	}
	return nil, err
}

func (o Options) dial(ctx context.Context, protocol string) (_ *link, err error) {
	l := &link{}
	var transport mcp.Transport
	if o.URL != "" {
		transport = o.overHTTP()
	} else if l.process, err = o.start(); err != nil {
		return nil, err
	} else {
		transport = l.process
	}
	me := &mcp.Implementation{Name: "berth", Version: "(devel)"}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		me.Version = build.Main.Version
	}
	// A server is offered nothing: no roots, no model, and no way to ask the user.
	client := mcp.NewClient(me, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	if l.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol}); err == nil {
		return l, nil
	}
	l.close()
	if _, refused := errors.AsType[*jsonrpc.Error](err); ctx.Err() != nil || refused && l.process != nil {
		return nil, err
	}
	return nil, l.cause(err)
}

func (l *link) list(ctx context.Context) error {
	params := &mcp.ListToolsParams{}
	for range maxPages {
		page, err := l.session.ListTools(ctx, params)
		if errors.Is(err, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}) { // it has only prompts or resources
			return nil
		} else if err != nil {
			return err
		}
		l.tools = append(l.tools, page.Tools...)
		if page.NextCursor == "" || page.NextCursor == params.Cursor {
			return nil
		}
		params = &mcp.ListToolsParams{Cursor: page.NextCursor}
	}
	return fmt.Errorf("the list has more than %d pages", maxPages)
}

// survives reports whether a call's error leaves the link fit for the next.
func (l *link) survives(err error) bool {
	if l.process != nil {
		return !l.process.ended()
	}
	_, answered := errors.AsType[*jsonrpc.Error](err)
	return answered && !errors.Is(err, errUndelivered)
}

// cause returns the plainest words for a failure. They leave out the URL, which may hold a key.
func (l *link) cause(err error) error {
	if l.process != nil && l.process.ended() {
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

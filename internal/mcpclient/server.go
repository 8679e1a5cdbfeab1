// Package mcpclient connects to MCP servers, over standard input and output or
// streamable HTTP, and puts their tools into a form that every provider takes.
// No wait for a server is endless, and none of its faults is passed on as more than an error.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// Options describe one server.
type Options struct {
	// Name is its key in the settings, and Prefix begins its tools' names. See [Prefix].
	Name, Prefix string

	// Command is a program, which runs in Dir with Env and a few harmless variables.
	Command, Dir string
	Args         []string
	Env          map[string]string
	// Untrusted is a folder whose programs are left off the PATH that the server inherits. It may be empty.
	Untrusted string
	// URL is an address, in place of that.
	URL     string
	Headers map[string]string

	// Timeout bounds a call, and ConnectTimeout a start. Zero is no limit.
	Timeout, ConnectTimeout time.Duration
	// Include and Exclude hold globs. Unless Include is nil, it alone counts.
	Include, Exclude []string

	// Mask is applied to the server's words before they are cut.
	Mask func(string) string
	// Warn hears what the user should know. It is called from any goroutine.
	Warn func(string)
}

// Server is one that has answered. Its methods may be called at the same time.
type Server struct {
	// Tools are sorted by name. They stay as first listed, so that a prompt can be cached.
	Tools []Tool

	options Options
	// turn is held while link is read or replaced. A nil link is made anew by the next call.
	turn    chan struct{}
	link    *link
	closed  bool
	closing sync.WaitGroup
}

// Connect starts or reaches a server, and lists its tools. The caller closes it.
func Connect(ctx context.Context, o Options) (*Server, error) {
	if (o.Command == "") == (o.URL == "") {
		return nil, hint.Errorf("it needs either a command or a url").Hint("set one of them under mcp_servers.%s", o.Name)
	}
	l, err := o.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &Server{Tools: o.offer(l.tools), options: o, turn: make(chan struct{}, 1), link: l}, nil
}

// Call runs a tool, and returns its result as text and pictures, or else what has gone wrong.
// A call that the server may have acted on is never sent again.
func (s *Server) Call(ctx context.Context, tool Tool, arguments json.RawMessage) (text string, images []model.Image, failed bool) {
	params := &mcp.CallToolParams{Name: tool.Original, Arguments: arguments}
	result, err := s.call(ctx, params)
	if errors.Is(err, errStale) {
		result, err = s.call(ctx, params)
	}
	if err != nil {
		return fmt.Sprintf("the MCP server %s %v", s.options.Name, err), nil, true
	}
	text, images = render(ctx, result)
	return text, images, result.IsError
}

// call returns an error that goes on from the server's name.
func (s *Server) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	const unknown = "The call may have had its effect"
	l, err := s.current(ctx)
	if err != nil {
		return nil, fmt.Errorf("is down, and the call was not made: %w", err)
	}
	limited, cancel := within(ctx, s.options.Timeout)
	defer cancel()
	result, err := l.session.CallTool(limited, params)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, errors.New("was told to stop, since the call was interrupted. " + unknown)
	case limited.Err() != nil:
		return nil, fmt.Errorf("gave no result within its timeout of %g s, and was told to stop. %s", s.options.Timeout.Seconds(), unknown)
	case answerIn(err) != nil:
		return nil, fmt.Errorf("answered with an error: %w", answerIn(err))
	case l.survives(err):
		return nil, fmt.Errorf("gave no usable result: %w. %s", l.cause(err), unknown)
	}
	l.lost.Store(true)
	return nil, fmt.Errorf("was lost during the call: %w. %s. The next call connects to it again", l.cause(err), unknown)
}

// current returns the link, after replacing one that is lost.
func (s *Server) current(ctx context.Context) (_ *link, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.closed {
		return nil, errClosed
	}
	if old := s.link; old != nil && old.process != nil && old.process.ended() {
		s.options.Warn(fmt.Sprintf("%v; it is started again", old.process.cause()))
		old.close() // first, since what is left of it may hold a port or a lock
		s.link = nil
	} else if old != nil && old.lost.Load() {
		s.closing.Go(old.close) // which waits for the calls of others
		s.link = nil
	}
	if s.link == nil {
		s.link, err = s.options.connect(ctx)
	}
	return s.link, err
}

// Close ends the server's program, or its session over HTTP.
func (s *Server) Close() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.link != nil {
		s.link.close()
	}
	s.link, s.closed = nil, true
	s.closing.Wait()
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return awake.WithTimeout(ctx, limit)
}

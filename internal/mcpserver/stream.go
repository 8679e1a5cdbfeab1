package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/internal/hint"
)

const (
	maxMessage = 64 << 20
	// linger is how long calls may go on once the input has ended, as it does at once in a shell's pipe.
	linger = time.Second
)

// stream is the server's transport. Unlike the SDK's, it outlives a line that cannot be read.
type stream struct {
	lines *bufio.Scanner
	// gone is called when the client is.
	gone func()
	// unanswered counts calls.
	unanswered atomic.Int64
	unreadable atomic.Pointer[error]

	writing sync.Mutex
	out     io.Writer
}

func newStream(in io.Reader, out io.Writer, gone func()) *stream {
	s := &stream{lines: bufio.NewScanner(in), out: out, gone: gone}
	s.lines.Buffer(nil, maxMessage)
	return s
}

func (s *stream) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (s *stream) SessionID() string                               { return "" }

func (s *stream) Close() error {
	s.gone()
	return nil
}

func (s *stream) Read(context.Context) (jsonrpc.Message, error) {
	for s.lines.Scan() {
		line := bytes.Clone(bytes.TrimSpace(s.lines.Bytes()))
		message, err := jsonrpc.DecodeMessage(line)
		if request, ok := message.(*jsonrpc.Request); err == nil && ok && request.IsCall() {
			s.unanswered.Add(1)
		}
		if err == nil {
			return message, nil
		} else if len(line) > 0 {
			s.refuse(line)
		}
	}
	if err := s.lines.Err(); err != nil {
		s.unreadable.Store(new(hint.Errorf("cannot read from the client: %w", err).
			Hint("a message may have at most %d MiB", maxMessage>>20)))
	}
	for end := time.Now().Add(linger); s.unanswered.Load() > 0 && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
	}
	s.gone()
	return nil, io.EOF
}

func (s *stream) refuse(line []byte) {
	code := jsonrpc.CodeParseError
	if json.Valid(line) {
		code = jsonrpc.CodeInvalidRequest
	}
	_ = s.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"expected one JSON-RPC 2.0 message a line"}}`, code)) // which calls gone
}

func (s *stream) Write(_ context.Context, message jsonrpc.Message) error {
	if _, ok := message.(*jsonrpc.Response); ok {
		defer s.unanswered.Add(-1)
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return s.send(line)
}

func (s *stream) send(line []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.out.Write(append(line, '\n'))
	if err != nil {
		s.gone()
	}
	return err
}

func (s *stream) failure() error {
	if err := s.unreadable.Load(); err != nil {
		return *err
	}
	return nil
}

package claudehost

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/agent/model"
)

const (
	serverName = "berth"
	// toolPrefix is what Claude Code puts before the name of each of the server's tools.
	toolPrefix = "mcp__" + serverName + "__"
)

// A server offers one session's tools over MCP. It runs nothing itself, and only passes each request on.
type server struct {
	// dir is a private folder with the socket.
	dir      string
	listener net.Listener
	requests chan request
	cancel   context.CancelFunc
}

// A request is a call that waits for its result. The call's ID is Claude Code's, and may be empty.
type request struct {
	call   model.Call
	result chan *mcp.CallToolResult
}

func startServer(tools []model.Tool) (*server, error) {
	dir, err := os.MkdirTemp("", "berth-claude-")
	if err != nil {
		return nil, err
	}
	s := &server{dir: dir, requests: make(chan request)}
	if s.listener, err = net.Listen("unix", s.socket()); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	life, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	offer := mcp.NewServer(&mcp.Implementation{Name: serverName}, &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	for _, tool := range tools {
		// Claude Code would put a long result into a file on the host, which the model cannot read.
		meta := mcp.Meta{"anthropic/maxResultSizeChars": 500_000}
		offer.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema, Meta: meta},
			func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return s.pass(life, r.Params)
			})
	}
	go func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(life, func() { _ = conn.Close() })                          // nothing is left to send
			_, _ = offer.Connect(life, &mcp.IOTransport{Reader: conn, Writer: conn}, nil) // Claude Code reports a server that has failed
		}
	}()
	return s, nil
}

func (s *server) socket() string { return filepath.Join(s.dir, "mcp") }

func (s *server) pass(life context.Context, params *mcp.CallToolParamsRaw) (*mcp.CallToolResult, error) {
	id, _ := params.Meta["claudecode/toolUseId"].(string)
	r := request{model.Call{ID: id, Name: params.Name, Arguments: cmp.Or(string(params.Arguments), "{}")}, make(chan *mcp.CallToolResult, 1)}
	select {
	case s.requests <- r:
	case <-life.Done():
	}
	select {
	case result := <-r.result:
		return result, nil
	case <-life.Done():
		return nil, life.Err()
	}
}

// seal lets nobody else connect, and removes the private folder.
func (s *server) seal() {
	_ = s.listener.Close()  // it may be closed already
	_ = os.RemoveAll(s.dir) // it is among the temporary files
}

func (s *server) close() {
	s.seal()
	s.cancel()
}

// Relay connects an MCP client's streams with the socket of a [Claude], until either side has ended.
func Relay(socket string, in io.Reader, out io.Writer) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	ended := make(chan error, 2)
	pass := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		ended <- err
	}
	go pass(conn, in)
	go pass(out, conn)
	return <-ended
}

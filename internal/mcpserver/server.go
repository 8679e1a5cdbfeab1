// Package mcpserver serves Berth's sandboxes to another agent, over the Model Context Protocol.
// That agent gets the sandbox's tools, and can start, list, diff and undo sessions. Merging and approving stay with the user.
package mcpserver

import (
	"context"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/session"
)

const instructions = "These tools work in a sandbox, on a copy of the user's repository. The work comes back as the git branch berth/<session>, " +
	"which only the user merges, with `berth merge <session>`. The first call starts a session, and later calls stay in it unless they name another."

// A Server serves one client.
type Server struct {
	Client *session.Client
	// Start says how each new session begins.
	Start   session.Start
	Version string
	// Closed is told of each session with changed files, once its work is on its branch.
	Closed func(session.Info)
}

// Serve answers the messages on in until the client goes or ctx ends. It then puts each session's work on its branch.
func (s Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sessions, err := openPool(ctx, s.Client, s.Start)
	if err != nil {
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "berth", Version: s.Version}, &mcp.ServerOptions{
		Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	addSessionTools(server, sessions)
	addSandboxTools(server, sessions)
	stream := newStream(in, out, stop)
	if _, err := server.Connect(ctx, stream, nil); err != nil {
		return err
	}
	<-ctx.Done()
	return errors.Join(stream.failure(), sessions.close(func(id string) {
		if info, err := s.Client.Show(context.WithoutCancel(ctx), id); err == nil && len(info.ChangedFiles) > 0 {
			s.Closed(info)
		}
	}))
}

// Package acpserver is the front end for an editor: it serves chats over the Agent Client Protocol.
//
// It never asks the editor to read or write a file, or to run a command. The work stays in the
// session's sandbox and on its branch until the user merges it.
package acpserver

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// Options are what every chat begins with. The editor chooses the folder.
type Options struct {
	Session session.Options
	Start   session.Start
	Version string
}

// Serve answers one editor until its input or ctx ends, or until it stops reading. It then ends every chat, with its work on its branch.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &server{options: options, ctx: ctx, connected: make(chan struct{}), chats: map[acp.SessionId]*chat{}}
	s.editor = acp.NewAgentSideConnection(s, &timedWriter{out: out, life: ctx, end: cancel}, &shortLines{in: bufio.NewReaderSize(in, longestLine)})
	s.editor.SetLogger(slog.New(slog.DiscardHandler)) // it would repeat what the editor has sent
	close(s.connected)
	select {
	case <-s.editor.Done():
	case <-ctx.Done():
	}
	cancel(nil)
	if errors.Is(context.Cause(ctx), errNotReading) {
		return errors.Join(errNotReading, s.closeAll())
	}
	return s.closeAll()
}

// server implements [acp.Agent] and [acp.AgentLoader].
type server struct {
	options Options
	ctx     context.Context
	// editor is set once connected is closed. Requests may arrive before that.
	editor    *acp.AgentSideConnection
	connected chan struct{}

	mu sync.Mutex
	// chats is nil once the server has ended.
	chats map[acp.SessionId]*chat
	// closing counts the chats that have left chats, and are still putting their work on their branches.
	closing sync.WaitGroup
}

func (s *server) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{
		ProtocolVersion: acp.ProtocolVersionNumber,
		AgentInfo:       &acp.Implementation{Name: "berth", Title: new("Berth"), Version: s.options.Version},
		AuthMethods:     []acp.AuthMethod{},
		AgentCapabilities: acp.AgentCapabilities{
			LoadSession: true, PromptCapabilities: acp.PromptCapabilities{Image: true},
			SessionCapabilities: acp.SessionCapabilities{
				List: &acp.SessionListCapabilities{}, Resume: &acp.SessionResumeCapabilities{}, Close: &acp.SessionCloseCapabilities{},
			},
		},
	}, nil
}

func (s *server) NewSession(ctx context.Context, request acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	c, err := s.open(ctx, "", request.Cwd, request.McpServers)
	if err != nil {
		return acp.NewSessionResponse{}, protocolError(err)
	}
	return acp.NewSessionResponse{SessionId: c.id, Modes: modes()}, nil
}

func (s *server) ResumeSession(ctx context.Context, request acp.ResumeSessionRequest) (acp.ResumeSessionResponse, error) {
	_, err := s.reopen(ctx, request.SessionId, request.Cwd, request.McpServers)
	return acp.ResumeSessionResponse{Modes: modes()}, protocolError(err)
}

func (s *server) LoadSession(ctx context.Context, request acp.LoadSessionRequest) (acp.LoadSessionResponse, error) {
	c, err := s.reopen(ctx, request.SessionId, request.Cwd, request.McpServers)
	if err == nil {
		err = c.replay(ctx)
	}
	return acp.LoadSessionResponse{Modes: modes()}, protocolError(err)
}

func (s *server) reopen(ctx context.Context, id acp.SessionId, dir string, servers []acp.McpServer) (*chat, error) {
	if id == "" {
		return nil, unknownSession{errors.New("no session is named")}
	}
	return s.open(ctx, id, dir, servers)
}

// open makes a chat for a new session or, given an id, for a stored session. It takes the place of an earlier chat with that id, unless it fails.
func (s *server) open(ctx context.Context, id acp.SessionId, dir string, servers []acp.McpServer) (*chat, error) {
	<-s.connected
	options, err := s.optionsFor(dir, servers)
	if err != nil {
		return nil, err
	}
	c, err := newChat(ctx, s.ctx, s.editor, options, s.options.Start, id)
	if err != nil {
		return nil, err
	}
	if err := s.close(id); err != nil {
		return nil, errors.Join(err, c.close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chats == nil || s.chats[c.id] != nil {
		return nil, errors.Join(errors.New("the session is being opened or closed by another request"), c.close())
	}
	s.chats[c.id] = c
	// A request's context ends once it has been answered, and only then does the editor know the session.
	context.AfterFunc(ctx, c.announceCommands)
	return c, nil
}

func (s *server) optionsFor(dir string, servers []acp.McpServer) (session.Options, error) {
	options := s.options.Session
	if !filepath.IsAbs(dir) {
		return options, &session.UsageError{Err: hint.Errorf("the folder %q is not absolute", dir).Hint("open a project in the editor")}
	}
	options.Dir = dir
	added, err := settingsFor(servers, options)
	options.Set = slices.Concat(added, options.Set)
	return options, err
}

func (s *server) Prompt(ctx context.Context, request acp.PromptRequest) (acp.PromptResponse, error) {
	c, err := s.find(request.SessionId)
	if err != nil {
		return acp.PromptResponse{}, err
	}
	reason, err := c.prompt(ctx, request.Prompt)
	return acp.PromptResponse{StopReason: reason}, protocolError(err)
}

// Cancel has nothing to do, since the connection ends the context of the session's prompt.
func (*server) Cancel(context.Context, acp.CancelNotification) error { return nil }

// The modes of a chat.
const (
	modeWork acp.SessionModeId = "work"
	modePlan acp.SessionModeId = "plan"
)

func modes() *acp.SessionModeState {
	return &acp.SessionModeState{CurrentModeId: modeWork, AvailableModes: []acp.SessionMode{
		{Id: modeWork, Name: "Work", Description: new("Change the session's own copy of the files")},
		{Id: modePlan, Name: "Plan", Description: new("Make a plan, and change nothing")},
	}}
}

func (s *server) SetSessionMode(_ context.Context, request acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	c, err := s.find(request.SessionId)
	switch {
	case err != nil:
	case request.ModeId != modeWork && request.ModeId != modePlan:
		err = acp.NewInvalidParams("the modes are work and plan")
	default:
		c.session.SetPlanning(request.ModeId == modePlan)
	}
	return acp.SetSessionModeResponse{}, err
}

func (s *server) CloseSession(_ context.Context, request acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	return acp.CloseSessionResponse{}, protocolError(s.close(request.SessionId))
}

func (s *server) find(id acp.SessionId) (*chat, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chats[id] == nil {
		return nil, acp.NewRequestError(codeNotFound, "the session is not open; load it first", nil)
	}
	return s.chats[id], nil
}

func (s *server) close(id acp.SessionId) error {
	s.mu.Lock()
	c := s.chats[id]
	delete(s.chats, id)
	if c != nil {
		s.closing.Add(1)
		defer s.closing.Done()
	}
	s.mu.Unlock()
	if c == nil {
		return nil
	}
	return c.close()
}

func (s *server) closeAll() (err error) {
	s.mu.Lock()
	open := slices.Collect(maps.Values(s.chats))
	s.chats = nil
	s.mu.Unlock()
	for _, c := range open {
		err = errors.Join(err, c.close())
	}
	s.closing.Wait()
	return err
}

// The protocol's codes for errors.
const (
	codeNotFound = -32002
	codeInvalid  = -32602
	codeInternal = -32603
)

// protocolError puts an error's cause and hints into the message, which is what editors show.
func protocolError(err error) error {
	if err == nil {
		return nil
	}
	code := codeInternal
	if errors.As(err, new(unknownSession)) {
		code = codeNotFound
	} else if errors.As(err, new(*session.UsageError)) {
		code = codeInvalid
	}
	return acp.NewRequestError(code, display.Inert(err.Error()), nil)
}

// Berth has no log-in of its own, and no options but its settings. Only the user removes a session's work, with `berth discard`.

func (*server) Authenticate(context.Context, acp.AuthenticateRequest) (acp.AuthenticateResponse, error) {
	return acp.AuthenticateResponse{}, acp.NewMethodNotFound(acp.AgentMethodAuthenticate)
}

func (*server) Logout(context.Context, acp.LogoutRequest) (acp.LogoutResponse, error) {
	return acp.LogoutResponse{}, acp.NewMethodNotFound(acp.AgentMethodLogout)
}

func (*server) DeleteSession(context.Context, acp.DeleteSessionRequest) (acp.DeleteSessionResponse, error) {
	return acp.DeleteSessionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionDelete)
}

func (*server) SetSessionConfigOption(context.Context, acp.SetSessionConfigOptionRequest) (acp.SetSessionConfigOptionResponse, error) {
	return acp.SetSessionConfigOptionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionSetConfigOption)
}

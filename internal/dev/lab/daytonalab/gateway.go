package daytonalab

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
	"golang.org/x/crypto/ssh"
)

// ReplaceHostKey gives the gateway a new key.
func (s *Server) ReplaceHostKey() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, key, _ := ed25519.GenerateKey(nil) // neither can fail
	s.hostKey, _ = ssh.NewSignerFromKey(key)
}

func (s *Server) serveGateway() {
	for {
		conn, err := s.gateway.Accept()
		if err != nil {
			return
		}
		go s.serveLogin(conn)
	}
}

// serveLogin lets anybody in, and then hangs up unless the login name is the token of a sandbox that runs.
func (s *Server) serveLogin(conn net.Conn) {
	defer conn.Close()
	config := &ssh.ServerConfig{NoClientAuth: true}
	s.mu.Lock()
	config.AddHostKey(s.hostKey)
	s.mu.Unlock()
	login, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	if b := s.admit(login.User()); b != nil {
		for channel := range channels {
			go s.serveChannel(b, channel)
		}
	}
}

func (s *Server) admit(token string) *Sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults.HangUps > 0 {
		s.faults.HangUps--
		return nil
	}
	for _, b := range s.sandboxes {
		if b.token == token && s.now.Before(b.tokenExpires) && b.State == "started" {
			return b
		}
	}
	return nil
}

func (s *Server) serveChannel(b *Sandbox, opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	s.count(b, 1)
	defer s.count(b, -1)
	for request := range requests {
		var exec struct{ Command string }
		known := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
		_ = request.Reply(known, nil) // the client may have left
		if !known {
			continue
		}
		go ssh.DiscardRequests(requests)
		code, err := s.exec(b.ID, exec.Command, channel)
		s.mu.Lock()
		lost := err != nil || s.faults.LosesExitCodes || b.State != "started"
		s.mu.Unlock()
		if !lost {
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(code)}))
		}
		return
	}
}

func (s *Server) count(b *Sandbox, channels int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b.active = s.now
	if b.channels += channels; b.channels == 0 {
		select {
		case s.Idle <- struct{}{}:
		default:
		}
	}
}

// exec passes the end of input on, and no standard error. A dropped connection only ends the command's input.
func (s *Server) exec(id, command string, channel io.ReadWriter) (code int, err error) {
	ctx, engine := context.Background(), s.engine.Client
	made, err := engine.ContainerExecCreate(ctx, id, container.ExecOptions{Cmd: []string{"/bin/sh", "-c", command}, AttachStdin: true, AttachStdout: true})
	if err != nil {
		return 0, err
	}
	stream, err := engine.ContainerExecAttach(ctx, made.ID, container.ExecAttachOptions{})
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	go func() {
		_, _ = io.Copy(stream.Conn, channel) // however it ends
		_ = stream.CloseWrite()
	}()
	if _, err := stdcopy.StdCopy(channel, io.Discard, stream.Reader); err != nil {
		return 0, err
	}
	for ; ; time.Sleep(10 * time.Millisecond) {
		if state, err := engine.ContainerExecInspect(ctx, made.ID); err != nil || !state.Running {
			return state.ExitCode, err
		}
	}
}

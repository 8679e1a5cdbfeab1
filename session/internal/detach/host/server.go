// Package host is the far end of a detached session. It answers the user's machine, and takes
// in the jobs from there. The sessions themselves are ordinary ones, in a home that only that machine uses.
package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// A Server answers one connection from the user's machine.
type Server struct {
	Opener  *work.Opener
	Cleaner *cleanup.Cleaner
	Queue   *gate.Queue
	// Worker returns the command that reads a job from its input, and runs it.
	Worker func() *exec.Cmd
}

func (s *Server) book() *ledger.Book { return s.Opener.Book }

// Serve returns when its input ends. The sessions go on.
func (s *Server) Serve(in io.Reader, out io.Writer) error {
	if _, err := io.WriteString(out, protocol.Greeting); err != nil {
		return err
	}
	mux := http.NewServeMux()
	handle(mux, protocol.PathRepository, s.openRepository)
	handle(mux, protocol.PathStart, s.start)
	handle(mux, protocol.PathLook, s.look)
	handle(mux, protocol.PathTell, s.tell)
	handle(mux, protocol.PathStop, s.stop)
	handle(mux, protocol.PathAnswer, s.answer)
	handle(mux, protocol.PathRemove, s.remove)
	mux.HandleFunc(protocol.PathPack, func(w http.ResponseWriter, r *http.Request) {
		respond(w, true, s.takePack(r.Context(), r.URL.Query().Get("repository"), r.Body))
	})
	mux.HandleFunc(protocol.PathShell, s.shell)
	// A laptop that has been closed says nothing more, and sshd may never notice.
	server := &http.Server{Handler: mux, Protocols: protocol.Protocols(), HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute, PingTimeout: time.Minute}}
	l := &listener{conns: make(chan net.Conn, 1), closed: make(chan struct{})}
	l.conns <- closingConn{protocol.Conn(in, out), l}
	_ = server.Serve(l) // it ends with the connection
	return nil
}

// A listener has one connection, and ends with that.
type listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Name: "stdin", Net: "unix"} }

type closingConn struct {
	net.Conn
	listener *listener
}

func (c closingConn) Close() error { return errors.Join(c.Conn.Close(), c.listener.Close()) }

func handle[Request, Result any](mux *http.ServeMux, path string, do func(context.Context, Request) (Result, error)) {
	mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var result Result
		err := json.NewDecoder(r.Body).Decode(&request)
		if err == nil {
			result, err = do(r.Context(), request)
		}
		respond(w, result, err)
	})
}

func respond(w http.ResponseWriter, result any, err error) {
	if err != nil {
		w.WriteHeader(http.StatusConflict)
		result = protocol.FailureOf(err)
	}
	_ = json.NewEncoder(w).Encode(result) // the user's machine may have left
}

func (s *Server) shell(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Trailer", protocol.ErrorTrailer)
	var line protocol.Line
	err := json.NewDecoder(r.Body).Decode(&line)
	if err == nil {
		err = s.runLine(r.Context(), line, w)
	}
	if err != nil {
		w.Header().Set(protocol.ErrorTrailer, strings.Join(strings.Fields(err.Error()), " "))
	}
}

func (s *Server) runLine(ctx context.Context, line protocol.Line, out io.Writer) error {
	record, err := s.book().Lookup(line.Session)
	if err != nil {
		return err
	}
	complaint := &capture.Head{Limit: 1000}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line.Line)
	cmd.Dir = filepath.Dir(record.Repo)
	objects := filepath.Join(s.book().Home.Session(record.ID), worktree.CheckpointsFolder)
	cmd.Env = append(os.Environ(), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+git.QuotePath(objects))
	cmd.Stdout = out
	cmd.Stderr = complaint
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, complaint.Data)
	}
	return nil
}

// start leaves a job to a process that outlives the connection.
func (s *Server) start(_ context.Context, job json.RawMessage) (started bool, err error) {
	log, err := os.OpenFile(s.book().Home.Path("host.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer log.Close()
	cmd := s.Worker()
	cmd.Stdin = bytes.NewReader(job)
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return false, err
	}
	var failure *protocol.Failure
	if err := json.NewDecoder(output).Decode(&failure); err != nil {
		return false, fmt.Errorf("the run has ended at its start (%w); %s may say why", cmp.Or(cmd.Wait(), err), log.Name())
	}
	go func() { _ = cmd.Wait() }() // the session's record says how it has ended
	return true, failure.Err()
}

// tell reports false if the session takes no message now.
func (s *Server) tell(_ context.Context, order protocol.Order) (stored bool, err error) {
	if !s.book().Listening(order.Session) {
		return false, nil
	}
	return true, s.book().Tell(order.Session, order.Text)
}

func (s *Server) stop(_ context.Context, order protocol.Order) (bool, error) {
	return true, s.book().RequestStop(order.Session)
}

func (s *Server) answer(ctx context.Context, order protocol.Order) (bool, error) {
	_, err := s.Queue.Answer(ctx, order.Request, order.Answer)
	return true, err
}

// remove stops a session if need be, and removes all that the host has of it.
func (s *Server) remove(ctx context.Context, order protocol.Order) (bool, error) {
	book := s.book()
	if known, err := book.Knows(order.Session); !known {
		return false, err
	}
	record, err := s.awaitEnd(ctx, order.Session)
	if err != nil {
		return false, err
	}
	if record.Winner != "" { // the user's machine has not heard of that
		if record, err = book.Lookup(record.Winner); err != nil {
			return false, err
		}
	}
	if _, err := s.Cleaner.Discard(ctx, record); err != nil {
		return false, err
	}
	tree, err := book.WithDescendants(record)
	for _, member := range tree {
		err = errors.Join(err, book.Store.Dequeue(&member), book.Store.Delete(&member))
	}
	return true, errors.Join(err, s.sweepCheckouts())
}

func (s *Server) awaitEnd(ctx context.Context, id string) (store.Session, error) {
	if s.book().Locked(id) {
		if err := s.book().RequestStop(id); err != nil {
			return store.Session{}, err
		}
	}
	for s.book().Locked(id) {
		if err := ledger.Pause(ctx); err != nil {
			return store.Session{}, err
		}
	}
	return s.book().Lookup(id)
}

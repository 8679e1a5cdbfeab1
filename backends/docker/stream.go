package docker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/docker/internal/engine"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// inquestLimit is how long the engine gets to say why a guest has ended.
const inquestLimit = 3 * time.Second

var (
	errDropped        = errors.New("the connection to the Docker daemon has dropped")
	errContainerEnded = errors.New("its container has ended")
)

// stream is the input and output of a guest that the engine has started in a container.
type stream struct {
	*io.PipeReader
	engine          *engine.Engine
	container, exec string
	attached        types.HijackedResponse
	stderr          wire.Complaint
	// ended is closed when the guest's output has ended, with failure set.
	ended   chan struct{}
	failure error
	close   func() error
}

// attach starts a guest, and returns once that has taken over the container.
func (b *Backend) attach(ctx context.Context, id, user string, spec *spec) (*stream, error) {
	b.user = user
	if b.elevated {
		user = "0:0"
	}
	s, err := startGuest(ctx, b.engine, id, append([]string{"-contained", user}, spec.dirs...)...)
	if err != nil {
		return nil, hint.Errorf("cannot start Berth's guest in a container of %s: %w", spec.config.Image, err).
			Hint("`docker run --rm --entrypoint /bin/sh %s -c true` must work", spec.config.Image)
	}
	return s, nil
}

// redial is a [wire.Redial] for a container. Its stream has connections of its own, since what has ended the last stream may have silenced the others.
func (b *Backend) redial(ctx context.Context, id, socket string) (io.ReadWriteCloser, error) {
	e, err := engine.Open(ctx, b.options.Address, b.options.Environ)
	if err != nil {
		return nil, &backends.UnavailableError{Err: err}
	}
	s, err := startGuest(ctx, e, id, "-attach", socket)
	if err == nil {
		return wire.Releasing(s, func() { _ = e.Close() }), nil // the stream says how it has ended
	}
	defer e.Close()
	ctx, cancel := awake.WithTimeout(ctx, inquestLimit)
	defer cancel()
	switch state, stateErr := e.ContainerInspect(ctx, id); {
	case cerrdefs.IsNotFound(stateErr) || stateErr == nil && !state.State.Running:
		return nil, errContainerEnded
	case stateErr != nil || state.State.Paused || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errDropped):
		return nil, &backends.UnavailableError{Err: err}
	}
	return nil, err
}

// startGuest runs the guest as root, and returns once that has said with a line break that it is ready.
func startGuest(ctx context.Context, e *engine.Engine, id string, args ...string) (*stream, error) {
	ctx, cancel := awake.WithTimeout(ctx, engineLimit)
	defer cancel()
	s := &stream{engine: e, container: id, ended: make(chan struct{})}
	s.close = sync.OnceValue(s.hangUp)
	exec, err := e.ContainerExecCreate(ctx, id, container.ExecOptions{
		Cmd:         append([]string{jail.GuestPath}, args...),
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err == nil {
		s.exec = exec.ID
		err = s.hijack(ctx)
	}
	if err == nil {
		err = s.awaitGuest(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// hijack does not wait for a client that, once it has dialled, ignores its context.
func (s *stream) hijack(ctx context.Context) error {
	done := make(chan error)
	go func() {
		var err error
		s.attached, err = s.engine.ContainerExecAttach(ctx, s.exec, container.ExecAttachOptions{})
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				s.attached.Close()
			}
		}
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *stream) awaitGuest(ctx context.Context) error {
	var output *io.PipeWriter
	s.PipeReader, output = io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(wire.Lenient{Writer: output}, &s.stderr, s.attached.Reader)
		s.failure = cmp.Or(s.inquest(), err)
		close(s.ended)
		output.CloseWithError(s.failure)
	}()
	defer context.AfterFunc(ctx, s.attached.Close)()
	first := make([]byte, 1)
	n, _ := s.Read(first)
	if n == 1 && first[0] == '\n' {
		return nil
	}
	// The engine says on standard output why it could not start a program.
	_, _ = io.Copy(&s.stderr, io.MultiReader(bytes.NewReader(first[:n]), s))
	return cmp.Or(ctx.Err(), s.Close(), errors.New("it ended at once"))
}

// inquest returns why the guest has ended, or nil if it has done so properly.
func (s *stream) inquest() error {
	ctx, cancel := context.WithTimeout(context.Background(), inquestLimit)
	defer cancel()
	exec, err := s.engine.ContainerExecInspect(ctx, s.exec)
	switch {
	case err == nil && exec.Running:
		return errDropped
	case err == nil && exec.ExitCode == 0:
		return nil
	}
	state, stateErr := s.engine.ContainerInspect(ctx, s.container)
	switch {
	case stateErr == nil && state.State.OOMKilled:
		return errors.New("its guest was killed, after the container had run out of memory")
	case stateErr == nil && state.State.Running && exec.ExitCode == 128+int(syscall.SIGKILL):
		return errors.New("its guest was killed, by a command or for lack of memory")
	case stateErr == nil && state.State.Running && err == nil:
		return fmt.Errorf("its guest exited with %d", exec.ExitCode)
	case stateErr != nil && !cerrdefs.IsNotFound(stateErr):
		return errDropped
	}
	return errContainerEnded
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.attached.Conn.Write(p)
	if err != nil {
		err = cmp.Or(s.Close(), err)
	}
	return n, err
}

func (s *stream) Close() error { return s.close() }

func (s *stream) hangUp() error {
	defer s.attached.Close()
	_ = s.PipeReader.Close()
	go s.attached.CloseWrite() //nolint:errcheck // on a dead connection it only waits
	select {
	case <-s.ended:
	case <-awake.After(wire.ExitLimit):
		return errors.New("the container does not answer")
	}
	return s.stderr.Explain(s.failure)
}

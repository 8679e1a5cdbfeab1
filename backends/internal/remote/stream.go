package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/backends/internal/install"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// inquestLimit is how long the service gets to say why a guest has ended.
const inquestLimit = 5 * time.Second

// ErrReaches is wrapped by the error for a container that has connected to one of [Sandbox.Unreachable].
var ErrReaches = errors.New("it reaches")

// stream is the input and output of a shell in a container, and then of the guest that takes its place.
type stream struct {
	in     *bufio.Reader
	output *io.PipeReader
	input  *io.PipeWriter
	stderr wire.Complaint
	abort  func()
	// ended is closed when the shell has ended, with failure set.
	ended   chan struct{}
	failure error
	close   func() error
}

// attach returns once a guest has taken over the container.
func (s *Sandbox) attach(ctx context.Context, id, start string) (*guestStream, error) {
	l := s.startShell(id)
	defer context.AfterFunc(ctx, l.abort)()
	answer, err := install.Shell{
		Name: s.Name, In: l.in, Out: l.input, Abort: l.abort, Close: l.Close, Explain: l.stderr.Explain, Guests: s.Guests, Progress: s.Options.Progress,
	}.Start(ctx, "/berth", s.begin(start))
	switch {
	case errors.Is(err, install.ErrNoRoom):
		err = hint.For(err).
			Hint("the image %s needs head, mkdir, chmod, ln and mv, and a user who may write there", s.Options.Image)
	case err == nil && answer != "ready":
		err = fmt.Errorf("%w %.100s", ErrReaches, strings.TrimPrefix(answer, "reaches "))
	case err == nil:
		err = l.awaitGuest()
	}
	if err != nil {
		_ = l.Close() // the error says more
		return nil, cmp.Or(ctx.Err(), err)
	}
	return &guestStream{l, id}, nil
}

// guestStream is one that a guest has taken over. From then on, a container that goes is a lost sandbox.
type guestStream struct {
	*stream
	container string
}

func (g guestStream) Close() error {
	err := g.stream.Close()
	if errors.Is(err, ErrGone) {
		return lossError{err}
	}
	return err
}

type lossError struct{ error }

func (e lossError) Unwrap() []error { return []error{e.error, wire.ErrBroken} }

// begin returns the commands that lead up to start. The link is for [Command].
func (s *Sandbox) begin(start string) string {
	link := `ln -sf "$guest" ` + jail.GuestPath
	start = "answer ready; " + start
	if len(s.Unreachable) == 0 {
		return link + "; " + start
	}
	return fmt.Sprintf(`%s; reached=$("$guest" -reaches -- %s) || exit; if [ "$reached" = nothing ]; then %s; fi; answer "reaches $reached"; exit`,
		link, strings.Join(s.Unreachable, " "), start)
}

func (s *Sandbox) startShell(id string) *stream {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	l := &stream{in: bufio.NewReader(output), output: output, input: input, abort: cancel, ended: make(chan struct{})}
	l.close = sync.OnceValue(l.hangUp)
	go func() {
		if err := s.Service.Shell(ctx, id, stdin, wire.Lenient{Writer: stdout}, &l.stderr); err != nil && ctx.Err() == nil {
			l.failure = s.inquest(id, l.stderr.Explain(err))
		}
		close(l.ended)
		_, _ = stdin.CloseWithError(l.failure), stdout.CloseWithError(l.failure) // neither can fail
	}()
	return l
}

// inquest puts what has become of the container in place of a shell's error.
func (s *Sandbox) inquest(id string, err error) error {
	if errors.Is(err, ErrGone) { // the service has said so already
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), inquestLimit)
	defer cancel()
	found, findErr := s.Service.Find(ctx)
	switch at := slices.IndexFunc(found, func(c Container) bool { return c.ID == id }); {
	case findErr != nil:
	case at < 0:
		return ErrGone
	case found[at].Ended != "":
		return fmt.Errorf("%w: %s", ErrGone, found[at].Ended)
	}
	return err
}

// awaitGuest reads the line break with which a guest says that it is ready.
func (l *stream) awaitGuest() error {
	defer awake.AfterFunc(time.Minute, l.abort).Stop()
	if first, err := l.in.ReadByte(); err != nil || first != '\n' {
		return fmt.Errorf("cannot start Berth's guest: %w", cmp.Or(l.Close(), errors.New("it ended at once")))
	}
	return nil
}

func (l *stream) Read(p []byte) (int, error)  { return l.in.Read(p) }
func (l *stream) Write(p []byte) (int, error) { return l.input.Write(p) }

// Close ends the guest, and says why if it had failed.
func (l *stream) Close() error { return l.close() }

func (l *stream) hangUp() error {
	defer l.abort()
	_, _ = l.input.Close(), l.output.Close() // neither can fail
	select {
	case <-l.ended:
		return l.failure
	case <-awake.After(wire.ExitLimit):
		return errors.New("the container does not answer")
	}
}

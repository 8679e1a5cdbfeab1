package ssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/install"
	"github.com/berth/berth/backends/internal/keeper"
	"github.com/berth/berth/backends/internal/sshdial"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

const (
	// exitLimit is how long a keeper gets to end its guest.
	exitLimit = 15 * time.Second
	// askLimit is for the slowest request, which removes a workspace.
	askLimit = 10 * time.Minute
)

// link is one connection to the host, with one session on it: first a shell,
// and then the keeper that takes the shell's place.
type link struct {
	host   string
	place  keeper.Place
	client sshdial.Client
	in     *bufio.Reader
	out    io.WriteCloser
	// writing keeps a write to out apart from its closing, as an SSH channel demands.
	writing sync.Mutex
	stderr  wire.Complaint
	// exited is closed when the session has ended, with exit set.
	exited chan struct{}
	exit   error
	close  func() error

	conn *wire.Conn
}

func (b *Backend) dial(ctx context.Context) (*link, error) {
	client, err := b.dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	l := &link{host: b.dialer.String(), place: b.options.Place, client: client, exited: make(chan struct{})}
	l.close = sync.OnceValue(l.hangUp)
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	if err := l.startShell(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start a shell on %s: %w", l.host, cmp.Or(ctx.Err(), client.Err(), err)), client.Close())
	}
	if err := b.startKeeper(ctx, l); err != nil {
		_ = l.Close() // the error says more
		return nil, cmp.Or(ctx.Err(), err)
	}
	l.conn = wire.NewConn(l, nil)
	return l, nil
}

// startKeeper has the guest take the shell's place.
func (b *Backend) startKeeper(ctx context.Context, l *link) error {
	root := fromHome(b.options.Root)
	if !strings.HasPrefix(root, "/") && !strings.HasPrefix(root, "./") {
		root = "./" + root // neither an option, nor for CDPATH
	}
	_, err := install.Shell{
		Name: l.host, In: l.in, Out: l.out, Abort: func() { _ = l.client.Close() }, Close: l.Close, Explain: l.stderr.Explain,
		Guests: b.guests, Progress: b.options.Progress,
	}.Start(ctx, root, `answer ready; exec "$guest" -keep "$root"`)
	switch {
	case errors.Is(err, install.ErrNoShell):
		return hint.For(err).Hint("the account needs a login shell that runs commands; try `ssh HOST /bin/sh -c true`")
	case errors.Is(err, install.ErrNoRoom):
		return hint.For(err).Hint("check the free space there, or set terminal.ssh_workspace_root to another folder")
	}
	return err
}

func (l *link) startShell() error {
	shell, err := l.client.StartShell(&l.stderr)
	if err != nil {
		return err
	}
	l.in, l.out = bufio.NewReader(shell.Output), shell.Input
	go func() {
		l.exit = shell.Wait()
		close(l.exited)
	}()
	return nil
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.in.Read(p)
	if err != nil {
		err = cmp.Or(l.Close(), err)
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	l.writing.Lock()
	n, err := l.out.Write(p)
	l.writing.Unlock()
	if err != nil {
		err = cmp.Or(l.Close(), err)
	}
	return n, err
}

// Close ends the keeper with its guest, and says why if it had failed.
func (l *link) Close() error { return l.close() }

func (l *link) hangUp() error {
	defer l.client.Close()
	go func() {
		l.writing.Lock()
		defer l.writing.Unlock()
		_ = l.out.Close() // on a dead connection it only waits
	}()
	select {
	case <-l.exited:
	case <-time.After(exitLimit):
		return fmt.Errorf("%s does not answer", l.host)
	}
	if l.exit == nil || errors.Is(l.exit, sshdial.ErrUnreachable) {
		return l.exit
	}
	return l.stderr.Explain(l.exit)
}

// fail closes the link after a request's error, and says whose that is.
func (l *link) fail(err error) error {
	cause := l.Close()
	if !errors.Is(err, backends.ErrLost) {
		return fmt.Errorf("on %s, %w", l.host, err)
	}
	return &backends.UnavailableError{Err: fmt.Errorf("Berth's guest has ended on %s: %w", l.host, cmp.Or(cause, err))} //nolint:staticcheck // a name
}

func (l *link) call(ctx context.Context, req keeper.Request, exchange func(*wire.Call) error) error {
	call := l.conn.Open()
	defer call.Close()
	defer call.Within(ctx)()
	req.Place = l.place
	if err := call.Put(req); err != nil {
		return err
	}
	return exchange(call)
}

func (l *link) ask(ctx context.Context, req keeper.Request, result any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, askLimit, fmt.Errorf("there was no answer in %s", askLimit))
	defer cancel()
	return l.call(ctx, req, func(call *wire.Call) error { return call.Ask(result, nil, nil) })
}

// enter returns the stream to a new guest. A failure to start that is the stream's.
func (l *link) enter(environment string) (io.ReadWriteCloser, error) {
	call := l.conn.Open()
	if err := errors.Join(call.Put(keeper.Request{Action: keeper.Enter, Place: l.place, Environment: environment}), call.Send()); err != nil {
		return nil, l.fail(err)
	}
	return stream{call.Stream(), l}, nil
}

type stream struct {
	io.ReadWriter
	link *link
}

func (s stream) Close() error { return s.link.Close() }

// Packs is what [backends.Sandbox.Packs] looks for.
func (s stream) Packs() change.Files { return s.link.folder(keeper.Packs) }

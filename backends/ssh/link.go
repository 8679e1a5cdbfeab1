package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/install"
	"github.com/berth/berth/backends/internal/keeper"
	"github.com/berth/berth/backends/internal/sshdial"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
)

// askLimit is for the slowest request, which removes a workspace.
const askLimit = 10 * time.Minute

// link leads to one keeper, over one carrier after another.
type link struct {
	host   string
	place  keeper.Place
	stream *wire.HostLink
	conn   *wire.Conn
}

// dial logs in and starts a keeper.
func (b *Backend) dial(ctx context.Context) (*link, error) {
	first, err := b.startCarrier(ctx, `-keep "$root"`, b.options.Progress)
	if err != nil {
		return nil, err
	}
	stream := wire.NewHostLink(first, first.host, b.redial)
	return &link{host: first.host, place: b.options.Place, stream: stream, conn: wire.NewConn(stream, nil)}, nil
}

// redial is a [wire.Redial]. A login that the host refuses is not tried again.
func (b *Backend) redial(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
	next, err := b.startCarrier(ctx, "-attach "+socket, nil)
	if errors.Is(err, sshdial.ErrUnreachable) || errors.Is(err, install.ErrNoShell) || errors.Is(err, errNoSession) {
		return nil, &backends.UnavailableError{Err: err}
	} else if err != nil {
		return nil, err
	}
	if _, err := next.in.ReadByte(); err != nil { // the line break
		return nil, &backends.UnavailableError{Err: cmp.Or(next.Close(), err)}
	}
	return next, nil
}

// Close ends the keeper with its guest, and says why if it had failed.
func (l *link) Close() error { return l.stream.Close() }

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
	ctx, cancel := awake.WithTimeoutCause(ctx, askLimit, fmt.Errorf("there was no answer in %s", askLimit))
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

// HostLink is what [wire.LinkOf] looks for.
func (s stream) HostLink() *wire.HostLink { return s.link.stream }

// Packs is what [backends.Sandbox.Packs] looks for.
func (s stream) Packs() change.Files { return s.link.folder(keeper.Packs) }

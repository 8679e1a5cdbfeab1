package ssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/install"
	"github.com/berth/berth/backends/internal/sshdial"
	"github.com/berth/berth/backends/internal/wire"
)

// Name implements [backends.Host].
func (b *Backend) Name() string { return b.options.Login.Host }

// Deliver implements [backends.Host].
func (b *Backend) Deliver(ctx context.Context, bundles ...backends.Bundle) error {
	for _, bundle := range bundles {
		if err := b.bundles.Add(bundle); err != nil {
			return err
		}
	}
	if b.planned == nil {
		if _, err := b.Plan(ctx); err != nil {
			return err
		}
	}
	return b.deliver(ctx, b.planned)
}

// Start implements [backends.Host].
func (b *Backend) Start(ctx context.Context, commands string) (string, io.ReadWriteCloser, error) {
	dialer, err := b.options.Logins.dialer(b.options.Login)
	if err != nil {
		return "", nil, err
	}
	client, err := dialer.Dial(ctx)
	if err != nil {
		return "", nil, &backends.UnavailableError{Err: err}
	}
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	s := &shellStream{client: client}
	if s.shell, err = client.StartShell(&s.stderr); err != nil {
		return "", nil, errors.Join(fmt.Errorf("cannot start a shell on %s: %w", b.Name(), err), client.Close())
	}
	s.output = bufio.NewReader(s.shell.Output)
	answer, err := install.Shell{
		Name: b.Name(), In: s.output, Out: s.shell.Input, Abort: func() { _ = s.Close() }, Close: s.Close, Explain: s.stderr.Explain,
		Guests: b.guests, Progress: b.options.Progress,
	}.Start(ctx, b.rootForShell(), commands)
	if err != nil {
		_ = s.Close() // the error says more
		return "", nil, cmp.Or(ctx.Err(), err)
	}
	return answer, s, nil
}

// A shellStream is the input and output of a shell that has a connection to itself.
type shellStream struct {
	client sshdial.Client
	shell  *sshdial.Shell
	output *bufio.Reader
	stderr wire.Complaint
}

func (s *shellStream) Read(p []byte) (int, error) {
	n, err := s.output.Read(p)
	if err != nil {
		err = s.stderr.Explain(cmp.Or(s.shell.Wait(), err))
	}
	return n, err
}

func (s *shellStream) Write(p []byte) (int, error) { return s.shell.Input.Write(p) }

func (s *shellStream) Close() error {
	_ = s.client.Close() // the connection may have broken
	return nil
}

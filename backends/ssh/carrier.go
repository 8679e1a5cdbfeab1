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

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/install"
	"github.com/berth/berth/backends/internal/sshdial"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// carrier is one connection to the host, with one session on it: first a shell,
// and then the program that takes the shell's place.
type carrier struct {
	host   string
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
}

var errNoSession = errors.New("cannot start a shell")

// startCarrier logs in, and runs the guest with these words for its arguments.
func (b *Backend) startCarrier(ctx context.Context, words string, progress backends.Progress) (*carrier, error) {
	client, err := b.dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &carrier{host: b.dialer.String(), client: client, exited: make(chan struct{})}
	c.close = sync.OnceValue(c.hangUp)
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	if err := c.startShell(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w on %s: %w", errNoSession, c.host, cmp.Or(ctx.Err(), client.Err(), err)), client.Close())
	}
	if err := b.startGuest(ctx, c, words, progress); err != nil {
		_ = c.Close() // the error says more
		return nil, cmp.Or(ctx.Err(), err)
	}
	return c, nil
}

// rootForShell returns Berth's folder on the host, in a form that is neither an option nor looked up in CDPATH.
func (b *Backend) rootForShell() string {
	root := fromHome(b.options.Root)
	if strings.HasPrefix(root, "/") || strings.HasPrefix(root, "./") {
		return root
	}
	return "./" + root
}

// startGuest has the guest take the shell's place.
func (b *Backend) startGuest(ctx context.Context, c *carrier, words string, progress backends.Progress) error {
	_, err := install.Shell{
		Name: c.host, In: c.in, Out: c.out, Abort: func() { _ = c.client.Close() }, Close: c.Close, Explain: c.stderr.Explain,
		Guests: b.guests, Progress: progress,
	}.Start(ctx, b.rootForShell(), `answer ready; exec "$guest" `+words)
	switch {
	case errors.Is(err, install.ErrNoShell):
		return hint.For(err).Hint("the account needs a login shell that runs commands; try `ssh HOST /bin/sh -c true`")
	case errors.Is(err, install.ErrNoRoom):
		return hint.For(err).Hint("check the free space there, or set terminal.ssh_workspace_root to another folder")
	}
	return err
}

func (c *carrier) startShell() error {
	shell, err := c.client.StartShell(&c.stderr)
	if err != nil {
		return err
	}
	c.in, c.out = bufio.NewReader(shell.Output), shell.Input
	go func() {
		c.exit = shell.Wait()
		close(c.exited)
	}()
	return nil
}

func (c *carrier) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	if err != nil {
		err = cmp.Or(c.Close(), err)
	}
	return n, err
}

func (c *carrier) Write(p []byte) (int, error) {
	c.writing.Lock()
	n, err := c.out.Write(p)
	c.writing.Unlock()
	if err != nil {
		err = cmp.Or(c.Close(), err)
	}
	return n, err
}

// Close ends the program's input and then the connection. It says why if the program had failed.
func (c *carrier) Close() error { return c.close() }

func (c *carrier) hangUp() error {
	defer c.client.Close()
	go func() {
		c.writing.Lock()
		defer c.writing.Unlock()
		_ = c.out.Close() // on a dead connection it only waits
	}()
	select {
	case <-c.exited:
	case <-awake.After(wire.ExitLimit):
		return fmt.Errorf("%s does not answer", c.host)
	}
	if c.exit == nil || errors.Is(c.exit, sshdial.ErrUnreachable) {
		return c.exit
	}
	return c.stderr.Explain(c.exit)
}

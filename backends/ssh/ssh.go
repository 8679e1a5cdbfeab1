// Package ssh is the backend that runs commands on another machine, which needs
// only an account and /bin/sh. It uploads the guest, and starts that as a
// keeper, which makes the sandbox there as the local backend does here.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/keeper"
	"github.com/berth/berth/backends/internal/sshdial"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// How long a host that cannot be reached is tried again. A busy sshd turns
// some first attempts away, and a network that has worked may come back.
const (
	firstPatience     = 2 * time.Second
	reconnectPatience = 30 * time.Second
)

// Login says which host to log in to, and how.
type Login = sshdial.Options

// Place describes the sandbox on the host. Its Project may begin with ~.
type Place = keeper.Place

// Options describe one sandbox.
type Options struct {
	Login Login
	// Logins may be nil.
	Logins *Logins
	// Root is the folder on the host that holds all of Berth's files. It may begin with ~, or be relative to the home.
	Root  string
	Place Place
	// Progress may be nil.
	Progress backends.Progress
}

// Backend is a [backends.Backend].
type Backend struct {
	options Options
	guests  backends.Guests
	dialer  *sshdial.Dialer
	layout  backends.Layout
	bundles backends.Bundles
	// bundlesPath is the folder in which commands find the bundles.
	bundlesPath string
	// planned is the link on which Plan has run, until Connect takes it.
	planned *link
	// environment is the key of the one that a new sandbox starts from.
	environment string
}

// New returns a backend, and touches nothing yet.
func New(options Options, guests backends.Guests) *Backend {
	options.Place.Project = fromHome(options.Place.Project)
	options.Logins = cmp.Or(options.Logins, new(Logins))
	return &Backend{options: options, guests: guests}
}

// fromHome returns an absolute path, or one that is relative to the home.
func fromHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return "." + path[1:]
	}
	return path
}

// Plan implements [backends.Backend]. It logs in, since only the host knows what it can enforce.
func (b *Backend) Plan(ctx context.Context) (layout backends.Layout, err error) {
	if b.layout, err = b.plan(ctx, firstPatience); err != nil {
		return layout, err
	}
	layout = b.layout
	layout.Remote, layout.Far = true, true
	// This machine is out of reach either way, so the session goes on.
	if obstacle := layout.Unconfined; obstacle != nil {
		layout.Unconfined = nil
		layout.Notices = append(layout.Notices, fmt.Sprintf("on %s, %s. They run with all the rights of that account; to change that, %s", b.dialer, obstacle.Cause, obstacle.Cure))
	}
	return layout, nil
}

func (b *Backend) plan(ctx context.Context, patience time.Duration) (layout backends.Layout, err error) {
	_ = b.dropPlan() // an earlier plan's link, if any
	l, err := b.open(ctx, patience)
	if err != nil {
		return layout, err
	}
	var planned keeper.Planned
	if err := l.ask(ctx, keeper.Request{Action: keeper.Plan}, &planned); err != nil {
		return layout, l.fail(err)
	}
	if planned.NetworkRefusal != nil {
		return layout, l.fail(&backends.NetworkError{Err: planned.NetworkRefusal})
	}
	b.planned = l
	b.bundlesPath = planned.Bundles
	return planned.Layout, nil
}

// Connect implements [backends.Backend]. Each stream has a connection of its own.
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	if err := b.replan(ctx); err != nil {
		return nil, err
	}
	l := b.planned
	b.planned = nil
	if err := b.deliver(ctx, l); err != nil {
		return nil, l.fail(err)
	}
	return l.enter(b.environment)
}

// replan makes a new link with the same plan, unless the planned link still works.
func (b *Backend) replan(ctx context.Context) error {
	if b.planned != nil && b.planned.conn.Err() == nil {
		return nil
	}
	now, err := b.plan(ctx, reconnectPatience)
	if err != nil {
		return err
	}
	if now.Confined != b.layout.Confined || now.Network != b.layout.Network || now.Workspace != b.layout.Workspace || now.State != b.layout.State {
		return errors.Join(hint.Errorf("%s no longer confines commands as it did when the turn began", b.dialer).
			Hint("`berth doctor` checks it"), b.dropPlan())
	}
	return nil
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(ctx context.Context) error {
	return b.askOnce(ctx, keeper.Request{Action: keeper.Destroy}, nil)
}

// askOnce makes a request that needs no plan, on a link of its own.
func (b *Backend) askOnce(ctx context.Context, req keeper.Request, result any) error {
	l, err := b.open(ctx, firstPatience)
	if err != nil {
		return err
	}
	if err := l.ask(ctx, req, result); err != nil {
		return l.fail(err)
	}
	return l.Close()
}

// Close implements [backends.Backend].
func (b *Backend) Close() error {
	b.bundles.Close()
	return b.dropPlan()
}

// dropPlan closes the link on which Plan has run, unless Connect has taken it.
func (b *Backend) dropPlan() error {
	l := b.planned
	b.planned = nil
	if l == nil {
		return nil
	}
	return l.Close()
}

// open logs in and starts a keeper.
func (b *Backend) open(ctx context.Context, patience time.Duration) (l *link, err error) {
	if b.dialer == nil {
		if b.options.Login.Host == "" {
			return nil, hint.Errorf("the ssh backend needs a host").Hint("berth config set terminal.ssh_host HOST")
		}
		if b.dialer, err = b.options.Logins.dialer(b.options.Login); err != nil {
			return nil, err
		}
	}
	deadline := awake.Now().Add(patience)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		b.options.Progress.Report("connecting to "+b.dialer.String(), 0, 0)
		if l, err = b.dial(ctx); err == nil {
			return l, nil
		}
		if !errors.Is(err, sshdial.ErrUnreachable) || awake.Now().Add(pause).After(deadline) {
			return nil, &backends.UnavailableError{Err: err}
		}
		if backends.Pause(ctx, pause) != nil {
			return nil, ctx.Err()
		}
	}
}

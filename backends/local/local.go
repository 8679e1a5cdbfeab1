// Package local is the backend that runs commands on this machine, on a copy
// of the files, confined by bubblewrap.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/berth/berth/backends"
)

// Options describe one sandbox. All paths are absolute.
type Options struct {
	// Dir is the sandbox's own folder.
	Dir string
	// Guests is the folder that caches the guest program.
	Guests string
	// Compiling, if set, is called before the guest is compiled, which takes seconds.
	Compiling func()

	// Confine is auto, require or off. Network is open or none.
	Confine, Network string
	// HomeMode is auto, real or profile. Profile is the home for the last.
	HomeMode, Profile string

	// Checkout is the user's folder. Commands cannot see it, unless InPlace
	// makes it their workspace.
	Checkout string
	InPlace  bool
	// Git asks for a private git directory. Objects are the host's object
	// folders, which it may read.
	Git     bool
	Objects []string
	// Hidden are folders that commands must not see, wherever they are.
	Hidden []string
	// ReadPaths are more folders that commands may read.
	ReadPaths []string

	// Environ is the user's environment, from which only harmless variables
	// are taken. Extra is passed on as it is.
	Environ, Extra []string
}

// Backend is a [backends.Backend].
type Backend struct {
	options Options
	// jail is nil if commands are not confined.
	jail *jail
}

// New returns a backend, and touches nothing yet.
func New(options Options) *Backend {
	if options.Compiling == nil {
		options.Compiling = func() {}
	}
	return &Backend{options: options}
}

func (b *Backend) workspace() string {
	if b.options.InPlace {
		return b.options.Checkout
	}
	return filepath.Join(b.options.Dir, "workspace")
}

func (b *Backend) state() string { return filepath.Join(b.options.Dir, "state") }

// Plan implements [backends.Backend]. It tries bubblewrap rather than trust that it works.
func (b *Backend) Plan(ctx context.Context) (backends.Layout, error) {
	o := b.options
	if o.Network != "open" && o.Network != "none" {
		return backends.Layout{}, fmt.Errorf("the local backend cannot enforce terminal.network: %q\nhint: set it to none, or to open", o.Network)
	}
	bwrap, obstacle := "", errors.New("terminal.confine is off")
	if o.Confine != "off" {
		bwrap, obstacle = findBubblewrap(ctx, o.Network)
	}
	switch {
	case ctx.Err() != nil:
		return backends.Layout{}, ctx.Err()
	case obstacle == nil && o.HomeMode == "real" && o.Confine == "require":
		return backends.Layout{}, errors.New("terminal.home_mode: real lets commands write to your home, which terminal.confine: require forbids" +
			"\nhint: berth config unset terminal.home_mode")
	case obstacle == nil:
		return b.planConfined(bwrap)
	case o.Network == "none":
		return backends.Layout{}, fmt.Errorf("terminal.network: none cannot be enforced: %w\nhint: %s", obstacle, cure(o.Confine))
	case o.Confine == "require":
		return backends.Layout{}, fmt.Errorf("commands cannot be confined, as terminal.confine requires: %w\nhint: %s", obstacle, cure(o.Confine))
	}
	layout := b.planUnconfined()
	if o.Confine != "off" {
		layout.Unconfined = fmt.Errorf("commands cannot be confined: %w\nhint: %s", obstacle, cure(o.Confine))
	}
	return layout, nil
}

func cure(confine string) string {
	switch {
	case confine == "off":
		return "berth config unset terminal.confine"
	case runtime.GOOS == "linux":
		return "install bubblewrap (apt install bubblewrap) and allow it user namespaces"
	}
	return "run Berth on Linux, for example inside docker or a virtual machine"
}

func (b *Backend) planUnconfined() backends.Layout {
	o := b.options
	host := readHost(o)
	home := host.home
	if o.HomeMode == "profile" {
		home = o.Profile
	}
	layout := backends.Layout{
		Network: "open", Workspace: b.workspace(), Borrowed: o.InPlace, Objects: o.Objects,
		State: b.state(), Scratch: b.state(),
		// Should a command delete .git, git must not find a repository further up.
		Env: host.environment(home, append([]string{"GIT_CEILING_DIRECTORIES=" + o.Dir}, o.Extra...)),
	}
	if o.Git && !o.InPlace {
		layout.GitDir = filepath.Join(layout.Workspace, ".git")
	}
	return layout
}

// Connect implements [backends.Backend].
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	guest, err := backends.GuestProgram(ctx, b.options.Guests, runtime.GOOS, runtime.GOARCH, b.options.Compiling)
	if err != nil {
		return nil, err
	}
	// What the guest knows of a workspace that is gone would mislead.
	if _, err := os.Stat(b.workspace()); err != nil && !b.options.InPlace {
		if err := b.Destroy(ctx); err != nil {
			return nil, err
		}
	}
	err = errors.Join(os.MkdirAll(b.state(), 0o700), os.MkdirAll(b.workspace(), 0o777), os.MkdirAll(b.options.Profile, 0o700))
	if err != nil {
		return nil, err
	}
	if b.jail == nil {
		return start([]string{guest}, nil)
	}
	startJail := func() (io.ReadWriteCloser, error) { return b.jail.start(guest, b.options.Dir) }
	if b.jail.placeholder != "" {
		return withPlaceholder(b.jail.placeholder, startJail)
	}
	return startJail()
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(context.Context) error {
	if os.RemoveAll(b.options.Dir) == nil {
		return nil
	}
	// Commands may have left folders that even their owner cannot write to.
	_ = filepath.WalkDir(b.options.Dir, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what is left
		}
		return nil
	})
	return os.RemoveAll(b.options.Dir)
}

// Package jail makes a sandbox on the machine that it runs on, confined by
// bubblewrap or else held by Landlock. The host uses it for the local backend,
// and the guest on an SSH host, so it uses no library but the standard one.
package jail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/prepared"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

// Options describe one sandbox. All paths are absolute.
type Options struct {
	// Dir is the sandbox's own folder.
	Dir string

	// Confine is auto, require or off. Network is open, allowlist or none. If it
	// is empty, it is allowlist where that can be enforced, and else open.
	Confine, Network string
	// HomeMode is auto, real or profile. The sandbox has a home of its own with the last, and
	// with auto where bubblewrap or Landlock holds commands.
	HomeMode string
	// Environments has the repository's prepared environments. It may be empty.
	Environments prepared.Store

	// Checkout is the user's folder. Commands cannot see it, unless InPlace
	// makes it their workspace. AsItIs then leaves it its path and its git directories.
	Checkout        string
	InPlace, AsItIs bool
	// Git asks for a private git directory. Shelf is the folder with the packs that
	// the repository's sandboxes share. Those of other repositories lie beside it.
	Git   bool
	Shelf string
	// Hidden are folders that commands must not see, wherever they are.
	Hidden []string
	// ReadPaths are more folders that commands may read.
	ReadPaths []string

	// Environ is the user's environment, from which only harmless variables
	// are taken. Extra is passed on as it is.
	Environ, Extra []string

	Ceilings ceiling.Settings

	// LandlockLimit, if set, is the newest version of Landlock to use, as on an older kernel.
	LandlockLimit int
}

func (o Options) workspace() string {
	if o.InPlace {
		return o.Checkout
	}
	return filepath.Join(o.Dir, prepared.Workspace)
}

func (o Options) home() string { return filepath.Join(o.Dir, prepared.Home) }

func (o Options) state() string { return filepath.Join(o.Dir, "state") }

// history holds the packs and the LFS content that git in the sandbox may read. Commands cannot write there.
func (o Options) history() string { return filepath.Join(o.Dir, "history") }

// PackDir returns the object folder that the host fills.
func (o Options) PackDir() string { return filepath.Join(o.history(), "objects") }

func (o Options) rustup() string { return filepath.Join(o.Dir, "rustup") }

// Site is a sandbox that has been planned.
type Site struct {
	Layout  wire.Layout
	options Options
	host    host
	limits  ceiling.Limits
	// jail is nil without bubblewrap. Commands then have the TempDir of the limits for their TMPDIR.
	jail *jail
	// fence is set where Landlock stands in.
	fence *fence
}

// Plan makes no sandbox. It tries bubblewrap rather than trust that it works.
func Plan(ctx context.Context, o Options, findGuest GuestFinder) (*Site, error) {
	chosen := o.Network
	if o.Network = cmp.Or(chosen, "allowlist"); !slices.Contains([]string{"open", "allowlist", "none"}, o.Network) {
		return nil, hint.Errorf("bubblewrap cannot enforce terminal.network: %q", o.Network).
			Hint("set it to allowlist, none or open")
	}
	limits, err := o.Ceilings.Resolve()
	if err != nil {
		return nil, err
	}
	site := &Site{options: o, limits: limits, Layout: wire.Layout{System: runtime.GOOS + "/" + runtime.GOARCH, Network: o.Network, Borrowed: o.InPlace}}
	host := readHost(o)
	site.host = host
	bwrap, obstacle := findWall(ctx, o, host, findGuest)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case obstacle == nil && o.HomeMode == "real" && o.Confine == "require":
		return nil, hint.Errorf("terminal.home_mode: real lets commands write to your home, which terminal.confine: require forbids").
			Hint("berth config unset terminal.home_mode")
	case obstacle == nil:
		site.Layout.Wall = wire.Bubblewrap
		site.limits.Mounts, site.limits.Sized, site.limits.Namespaces = scratchDirs, bwrap.sizes, true
		return site, site.planConfined(bwrap.path, host)
	case chosen != "" && chosen != "open":
		return nil, &wire.NetworkError{Err: fmt.Errorf("terminal.network: %s cannot be enforced: %w", chosen, obstacle)}
	case o.Confine == "require":
		return nil, fmt.Errorf("commands cannot be confined, as terminal.confine requires: %w", obstacle)
	}
	site.Layout.Network = "open"
	return site, site.planWithoutBubblewrap(host, obstacle)
}

// findWall returns bubblewrap, or what keeps it from confining commands and the cure.
func findWall(ctx context.Context, o Options, h host, findGuest GuestFinder) (bwrap bubblewrap, obstacle error) {
	switch {
	case o.Confine == "off":
		return bwrap, hint.Errorf("terminal.confine is off").Hint("berth config unset terminal.confine")
	case runtime.GOOS != "linux":
		return bwrap, hint.Errorf("bubblewrap needs Linux").Hint("use --backend docker")
	case o.AsItIs && within(resolve(h.home), resolve(o.Checkout)):
		return bwrap, hint.Errorf("the workspace %s holds the home folder", o.Checkout).
			Hint("set terminal.cwd to a project's folder")
	}
	bwrap, missing := findBubblewrap(ctx, h, o.Network, findGuest)
	if missing != nil {
		return bwrap, missing
	}
	return bwrap, nil
}

func (s *Site) planWithoutBubblewrap(h host, obstacle error) error {
	o, home := s.options, h.home
	if missing, ok := errors.AsType[*noBubblewrap](obstacle); ok {
		abi, err := findLandlock(o)
		if err == nil {
			return s.planFence(abi, h, missing)
		}
		obstacle = &noBubblewrap{fmt.Errorf("%w, and Landlock cannot %w", missing.cause, err), missing.cure}
	}
	if o.Confine != "off" {
		s.Layout.Unconfined = &wire.Obstacle{Cause: "commands cannot be confined: " + hint.Cause(obstacle), Cure: strings.Join(hint.All(obstacle), "; ")}
	}
	if o.HomeMode == "profile" {
		home = o.home()
	}
	s.planBare(h, home)
	return nil
}

// planBare lays out a sandbox whose paths are the host's own.
func (s *Site) planBare(h host, home string) {
	o, layout := s.options, &s.Layout
	layout.Workspace, layout.State, layout.Scratch = o.workspace(), o.state(), o.state()
	s.limits.TempDir = chooseTemp(o.Dir)
	// Should a command delete .git, git must not find a repository further up.
	layout.Env = h.environment(home, slices.Concat([]string{"GIT_CEILING_DIRECTORIES=" + o.Dir}, o.Extra, []string{"TMPDIR=" + s.limits.TempDir}))
	if o.Git && !o.InPlace {
		layout.GitDir = filepath.Join(layout.Workspace, ".git")
		layout.Packs = o.PackDir()
	}
}

// Start makes the sandbox, unless it is still there, and returns the stream to a guest in it.
// A new sandbox gets a copy of the environment with the given key, if there is one.
func (s *Site) Start(guest, environment string) (io.ReadWriteCloser, error) {
	o := s.options
	// What the guest knows of a workspace that is gone would mislead.
	isNew := !o.InPlace && !exists(o.workspace())
	if isNew {
		if err := change.RemoveAll(o.Dir); err != nil {
			return nil, err
		}
	}
	if isNew && environment != "" {
		return s.startPrepared(guest, environment)
	}
	stream, err := s.start(guest)
	if !errors.Is(err, errNoOverlay) {
		return stream, err
	}
	if err := o.dropEnvironment(); err != nil {
		return nil, err
	}
	return s.start(guest)
}

func (s *Site) start(guest string) (io.ReadWriteCloser, error) {
	o := s.options
	if err := errors.Join(os.MkdirAll(o.state(), 0o700), os.MkdirAll(o.workspace(), 0o777), os.MkdirAll(o.home(), 0o700)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(o.PackDir(), "pack"), 0o755); err != nil {
		return nil, err
	}
	if s.jail == nil && exists(o.overlay()) {
		return nil, errNoOverlay
	}
	if s.jail == nil {
		return withTemp(s.limits.TempDir, func() (io.ReadWriteCloser, error) { return s.startBare(guest) })
	}
	return WithPlaceholder(s.jail.placeholder, func() (io.ReadWriteCloser, error) { return s.startConfined(guest) })
}

func (s *Site) startBare(guest string) (io.ReadWriteCloser, error) {
	o := s.options
	if s.fence != nil {
		return s.startFenced(guest)
	}
	if err := takeBack(filepath.Join(o.Dir, prepared.Workspace), o.state(), o.home()); err != nil {
		return nil, err
	}
	return s.startBounded([]string{guest}, nil, nil)
}

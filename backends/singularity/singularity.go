// Package singularity is the backend that runs commands in a container of
// Apptainer's or Singularity's on this machine. The container lasts as long as
// its stream. Its files are in a folder, which stays until it is destroyed.
package singularity

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/internal/hint"
)

// Options describe one sandbox. All paths are absolute. Its Image is a file, a folder, or docker:// and a
// name in a registry. Its HomeMode is auto or profile, and its Session, Lifetime and Existing do not count.
type Options struct {
	backends.Container
	// Dir is the sandbox's own folder.
	// Images keeps what has been pulled. Sandboxes may share the last two.
	Dir, Images string

	// Untrusted says that the user has not chosen Image. It is then a name in a registry, whatever it looks like.
	Untrusted bool
	// Hidden are paths that an image's folder must not hold.
	Hidden []string
}

// Backend is a [backends.Backend].
type Backend struct {
	options Options
	guests  backends.Guests

	bundles backends.Bundles

	// What Plan has found.
	program *program
	image   image
	network string
	limits  []string
}

// New returns a backend, and touches nothing yet.
func New(options Options, guests backends.Guests) *Backend {
	return &Backend{options: options, guests: guests}
}

// Plan implements [backends.Backend].
func (b *Backend) Plan(ctx context.Context) (layout backends.Layout, err error) {
	o := b.options
	if o.HomeMode == "real" {
		return layout, hint.Errorf("the singularity backend never mounts your home, as terminal.home_mode: real asks").
			Hint("set it to auto")
	}
	if b.image, err = findImage(o); err != nil {
		return layout, err
	}
	if b.network, err = chooseNetwork(o.Network); err != nil {
		return layout, err
	}
	layout = b.layout()
	if b.program, err = findProgram(ctx, o.Environ); err != nil {
		return layout, &backends.UnavailableError{Err: err}
	}
	if err := b.program.checkSite(); err != nil {
		return layout, err
	}
	var notice string
	if b.limits, notice, err = b.program.chooseLimits(o); notice != "" {
		layout.Notices = append(layout.Notices, notice)
	}
	if b.unpacks() {
		layout.Notices = append(layout.Notices, "this user cannot open /dev/fuse, so the image is unpacked at each start; a folder as terminal.singularity_image is quicker")
	}
	return layout, err
}

// chooseNetwork knows the one way to forbid a network of the container's own, which Apptainer's guide suggests to sites.
func chooseNetwork(chosen string) (string, error) {
	most, _ := os.ReadFile("/proc/sys/user/max_net_namespaces") // without it, nothing is known to be forbidden
	switch forbidden := strings.TrimSpace(string(most)) == "0"; {
	case !slices.Contains([]string{"", "open", "allowlist", "none"}, chosen):
		return "", hint.Errorf("the singularity backend cannot enforce terminal.network: %q", chosen).
			Hint("set it to allowlist, none or open")
	case !forbidden:
		return cmp.Or(chosen, "allowlist"), nil
	case chosen == "" || chosen == "open":
		return "open", nil
	}
	return "", &backends.NetworkError{Err: hint.Errorf("terminal.network: %s cannot be enforced: this machine forbids network namespaces", chosen).
		Hint("ask its administrator to raise user.max_net_namespaces")}
}

func (b *Backend) layout() backends.Layout {
	o := b.options
	layout := o.Layout(jail.WorkspacePath)
	layout.System = "linux/" + runtime.GOARCH
	layout.Network, layout.HostNetwork = b.network, b.network == "open"
	if o.Network == "" && b.network == "open" {
		layout.Notices = []string{"this machine forbids network namespaces, so the sandbox's network is open"}
	}
	return layout
}

// AddBundle implements [backends.Bundler].
func (b *Backend) AddBundle(bundle backends.Bundle) (string, error) {
	return jail.BundlePath(bundle.Key), b.bundles.Add(bundle)
}

// Connect implements [backends.Backend].
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	guest, err := b.guests.Program(ctx, "linux", runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	if err := b.obtain(ctx, guest); err != nil {
		return nil, err
	}
	if err := b.prepare(); err != nil {
		return nil, fmt.Errorf("cannot make the sandbox's folders: %w", err)
	}
	stream, err := b.start(ctx, guest)
	optional := b.limits != nil && b.options.CPUs == 0 && b.options.MemoryOptional // the user has asked for no limit
	// A batch job may have the variables of a login whose systemd it cannot reach.
	if err != nil && optional && strings.Contains(err.Error(), "cgroup") {
		b.limits = nil
		if b.options.Notice != nil {
			b.options.Notice(b.program.name + " cannot limit the container's memory or processes here")
		}
		stream, err = b.start(ctx, guest)
	}
	if err != nil && ctx.Err() == nil {
		err = hint.Errorf("%s cannot start a container from %s: %w", b.program.name, b.image, err).Hint("%s", cure(err.Error()))
	}
	return stream, err
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(context.Context) error { return change.RemoveAll(b.options.Dir) }

// Close implements [backends.Backend].
func (b *Backend) Close() error {
	b.bundles.Close()
	return nil
}

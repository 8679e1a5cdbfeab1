package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/program"
)

// Plan implements [backends.Backend].
func (b *Backend) Plan(ctx context.Context) (layout backends.Layout, err error) {
	o := b.options
	if !slices.Contains([]string{"open", "allowlist", "none"}, o.Network) {
		return layout, hint.Errorf("the docker backend cannot enforce terminal.network: %q", o.Network).
			Hint("set it to allowlist, none or open")
	}
	if b.volumes, err = parseVolumes(o.Volumes); err != nil {
		return layout, err
	}
	if err := b.open(ctx); err != nil {
		return b.layout(), err
	}
	ctx, cancel := context.WithTimeout(ctx, engineLimit)
	defer cancel()
	if b.info, err = b.engine.Info(ctx); err != nil {
		return b.layout(), &backends.UnavailableError{Err: fmt.Errorf("the Docker daemon at %s does not describe itself: %w", o.Address.Host, err)}
	}
	layout = b.layout()
	notices, err := b.checkLimits()
	layout.Notices = append(layout.Notices, notices...)
	return layout, errors.Join(err, b.checkEngine())
}

func (b *Backend) layout() backends.Layout {
	o := b.options
	layout := o.Layout(jail.WorkspacePath)
	layout.System = b.info.OSType + "/" + cmp.Or(program.CPU(b.info.Architecture), b.info.Architecture)
	layout.Far = b.engine != nil && !b.engine.Near()
	layout.Borrowed = o.Mount != ""
	// A worktree's .git is a file, over which only another file can be mounted.
	if info, err := os.Stat(o.Mount + "/.git"); o.Git && layout.Borrowed && (err != nil || !info.IsDir()) {
		layout.GitDir = jail.StatePath + "/git"
	}
	for _, v := range b.volumes {
		if rest, inside := v.inWorkspace(); inside {
			layout.Foreign = append(layout.Foreign, rest)
		}
		if opening := v.opening(); opening != "" {
			layout.Confined = false
			layout.Notices = append(layout.Notices, fmt.Sprintf("terminal.docker_volumes lets commands %s, so they do not count as confined", opening))
		}
	}
	return layout
}

func (b *Backend) checkEngine() error {
	switch {
	case b.info.OSType != "linux":
		return hint.Errorf("the Docker daemon at %s runs %s containers", b.options.Address.Host, b.info.OSType).
			Hint("switch it to Linux containers")
	case b.options.Mount != "" && !b.engine.Near():
		return hint.Errorf("terminal.docker_mount_cwd_to_workspace needs a Docker daemon on this machine, and %s is reached over a network", b.options.Address.Host).
			Hint("set it to false; the files are then copied, and the work still comes back")
	}
	return nil
}

// checkLimits refuses a limit that the user has set and the engine would drop.
func (b *Backend) checkLimits() (notices []string, err error) {
	const cure = "a rootless daemon needs cgroup v2, with the controllers delegated to its user"
	o, capable := b.options, b.info.CgroupDriver != "none"
	switch lacksMemory := o.Memory > 0 && (!capable || !b.info.MemoryLimit); {
	case o.CPUs > 0 && (!capable || !b.info.CPUCfsQuota):
		return nil, hint.Errorf("this Docker daemon cannot enforce terminal.container_cpu").Hint("set it to 0; %s", cure)
	case lacksMemory && !o.MemoryOptional:
		return nil, hint.Errorf("this Docker daemon cannot enforce terminal.container_memory").Hint("set it to 0; %s", cure)
	case lacksMemory || !capable || !b.info.PidsLimit:
		notices = append(notices, "this Docker daemon cannot limit the container's memory or processes; "+cure)
	}
	return notices, nil
}

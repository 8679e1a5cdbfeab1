package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	dockervolume "github.com/docker/docker/api/types/volume"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/depot"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// labelBundle marks a volume that holds a bundle, and has its key.
const labelBundle = "berth.bundle"

// AddBundle implements [backends.Bundler]. A bundle is a volume, since the engine may not see this machine's files.
// A container that was made without the bundle cannot gain a mount. It keeps its files, and gets a copy of its own.
func (b *Backend) AddBundle(bundle backends.Bundle) (string, error) {
	return jail.BundlePath(bundle.Key), b.bundles.Add(bundle)
}

// bundleMount has the engine make the volume if there is none, and put nothing of the image's into it.
func bundleMount(key, target string, readOnly bool) mount.Mount {
	return mount.Mount{
		Type: mount.TypeVolume, Source: "berth-bundle-" + key, Target: target, ReadOnly: readOnly,
		VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: map[string]string{labelBundle: key}},
	}
}

// deliver sees to it that the bundles in a container are whole. The container's guest must be running, or its lifetime could end.
func (b *Backend) deliver(ctx context.Context, id string, s *spec) error {
	ctx, cancel := awake.WithTimeout(ctx, depot.Limit)
	defer cancel()
	for _, bundle := range b.bundles.All {
		if loader := bundle.Loader(); loader != "" {
			if _, err := b.stat(ctx, id, loader); cerrdefs.IsNotFound(err) {
				return depot.NoLoader("the image "+s.config.Image, loader)
			}
		}
		if marker, err := b.stat(ctx, id, jail.BundlePath(bundle.Key)+"/"+depot.Marker); err == nil && marker.Mode.IsRegular() {
			continue
		}
		if err := b.send(ctx, id, s, bundle); err != nil {
			return hint.Errorf("cannot send %s to the Docker daemon: %w", bundle.Key, err).
				Default("check the daemon's free space with `docker system df`, and try again")
		}
	}
	return nil
}

func (b *Backend) stat(ctx context.Context, id, path string) (container.PathStat, error) {
	ctx, cancel := awake.WithTimeout(ctx, engineLimit)
	defer cancel()
	return b.engine.ContainerStatPath(ctx, id, path)
}

func (b *Backend) send(ctx context.Context, id string, s *spec, bundle backends.Bundle) error {
	found, err := b.engine.ContainerInspect(ctx, id)
	if err != nil {
		return err
	}
	shared := bundleMount(bundle.Key, jail.BundlePath(bundle.Key), true)
	if !slices.ContainsFunc(found.Mounts, func(m container.MountPoint) bool { return m.Name == shared.Source }) {
		return b.sendInto(ctx, id, shared.Target, bundle)
	}
	b.sweepBundles(ctx)
	return b.fillVolume(ctx, s, bundle)
}

// fillVolume uses a container of its own, the only kind that can write to the volume. Nothing but the guest runs there.
func (b *Backend) fillVolume(ctx context.Context, session *spec, bundle backends.Bundle) (err error) {
	target := "/berth-" + rand.Text() // where the image can have neither a link nor a volume
	s := &spec{config: session.config, host: session.host}
	s.config.Cmd = []string{"-hold", "30s"}
	s.config.Labels = map[string]string{labelSpec: "filler", labelBundle: bundle.Key}
	s.host.NetworkMode = "none"
	s.host.Binds = nil
	s.host.Mounts = []mount.Mount{bundleMount(bundle.Key, target, false)}
	id, err := b.create(ctx, s)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.remove(context.WithoutCancel(ctx), id)) }()
	// This guest keeps the container for as long as Berth lives.
	holder, err := startGuest(ctx, b.engine, id, "-resident")
	if err != nil {
		return err
	}
	defer holder.Close()
	return b.sendInto(ctx, id, target, bundle)
}

func (b *Backend) sendInto(ctx context.Context, id, dir string, bundle backends.Bundle) error {
	receiver, err := startGuest(ctx, b.engine, id, "-receive", dir)
	if err != nil {
		return err
	}
	defer receiver.Close()
	defer context.AfterFunc(ctx, receiver.attached.Close)()
	sender := depot.Sender{Dir: bundle.Dir, What: bundle.Key + " to Docker", Compress: !b.engine.Near(), Progress: b.options.Progress.Report}
	if err := sender.Send(receiver); err != nil {
		if !errors.As(err, new(*fs.PathError)) { // which is about a file on this machine
			err = cmp.Or(receiver.Close(), err)
		}
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// sweepBundles removes old volumes. The engine refuses for a volume that a container has, and the next sweep tries again.
func (b *Backend) sweepBundles(ctx context.Context) {
	list, _ := b.engine.VolumeList(ctx, dockervolume.ListOptions{Filters: filters.NewArgs(filters.Arg("label", labelBundle))})
	for _, found := range list.Volumes {
		if made, err := time.Parse(time.RFC3339, found.CreatedAt); err == nil && time.Since(made) > depot.StaleAfter {
			_ = b.engine.VolumeRemove(ctx, found.Name, false)
		}
	}
}

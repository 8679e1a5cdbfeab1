package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	cerrdefs "github.com/containerd/errdefs"

	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/awake"
)

// traits are what a container has to know of its image.
type traits struct {
	id, cpu, user string
	// volumes are the paths at which each container gets a volume.
	volumes []string
}

// obtain builds or pulls an image, if the engine lacks it.
func (b *Backend) obtain(ctx context.Context, image string) (t traits, err error) {
	if t, err = b.inspect(ctx, image); !cerrdefs.IsNotFound(err) {
		return t, err
	}
	if image == images.Name() {
		err = b.buildOnce(ctx)
	} else {
		err = b.pull(ctx, image)
	}
	if err != nil {
		return t, err
	}
	return b.inspect(ctx, image)
}

func (b *Backend) inspect(ctx context.Context, image string) (t traits, err error) {
	ctx, cancel := awake.WithTimeout(ctx, engineLimit)
	defer cancel()
	found, err := b.engine.ImageInspect(ctx, image)
	if err != nil {
		return t, fmt.Errorf("cannot use the image %q: %w", image, err)
	}
	t = traits{id: found.ID, cpu: found.Architecture}
	if found.Config != nil {
		t.user = found.Config.User
		t.volumes = slices.Collect(maps.Keys(found.Config.Volumes))
	}
	return t, nil
}

func (b *Backend) pull(ctx context.Context, image string) error {
	b.options.Progress.Report("pulling "+image, 0, 0)
	return b.engine.Pull(ctx, image, func(done, total int64) { b.options.Progress.Report("pulling "+image, done, total) })
}

// buildOnce has sessions that start together wait for one build.
func (b *Backend) buildOnce(ctx context.Context) error {
	waiting := func() { b.options.Progress.Report("waiting for another session to build the image", 0, 0) }
	return jail.ObtainImage(ctx, filepath.Join(b.guests.Dir, "image.lock"), "the build of Berth's image", waiting, func() error {
		if _, err := b.inspect(ctx, images.Name()); !cerrdefs.IsNotFound(err) {
			return err
		}
		return b.Build(ctx, images.Options{})
	})
}

// Build builds the default image. Its base is pulled, with the user's credentials, if the engine lacks it.
// The backend's own Environ and Progress take the place of those options' Environ and Step.
func (b *Backend) Build(ctx context.Context, options images.Options) error {
	if err := b.open(ctx); err != nil {
		return err
	}
	base := cmp.Or(options.Base, images.DefaultBase)
	if _, err := b.inspect(ctx, base); cerrdefs.IsNotFound(err) {
		if err := b.pull(ctx, base); err != nil {
			return fmt.Errorf("cannot get the base of Berth's image: %w; or build on an image at hand, with `berth image build --base IMAGE`", err)
		}
	}
	options.Environ = b.options.Environ
	options.Step = func(text string) { b.options.Progress.Report("building Berth's image: "+text, 0, 0) }
	return images.Build(ctx, b.engine, options)
}

package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// abandonedAfter is the age at which a container that was never started has no Berth to start it.
const abandonedAfter = 2 * engineLimit

// tidy returns the session's containers. It removes those of any session that
// cannot remove themselves, since they were never started.
func (b *Backend) tidy(ctx context.Context) (ours []container.Summary, err error) {
	ctx, cancel := awake.WithTimeout(ctx, engineLimit)
	defer cancel()
	all, err := b.engine.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", labelSpec))})
	for _, c := range all {
		if c.Labels[labelSession] == b.options.Session {
			ours = append(ours, c)
		} else if c.State == container.StateCreated && time.Since(time.Unix(c.Created, 0)) > abandonedAfter {
			_ = b.remove(ctx, c.ID) // the next session tries again
		}
	}
	return ours, err
}

// rejoin returns a stream into the session's container, if there is one that
// works and was made as it would be now. It removes any other.
func (b *Backend) rejoin(ctx context.Context, s *spec) (stream *stream) {
	containers, _ := b.tidy(ctx) // making a new one reports an engine that has gone
	for _, c := range containers {
		if stream == nil && s.fits(c) {
			if stream, _ = b.attach(ctx, c.ID, c.Labels[labelUser], s); stream != nil {
				continue
			}
		}
		_ = b.remove(ctx, c.ID) // else its lifetime ends it
	}
	return stream
}

// fits reports whether a container runs, and was made as the spec says.
func (s *spec) fits(c container.Summary) bool {
	return c.State == container.StateRunning && c.Labels[labelSpec] == s.config.Labels[labelSpec]
}

// remove returns once the container is gone, also if the engine was removing it already.
func (b *Backend) remove(ctx context.Context, id string) error {
	ctx, cancel := awake.WithTimeout(ctx, engineLimit)
	defer cancel()
	for {
		err := b.engine.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case err == nil || cerrdefs.IsNotFound(err):
			return nil
		case !cerrdefs.IsConflict(err):
			return fmt.Errorf("cannot remove the container %.12s: %w", id, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// create returns a running container that has the guest.
func (b *Backend) create(ctx context.Context, s *spec) (name string, err error) {
	image, err := b.obtain(ctx, s.config.Image)
	if err != nil {
		return "", err
	}
	guest, err := b.guestFor(ctx, image.cpu)
	if err != nil {
		return "", err
	}
	s.config.Labels[labelUser] = cmp.Or(s.config.Labels[labelUser], image.user, "0")
	b.options.Progress.Report("starting the container", 0, 0)
	// An interrupted request would leave the engine to finish it unseen.
	steady, cancel := awake.WithTimeout(context.WithoutCancel(ctx), engineLimit)
	defer cancel()
	name = "berth-" + b.options.Session + "-" + strings.ToLower(rand.Text()[:4])
	defer b.insure(name)()
	if err = b.createFromEnvironment(steady, s, name); cerrdefs.IsNotFound(err) {
		_, err = b.engine.ContainerCreate(steady, &s.config, &s.host, nil, nil, name)
	}
	if err != nil {
		return "", hint.Errorf("cannot make a container of %s: %w", s.config.Image, err).
			Hint("check the terminal.docker_* and container_* settings")
	}
	if err = b.engine.CopyToContainer(steady, name, "/", guest, container.CopyToContainerOptions{}); err == nil {
		err = b.engine.ContainerStart(steady, name, container.StartOptions{})
	}
	if err != nil {
		err = hint.Errorf("cannot start a container of %s: %w", s.config.Image, err).
			Hint("try `docker run --rm --entrypoint /bin/sh %s -c true`", s.config.Image)
		return "", errors.Join(err, b.remove(context.WithoutCancel(ctx), name))
	}
	return name, nil
}

// guestFor returns an archive with the guest for a CPU.
func (b *Backend) guestFor(ctx context.Context, cpu string) (io.Reader, error) {
	path, err := b.guests.Program(ctx, "linux", cpu)
	if err != nil {
		return nil, err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	archive := new(bytes.Buffer)
	w := tar.NewWriter(archive)
	err = errors.Join(
		w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "berth/", Mode: 0o755}),
		w.WriteHeader(&tar.Header{Name: jail.GuestPath[1:], Mode: 0o755, Size: int64(len(program))}),
	)
	_, _ = w.Write(program) // Close reports what is missing
	return archive, errors.Join(err, w.Close())
}

package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/internal/awake"
)

// An environment is an image: a layer over the sandbox's own image, with all that the preparation has changed.
var (
	_ backends.Environments = (*Backend)(nil)
	_ backends.Elevator     = (*Backend)(nil)
)

func environmentImage(key string) string { return "berth-environment:" + key }

// Survey implements [backends.Environments]. It builds or pulls the image, if the engine lacks that.
func (b *Backend) Survey(ctx context.Context) (survey backends.Survey, err error) {
	o := b.options
	if o.Store == "" || o.Mount != "" {
		return survey, nil
	}
	s, err := b.spec()
	if err != nil {
		return survey, err
	}
	containers, err := b.tidy(ctx)
	if survey.Resumes = slices.ContainsFunc(containers, s.fits); err != nil || survey.Resumes {
		return survey, err
	}
	base, err := b.obtain(ctx, s.config.Image)
	if err != nil || b.hasVolumeInTheWay(base) {
		return survey, err
	}
	survey.Fingerprint = fmt.Sprintf("%q", slices.Concat([]string{base.id, b.forcedUser(), o.HomeMode}, o.Volumes, o.Extra))
	kept, err := b.environments(ctx)
	for _, found := range kept {
		if isNewest(found) {
			survey.Keys = append(survey.Keys, found.Labels[labelEnvironment])
		}
	}
	return survey, err
}

// hasVolumeInTheWay reports whether a part of the workspace or of the home is a volume, of which an image keeps nothing.
func (b *Backend) hasVolumeInTheWay(base traits) bool {
	targets := base.volumes
	for _, v := range b.volumes {
		targets = append(targets, v.target)
	}
	return slices.ContainsFunc(targets, func(target string) bool {
		return change.Within(target, jail.WorkspacePath) || change.Within(target, "/berth")
	})
}

func (b *Backend) environments(ctx context.Context) ([]image.Summary, error) {
	ctx, cancel := awake.WithTimeout(ctx, engineLimit)
	defer cancel()
	return b.engine.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", labelStore+"="+b.options.Store))})
}

// isNewest is false for an environment that another has replaced.
func isNewest(found image.Summary) bool {
	return slices.ContainsFunc(found.RepoTags, func(tag string) bool { return strings.HasSuffix(tag, environmentImage(found.Labels[labelEnvironment])) })
}

// StartFrom implements [backends.Environments].
func (b *Backend) StartFrom(key string) { b.environment = key }

// createFromEnvironment makes a container. Its error is "not found" if no environment has been chosen, or that is gone.
func (b *Backend) createFromEnvironment(ctx context.Context, s *spec, name string) error {
	if b.environment == "" {
		return cerrdefs.ErrNotFound
	}
	config := s.config
	config.Image = environmentImage(b.environment)
	_, err := b.engine.ContainerCreate(ctx, &config, &s.host, nil, nil, name)
	return err
}

// Keep implements [backends.Environments].
func (b *Backend) Keep(ctx context.Context, key string) error {
	containers, err := b.tidy(ctx)
	if len(containers) != 1 {
		return errors.Join(errGone, err)
	}
	_, err = b.engine.ContainerCommit(ctx, containers[0].ID, container.CommitOptions{
		Reference: environmentImage(key), Pause: true, // or the container's lifetime could end meanwhile
		Config: &container.Config{Labels: map[string]string{labelStore: b.options.Store, labelEnvironment: key}},
	})
	return err
}

// Prune implements [backends.Environments].
func (b *Backend) Prune(ctx context.Context, wanted []string) (left []string, err error) {
	if err := b.open(ctx); err != nil {
		return nil, err
	}
	kept, err := b.environments(ctx)
	for _, found := range kept {
		key := found.Labels[labelEnvironment]
		if isNewest(found) && slices.Contains(wanted, key) {
			left = append(left, key)
			continue
		}
		switch _, removal := b.engine.ImageRemove(ctx, found.ID, image.RemoveOptions{}); {
		case cerrdefs.IsConflict(removal): // a container uses it
			left = append(left, key)
		case !cerrdefs.IsNotFound(removal):
			err = errors.Join(err, removal)
		}
	}
	return left, err
}

// CanElevate implements [backends.Elevator]. Commands that can write to this machine's files stay their owner.
func (b *Backend) CanElevate() bool {
	name, _, _ := strings.Cut(b.user, ":")
	return b.forcedUser() == "" && name != "0" && name != "root"
}

// Elevate implements [backends.Elevator].
func (b *Backend) Elevate(root bool) { b.elevated = root }

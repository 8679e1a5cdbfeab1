package images

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/docker/docker/api/types/build"

	"github.com/berth/berth/internal/hint"
)

// Engine is the part of Docker's client that a build needs.
type Engine interface {
	ImageBuild(ctx context.Context, files io.Reader, options build.ImageBuildOptions) (build.ImageBuildResponse, error)
	DaemonHost() string
}

// Options are the choices in a build. None of them changes the image's name.
type Options struct {
	// Base is the image to build on, DefaultBase if empty. If the engine lacks
	// it, it is pulled without credentials: pull a private one beforehand.
	Base string
	// Network is for the build's containers. Empty is the engine's default.
	Network string
	// NoCache runs every step again, which brings newer packages.
	NoCache bool
	// Environ is where the proxies for the build are looked for.
	Environ []string
	// Step, if set, is told in one short line what the build has come to.
	Step func(text string)
}

// Build builds the image and tags it as Name. It leaves no container behind,
// whether it succeeds, fails or is cancelled.
func Build(ctx context.Context, docker Engine, options Options) error {
	base := cmp.Or(options.Base, DefaultBase)
	log := &buildLog{step: options.Step}
	err := run(ctx, docker, base, options, log)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("cannot build %s: %w", Name(), ctx.Err())
	}
	return hint.Errorf("cannot build %s on %s: %w%s", Name(), base, err, log.tail()).Hint("%s", log.cure())
}

func run(ctx context.Context, docker Engine, base string, options Options, log *buildLog) error {
	files, err := buildContext()
	if err != nil {
		return err
	}
	args := proxyArguments(options, docker.DaemonHost())
	// The builder's cache does tell a step with some proxy argument from one
	// with none. This way a build away from the proxy still finds its layers.
	args["no_proxy"] = cmp.Or(args["no_proxy"], new(""))
	args["BASE"] = &base
	response, err := docker.ImageBuild(ctx, files, build.ImageBuildOptions{
		// BuildKit would need a gRPC session, and a client many times this size.
		Version: build.BuilderV1,
		Tags:    []string{Name()}, BuildArgs: args, NetworkMode: options.Network, NoCache: options.NoCache,
		Remove: true, ForceRemove: true,
	})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return log.follow(response.Body)
}

func buildContext() (io.Reader, error) {
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	if err := archive.WriteHeader(&tar.Header{Name: "Dockerfile", Mode: 0o644, Size: int64(len(dockerfile))}); err != nil {
		return nil, err
	}
	_, err := archive.Write(dockerfile)
	return &files, errors.Join(err, archive.Close())
}

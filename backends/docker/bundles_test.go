package docker_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// greet runs a bundle's program in a new container, which it then removes.
func (k kind) greet(ctx context.Context, t *testing.T, bundle backends.Bundle, progress backends.Progress) (string, error) {
	options := k.site(t, time.Minute).Options.(docker.Options)
	options.Progress = progress
	backend := docker.New(options, backendtest.Guests())
	defer backend.Close()
	defer backend.Destroy(t.Context()) //nolint:errcheck // the test looks for what is left
	layout, err := backend.Plan(ctx)
	if err != nil {
		return "", err
	}
	path, err := backend.AddBundle(bundle)
	if err != nil {
		return "", err
	}
	sandbox, err := backends.Open(ctx, backend, layout, backends.Options{})
	if err != nil {
		return "", err
	}
	defer sandbox.Close()
	result, err := sandbox.Run(ctx, backends.Command{Line: []byte(path + "/bin/greet")}, nil, nil)
	return string(result.Head), err
}

func TestBundlesOnARootlessDaemon(t *testing.T) {
	t.Parallel()
	options := lab.DockerOptions{Rootless: true}
	testenv.NeedServer(t, options.Missing)
	engine, err := lab.StartDocker(options)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, engine.Close()) })
	expect.NoError(t, engine.Derive("unprivileged", "USER "+lab.BusyboxUser))
	k := kind{engine, "unprivileged", true}

	t.Run("after an interrupted upload, sessions that start together send it once", func(t *testing.T) {
		bundle := backendtest.NewBundle(t, "hello")
		expect.NoError(t, os.WriteFile(bundle.Dir+"/filling", make([]byte, 32<<20), 0o644))
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		_, err := kind{engine, k.image, false}.greet(ctx, t, bundle, func(what string, done, _ int64) {
			if strings.HasPrefix(what, "sending") && done > 0 {
				interrupt()
			}
		})
		expect.Contains(t, fmt.Sprint(err), "canceled")

		var uploads atomic.Int32
		var sessions sync.WaitGroup
		for range 4 {
			sessions.Go(func() {
				said, err := k.greet(t.Context(), t, bundle, func(what string, done, _ int64) {
					if strings.HasPrefix(what, "sending") && done == 0 {
						uploads.Add(1)
					}
				})
				if said != "hello" || err != nil {
					t.Errorf("the program said %q, with the error %v", said, err)
				}
			})
		}
		sessions.Wait()
		expect.Equal(t, "uploads", uploads.Load(), 1)
		left, err := engine.Client.ContainerList(t.Context(), container.ListOptions{All: true})
		expect.NoError(t, err)
		expect.Equal(t, "containers left", len(left), 0)
	})

	t.Run("an image without glibc", func(t *testing.T) {
		bundle := backendtest.NewBundle(t, "hello")
		program, err := os.ReadFile("/bin/sh")
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(bundle.Dir+"/bin/dynamic", program, 0o755))
		_, err = k.greet(t.Context(), t, bundle, nil)
		expect.Contains(t, fmt.Sprint(err), "need glibc, and the image unprivileged has no /lib")
	})
}

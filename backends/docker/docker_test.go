package docker_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestMain(m *testing.M) { backendtest.Main(m, docker.New) }

func TestConformance(t *testing.T) {
	testenv.NeedServer(t, lab.DockerMissing)
	engine, err := lab.SharedDocker()
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, engine.Close()) })

	t.Run("busybox over a network", func(t *testing.T) {
		t.Parallel()
		backendtest.Run(t, backendtest.Subject{Site: kind{engine, lab.Busybox, true}.site, NoBash: true})
	})
	t.Run("the default image", func(t *testing.T) {
		t.Parallel()
		if !engine.Has(images.Name()) {
			testenv.Skip(t, "the engine lacks %s; run the tests under `go run ./internal/dev/lab/withdocker`", images.Name())
		}
		backendtest.Run(t, backendtest.Subject{Site: kind{engine, "", false}.site})
	})
}

func TestConformanceOnPodman(t *testing.T) {
	for name, options := range map[string]lab.DockerOptions{"as root": {Podman: true}, "rootless": {Podman: true, Rootless: true}} {
		t.Run(name, func(t *testing.T) {
			testenv.NeedServer(t, options.Missing)
			engine, err := lab.StartDocker(options)
			expect.NoError(t, err)
			t.Cleanup(func() { expect.NoError(t, engine.Close()) })
			backendtest.Run(t, backendtest.Subject{Site: kind{engine, lab.Busybox, true}.site, NoBash: true})
		})
	}
}

type kind struct {
	engine *lab.Docker
	image  string
	far    bool
}

func (k kind) site(t testing.TB, lifetime time.Duration) backendtest.Site {
	options := docker.Options{
		Address: docker.Address{Host: k.engine.Host}, Dir: t.TempDir(),
		Container: backends.Container{
			Environ: []string{"HOME=" + t.TempDir()},
			Session: strings.ToLower(rand.Text()), Image: k.image, Network: "allowlist", HomeMode: "auto", Lifetime: lifetime, Git: true,
		},
	}
	site := backendtest.Site{Left: func() []string { return k.containers(t, options.Session) }}
	site.Kill = func() {
		for _, id := range site.Left() {
			expect.NoError(t, k.engine.Client.ContainerKill(t.Context(), id, "KILL"))
		}
	}
	if k.far {
		relay, err := lab.StartRelay(strings.TrimPrefix(k.engine.Host, "unix://"), 0)
		expect.NoError(t, err)
		t.Cleanup(func() { expect.NoError(t, relay.Close()) })
		site.Network, options.Address.Host = relay, fmt.Sprint("tcp://127.0.0.1:", relay.Port())
	}
	site.Options = options
	return site
}

func (k kind) containers(t testing.TB, session string) (ids []string) {
	ours := filters.NewArgs(filters.Arg("label", "berth.session="+session))
	found, err := k.engine.Client.ContainerList(context.Background(), container.ListOptions{All: true, Filters: ours})
	expect.NoError(t, err)
	for _, c := range found {
		ids = append(ids, c.ID)
	}
	return ids
}

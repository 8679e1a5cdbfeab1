package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/store"
)

// dockerVariables may come from a home's .env.
var dockerVariables = []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_API_VERSION"}

// dockerShape is what an earlier container must be asked for with, to be used again. It is part of the store's format.
type dockerShape struct {
	Image    *string        `json:"image"`
	Network  *string        `json:"network"`
	HomeMode *string        `json:"home_mode"`
	Lifetime *time.Duration `json:"lifetime"`
	CPUs     *float64       `json:"cpus"`
	Memory   *int           `json:"memory"`
	Mount    *string        `json:"mount"`
	Volumes  *[]string      `json:"volumes"`
	HostUser *bool          `json:"host_user"`
}

func shapeOf(o *docker.Options) *dockerShape {
	return &dockerShape{&o.Image, &o.Network, &o.HomeMode, &o.Lifetime, &o.CPUs, &o.Memory, &o.Mount, &o.Volumes, &o.HostUser}
}

func (s site) docker() (backends.Backend, store.Sandbox, error) {
	options, err := s.dockerOptions()
	address, _ := json.Marshal(options.Address) // both hold plain values
	shape, _ := json.Marshal(shapeOf(&options))
	return docker.New(options, s.guests()), store.Sandbox{Address: address, Shape: shape, Expires: options.Lifetime > 0}, err
}

func (s site) dockerOptions() (options docker.Options, err error) {
	t, r := s.settings.Terminal, s.record
	memory, _ := s.settings.Get("terminal.container_memory")
	// A container cannot change its volumes, so the session keeps its home when the repository moves.
	repository := site{record: store.Session{Repo: cmp.Or(r.FirstRepo, r.Repo)}}.repoKey()
	options = docker.Options{
		Environ: append(os.Environ(), s.variables(dockerVariables...)...), Extra: s.passedVariables(),
		Dir: filepath.Join(s.dir, "docker"), Session: s.sessionKey(), Repository: repository, Checkout: r.Checkout,
		Image: cmp.Or(s.repoImage("docker"), t.DockerImage), Network: cmp.Or(r.Network, "allowlist"), HomeMode: t.HomeMode,
		Lifetime: t.Lifetime, CPUs: t.ContainerCPU, Memory: t.ContainerMemory, MemoryOptional: memory.Default,
		Hidden: s.hidden(), Secret: s.client.secrets(), Git: !r.Private || !r.InPlace, Volumes: append([]string{}, t.DockerVolumes...), HostUser: t.DockerRunAsHostUser, Progress: s.progress,
	}
	if t.DockerMountCwdToWorkspace {
		options.Mount = s.client.folderOf(r)
	}
	if s.earlier != nil {
		options.Existing, options.MemoryOptional = true, true
		err = errors.Join(json.Unmarshal(s.earlier.Address, &options.Address), json.Unmarshal(s.earlier.Shape, shapeOf(&options)))
		return options, err
	}
	options.Address, err = docker.Find(options.Environ)
	return options, err
}

// BuildImage builds the docker backend's default image, and returns its name.
// The base is Debian slim unless one is given. With fresh, no earlier build is reused.
func (c *Client) BuildImage(ctx context.Context, base string, fresh bool) (name string, err error) {
	s := site{client: c, settings: c.config}
	options, err := s.dockerOptions()
	if err != nil {
		return "", &UsageError{err}
	}
	backend := docker.New(options, s.guests())
	return images.Name(), errors.Join(backend.Build(ctx, images.Options{Base: base, NoCache: fresh}), backend.Close())
}

package site

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/usage"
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

func (s *Site) docker() (backends.Backend, store.Sandbox, error) {
	options, err := s.dockerOptions()
	address, _ := json.Marshal(options.Address) // both hold plain values
	shape, _ := json.Marshal(shapeOf(&options))
	return docker.New(options, s.guests()), store.Sandbox{Address: address, Shape: shape, Expires: options.Lifetime > 0}, err
}

func (s *Site) dockerOptions() (options docker.Options, err error) {
	t, r := s.Settings.Terminal, s.Record
	memory, _ := s.Settings.Get("terminal.container_memory")
	// A container cannot change its volumes, so the session keeps its home when the repository moves.
	repository := home.RepoKey(cmp.Or(r.FirstRepo, r.Repo))
	options = docker.Options{
		Environ: append(os.Environ(), s.variables(dockerVariables...)...), Extra: s.passedVariables(),
		Dir: filepath.Join(s.request.Dir, "docker"), Session: s.sessionKey(), Repository: repository, Checkout: r.Checkout,
		Image: cmp.Or(s.repoImage("docker"), t.DockerImage), Network: cmp.Or(r.Network, "allowlist"), HomeMode: t.HomeMode,
		Lifetime: t.Lifetime, CPUs: t.ContainerCPU, Memory: t.ContainerMemory, MemoryOptional: memory.Default,
		Hidden: s.hidden(), Secret: s.Settings.PrivatePaths(), Git: !r.Private || !r.InPlace, Volumes: append([]string{}, t.DockerVolumes...), HostUser: t.DockerRunAsHostUser, Progress: s.progress,
	}
	if t.DockerMountCwdToWorkspace {
		options.Mount = s.home().Files(r)
	}
	if s.request.Earlier != nil {
		options.Existing, options.MemoryOptional = true, true
		err = errors.Join(json.Unmarshal(s.request.Earlier.Address, &options.Address), json.Unmarshal(s.request.Earlier.Shape, shapeOf(&options)))
		return options, err
	}
	options.Address, err = docker.Find(options.Environ)
	return options, err
}

// BuildImage builds the docker backend's default image, and returns its name.
// The base is Debian slim unless one is given. With fresh, no earlier build is reused.
func (p *Planner) BuildImage(ctx context.Context, base string, fresh bool, show func(agent.Event)) (name string, err error) {
	s := p.newSite(Request{Show: show})
	options, err := s.dockerOptions()
	if err != nil {
		return "", usage.Wrap(err)
	}
	backend := docker.New(options, s.guests())
	return images.Name(), errors.Join(backend.Build(ctx, images.Options{Base: base, NoCache: fresh}), backend.Close())
}

package site

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/daytona"
	"github.com/berth/berth/backends/modal"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/usage"
)

// allBackends has one line for each backend. Its function also returns what
// to store, so that the sandbox can be found again without the settings.
var allBackends = map[string]func(*Site) (backends.Backend, store.Sandbox, error){
	"local":       (*Site).local,
	"docker":      (*Site).docker,
	"ssh":         (*Site).ssh,
	"singularity": (*Site).singularity,
	"kubernetes":  (*Site).kubernetes,
	"modal":       (*Site).modal,
	"daytona":     (*Site).daytona,
}

// Backends returns the names of all backends, sorted.
func Backends() []string { return slices.Sorted(maps.Keys(allBackends)) }

// Secrets returns the secrets in the settings, and the credentials of all backends.
func Secrets(settings *config.Config) (known []secret.Value) {
	add := func(name, value string) { known = append(known, secret.Value{Name: name, Text: value}) }
	for _, s := range settings.Secrets() {
		add(s.Name, s.Value)
	}
	modal.Secrets(settings.Getenv, add)
	daytona.Secrets(settings.Getenv, add)
	return known
}

func (s *Site) home() home.Dir { return home.Dir(s.Settings.Home) }

func (s *Site) repoKey() string { return home.RepoKey(s.Record.Repo) }

func (s *Site) backend(name string) (backends.Backend, store.Sandbox, error) {
	open, ok := allBackends[name]
	if !ok {
		return nil, store.Sandbox{}, usage.Errorf("this version of Berth has no %s backend, and will not run commands elsewhere in its place", name).
			Hint("--backend takes %s", strings.Join(Backends(), ", "))
	}
	backend, sandbox, err := open(s)
	sandbox.Backend = name
	return backend, sandbox, err
}

func (s *Site) guests() backends.Guests {
	return backends.Guests{Dir: s.home().Path("guests"), Compiling: func() { s.progress("compiling the sandbox's guest, once", 0, 0) }}
}

// repoImage returns the image that the repository asks for. It knows best what it needs, unless the command line names another.
func (s *Site) repoImage(backend string) string {
	if image, _ := s.Settings.Get("terminal." + backend + "_image"); image.Flag {
		return ""
	}
	return s.Record.Image
}

// remoteOptions returns what the backends share whose containers some service keeps.
func (s *Site) remoteOptions(backend, image string) backends.Remote {
	t := s.Settings.Terminal
	return backends.Remote{
		Session: s.sessionKey(), Image: cmp.Or(s.repoImage(backend), image, images.Public), Network: s.Record.Network, HomeMode: t.HomeMode,
		Environ: os.Environ(), Extra: s.passedVariables(), Git: !s.Record.Private || !s.Record.InPlace,
		Lifetime: t.Lifetime, CPUs: t.ContainerCPU, Memory: t.ContainerMemory, Existing: s.request.Earlier != nil, Progress: s.progress,
	}
}

// sessionKey tells the session from those of any other home that uses the same engine or host.
func (s *Site) sessionKey() string {
	return fmt.Sprintf("%s-%.4x", s.Record.ID, sha256.Sum256(fmt.Append(nil, cmp.Or(s.Record.FirstRepo, s.Record.Repo), s.Record.Created.UnixNano())))
}

// hidden returns the host's paths that no sandbox may see, wherever they are.
func (s *Site) hidden() []string {
	hidden := s.Settings.PrivatePaths()
	if s.request.Repo != nil {
		hidden = append(hidden, s.request.Repo.Elsewhere()...)
	}
	return hidden
}

// passedVariables are those that the settings hand to commands as they are. A later one beats an earlier one.
func (s *Site) passedVariables() []string {
	t := s.Settings.Terminal
	if t.Backend != "docker" {
		return s.variables(t.EnvPassthrough...)
	}
	passed := s.variables(slices.Concat(t.EnvPassthrough, t.DockerForwardEnv)...)
	for _, name := range slices.Sorted(maps.Keys(t.DockerEnv)) {
		passed = append(passed, name+"="+t.DockerEnv[name])
	}
	return passed
}

// variables returns those of the given names that the shell or a home's .env sets.
func (s *Site) variables(names ...string) (environ []string) {
	for _, name := range names {
		if value, ok := s.Settings.LookupEnv(name); ok {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}

// ceilings returns the ceilings of a sandbox that is no container. Only Berth's own
// settings count, since Hermes's files set the same keys low, for containers.
func (s *Site) ceilings() (ceilings backends.Ceilings) {
	t := s.Settings.Terminal
	orUnlimited := func(limit int) int {
		if limit == 0 {
			return backends.Unlimited
		}
		return limit
	}
	if s.Settings.IsOwn("terminal.container_memory") {
		ceilings.Memory = orUnlimited(t.ContainerMemory)
	}
	if s.Settings.IsOwn("terminal.container_cpu") {
		ceilings.CPUs = t.ContainerCPU
	}
	if s.Settings.IsOwn("terminal.max_processes") {
		ceilings.Processes = orUnlimited(t.MaxProcesses)
	}
	return ceilings
}

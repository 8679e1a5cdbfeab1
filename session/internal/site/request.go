package site

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/usage"
)

// Backends returns the names of all backends, sorted.
func Backends() []string { return slices.Sorted(slices.Values(config.Backends())) }

// Secrets returns the secrets in the settings, and the credentials of all backends and registries.
func Secrets(settings *config.Config) (known []secret.Value) {
	add := func(name, value string) { known = append(known, secret.Value{Name: name, Text: value}) }
	for _, s := range slices.Concat(settings.Secrets(), brokeredSecrets(settings)) {
		add(s.Name, s.Value)
	}
	for _, backend := range all.Backends {
		if backend.Secrets != nil {
			backend.Secrets(settings.Getenv, add)
		}
	}
	return known
}

// newBackend returns the named backend for this site's sandbox, and what the session stores of that sandbox.
func (s *Site) newBackend(name backends.Name) (backends.Backend, store.Sandbox, error) {
	factory, found := all.Find(name)
	if !found {
		return nil, store.Sandbox{}, usage.Errorf("this version of Berth has no %s backend, and will not run commands elsewhere in its place", name).
			Hint("--backend takes %s", strings.Join(Backends(), ", "))
	}
	backend, stored, err := factory.New(s.backendRequest(name))
	return backend, store.Sandbox{Backend: name, Address: stored.Address, Shape: stored.Shape, Expires: stored.Expires}, err
}

// backendRequest describes this site's sandbox to the named backend.
func (s *Site) backendRequest(name backends.Name) backends.Request {
	terminal := s.Settings.Terminal
	memory, _ := s.Settings.Get("terminal.container_memory")
	request := backends.Request{
		Settings: s.Settings, Session: s.session(),
		Dir: s.request.Dir, Home: s.Settings.Home, Hidden: s.hidden(), Secret: s.Settings.PrivatePaths(),
		Confine: terminal.Confine, HomeMode: terminal.HomeMode, Network: s.Record.Network, Extra: s.Settings.PassedVariables(),
		Ceilings: s.ceilings(), Lifetime: terminal.Lifetime,
		CPUs: terminal.ContainerCPU, Memory: terminal.ContainerMemory, MemoryOptional: memory.Default,
		Guests: s.guests(), Progress: s.progress, Notice: s.notify, Announce: s.announce, Ask: s.planner.Ask, Shared: &s.planner.shared,
	}
	// The repository knows best what image it needs, unless the command line names another.
	if !s.ImageIsTyped(name) {
		request.RepoImage = s.Record.Image
		if backend, _ := all.Find(name); backend.DevContainers {
			request.RepoImage = cmp.Or(s.Record.Image, s.Record.DevImage)
		}
	}
	if earlier := s.request.Earlier; earlier != nil {
		request.Earlier = &backends.Stored{Address: earlier.Address, Shape: earlier.Shape, Expires: earlier.Expires}
	}
	return request
}

// ImageIsTyped reports whether the command line names the image for a backend.
func (s *Site) ImageIsTyped(backend backends.Name) bool {
	image, _ := s.Settings.Get(fmt.Sprintf("terminal.%s_image", backend))
	return image.Flag
}

func (s *Site) session() backends.Session {
	r := s.Record
	firstRepo := cmp.Or(r.FirstRepo, r.Repo)
	session := backends.Session{
		ID: r.ID, Key: fmt.Sprintf("%s-%.4x", r.ID, sha256.Sum256(fmt.Append(nil, firstRepo, r.Created.UnixNano()))),
		Repository: home.RepoKey(r.Repo), FirstRepository: home.RepoKey(firstRepo),
		Checkout: r.Checkout, StartDir: r.Dir, Files: home.Dir(s.Settings.Home).Files(r), HostFolder: r.Project,
		// A folder of the user's that is in no repository does not become one.
		Git: !r.Private || r.Location() == store.InWorktree,
	}
	if len(r.Sandboxes) > 0 {
		session.FirstAddress = r.Sandboxes[0].Address
	}
	return session
}

func (s *Site) guests() backends.Guests {
	return backends.Guests{
		Dir:       home.Dir(s.Settings.Home).Path("guests"),
		Compiling: func() { s.progress("compiling the sandbox's guest, once", 0, 0) },
	}
}

// hidden returns the host's paths that no sandbox may see, wherever they are.
func (s *Site) hidden() []string {
	hidden := s.Settings.PrivatePaths()
	if s.request.Repo != nil {
		hidden = append(hidden, s.request.Repo.Elsewhere()...)
	}
	return hidden
}

// ceilings returns the ceilings of a sandbox that is no container. Only Berth's own
// settings count, since Hermes's files set the same keys low, for containers.
func (s *Site) ceilings() (ceilings backends.Ceilings) {
	terminal := s.Settings.Terminal
	if s.Settings.IsOwn("terminal.container_memory") {
		ceilings.Memory = cmp.Or(terminal.ContainerMemory, backends.Unlimited)
	}
	if s.Settings.IsOwn("terminal.container_cpu") {
		ceilings.CPUs = terminal.ContainerCPU
	}
	if s.Settings.IsOwn("terminal.max_processes") {
		ceilings.Processes = cmp.Or(terminal.MaxProcesses, backends.Unlimited)
	}
	return ceilings
}

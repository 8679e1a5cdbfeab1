package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/network"
	"github.com/berth/berth/worktree"
)

// site is what a backend is told of the session that it serves.
type site struct {
	client   *Client
	settings *config.Config
	record   store.Session
	// dir is the session's folder, in which the backend may have one of its own.
	dir string
	// repo is nil for a backend that is only to be destroyed.
	repo *worktree.Repo
	// earlier is the sandbox of an earlier turn, to go back to. Without it, the settings describe one.
	earlier *store.Sandbox
	// overrides are KEY=VALUE pairs that beat even the command line.
	overrides []string
	// inherits says that settings are a parent's, to be taken as they are.
	inherits bool
	// rules are those of the settings. keepsNetwork says that the session's network is narrower than theirs.
	rules        network.Rules
	keepsNetwork bool
}

// allBackends has one line for each backend. Its function also returns what
// to store, so that the sandbox can be found again without the settings.
var allBackends = map[string]func(site) (backends.Backend, store.Sandbox, error){
	"local":  site.local,
	"docker": site.docker,
	"ssh":    site.ssh,

	"singularity": site.singularity,
	"kubernetes":  site.kubernetes,
	"modal":       site.modal,
	"daytona":     site.daytona,
}

func (s site) backend(name string) (backends.Backend, store.Sandbox, error) {
	open, ok := allBackends[name]
	if !ok {
		return nil, store.Sandbox{}, usage("this version of Berth has no %s backend, and will not run commands elsewhere in its place"+
			"\nhint: --backend takes %s", name, strings.Join(slices.Sorted(maps.Keys(allBackends)), ", "))
	}
	backend, sandbox, err := open(s)
	sandbox.Backend = name
	return backend, sandbox, err
}

func (s *session) site() site {
	return site{client: s.client, settings: s.client.config, record: s.record, dir: s.dir(), repo: s.repo}
}

// plan chooses the backend, which the caller closes, and notes in the record what it enforces.
func (s *site) plan(ctx context.Context) (backend backends.Backend, layout backends.Layout, err error) {
	if err := s.choose(); err != nil {
		return nil, layout, err
	}
	backend, sandbox, err := s.backend(s.record.Backend)
	if err != nil {
		return nil, layout, &UsageError{err}
	}
	layout, err = backend.Plan(ctx)
	s.progress("", 0, 0)
	if err != nil {
		if _, unavailable := errors.AsType[*backends.UnavailableError](err); !unavailable && ctx.Err() == nil {
			err = &UsageError{s.explainNetwork(err)}
		}
		return nil, layout, errors.Join(err, backend.Close())
	}
	r := &s.record
	r.Confined, r.Network = layout.Confined, layout.Network
	r.Sandboxes = append(slices.DeleteFunc(slices.Clone(r.Sandboxes), sandbox.Is), sandbox)
	return backend, layout, nil
}

func (s *site) choose() (err error) {
	r := &s.record
	if !s.inherits {
		if s.settings, err = s.client.sandboxSettings(r, s.overrides); err != nil {
			return &UsageError{err}
		}
	}
	r.Backend = s.settings.Terminal.Backend
	if r.Project != "" && r.Backend != "ssh" {
		return usage("the session %s works in a folder on an SSH host, of which %s has no copy\nhint: resume it with --backend ssh", r.ID, r.Backend)
	}
	return s.chooseNetwork()
}

func (s site) progress(what string, done, total int64) {
	s.client.show(s.record.ID, agent.Waiting{For: what, Done: int(done), Total: int(total), Bytes: true, Sandbox: true})
}

func (s site) guests() backends.Guests {
	return backends.Guests{Dir: s.client.path("guests"), Compiling: func() { s.progress("compiling the sandbox's guest, once", 0, 0) }}
}

// repoImage returns the one that the repository asks for. It knows best what it needs, unless the command line names another.
func (s site) repoImage(backend string) string {
	if image, _ := s.settings.Get("terminal." + backend + "_image"); image.Flag {
		return ""
	}
	return s.record.Image
}

// remoteOptions returns what the backends share whose containers some service keeps.
func (s site) remoteOptions(backend, image string) backends.Remote {
	t := s.settings.Terminal
	return backends.Remote{
		Session: s.sessionKey(), Image: cmp.Or(s.repoImage(backend), image, images.Public), Network: s.record.Network, HomeMode: t.HomeMode,
		Environ: os.Environ(), Extra: s.passedVariables(), Git: !s.record.Private || !s.record.InPlace,
		Lifetime: t.Lifetime, CPUs: t.ContainerCPU, Memory: t.ContainerMemory, Existing: s.earlier != nil, Progress: s.progress,
	}
}

// sessionKey tells the session from those of any other home that uses the same engine or host.
func (s site) sessionKey() string {
	return fmt.Sprintf("%s-%.4x", s.record.ID, sha256.Sum256(fmt.Append(nil, cmp.Or(s.record.FirstRepo, s.record.Repo), s.record.Created.UnixNano())))
}

// repoKey names what a repository's sandboxes share. It is empty where they share nothing.
func (s site) repoKey() string {
	repo := s.record.Repo
	if repo == "" {
		return ""
	}
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, filepath.Base(strings.TrimSuffix(repo, "/.git")))
	return fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256(fmt.Append(nil, repo, os.Getuid())))
}

// hidden returns the host's paths that no sandbox may see, wherever they are.
func (s site) hidden() []string {
	hidden := s.client.secrets()
	if s.repo != nil {
		hidden = append(hidden, s.repo.Elsewhere()...)
	}
	return hidden
}

func (c *Client) secrets() []string {
	return slices.DeleteFunc([]string{c.config.Home, c.config.HermesHome, c.sources.File}, func(path string) bool { return path == "" })
}

// passedVariables are those that the settings hand to commands as they are. A later one beats an earlier one.
func (s site) passedVariables() []string {
	t := s.settings.Terminal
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
func (s site) variables(names ...string) (environ []string) {
	for _, name := range names {
		if value, ok := s.settings.LookupEnv(name); ok {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}

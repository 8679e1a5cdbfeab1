package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// site is what a backend is told of the session that it serves.
type site struct {
	record store.Session
	// dir is a folder on the host for the backend's own use.
	dir string
	// repo is nil for a backend that is only to be destroyed.
	repo *worktree.Repo
}

// allBackends has one line for each backend.
var allBackends = map[string]func(*Client, site) backends.Backend{
	"local": (*Client).localBackend,
}

func (c *Client) backend(s site) (backends.Backend, error) {
	open, ok := allBackends[s.record.Backend]
	if !ok {
		return nil, usage("this version of Berth has no %s backend, and will not run commands elsewhere in its place"+
			"\nhint: --backend local runs them on this machine, confined by bubblewrap", s.record.Backend)
	}
	return open(c, s), nil
}

func (s *session) site() site {
	return site{record: s.record, dir: s.client.sandboxDir(s.id), repo: s.repo}
}

// plan chooses the backend, and notes in the site's record what it enforces.
func (c *Client) plan(ctx context.Context, s *site) (backends.Backend, backends.Layout, error) {
	s.record.Backend = c.config.Terminal.Backend
	// A session that had no network gets one only if the command line says so.
	if chosen, _ := c.config.Get("terminal.network"); s.record.Network != "none" || chosen.Flag {
		s.record.Network = cmp.Or(c.config.Terminal.Network, "open")
	}
	backend, err := c.backend(*s)
	if err != nil {
		return nil, backends.Layout{}, err
	}
	if s.record.Network == "allowlist" {
		return nil, backends.Layout{}, usage("this version of Berth cannot enforce terminal.network: allowlist\nhint: set it to none, or to open")
	}
	layout, err := backend.Plan(ctx)
	if err != nil && ctx.Err() == nil {
		err = &UsageError{err}
	}
	s.record.Confined, s.record.Network = layout.Confined, layout.Network
	return backend, layout, err
}

func (c *Client) localBackend(s site) backends.Backend {
	t := c.config.Terminal
	options := local.Options{
		Dir: s.dir, Guests: c.path("guests"),
		Compiling: func() { c.show(s.record.ID, agent.Waiting{For: "compiling the sandbox's guest, once", Sandbox: true}) },
		Confine:   t.Confine, Network: s.record.Network, HomeMode: t.HomeMode, Profile: c.profile(s.record.Repo),
		Checkout: s.record.Checkout, InPlace: s.record.InPlace, Git: !s.record.Private || !s.record.InPlace,
		Hidden:    []string{c.config.Home, c.config.HermesHome},
		ReadPaths: t.ReadPaths, Environ: os.Environ(),
	}
	if c.sources.File != "" {
		options.Hidden = append(options.Hidden, c.sources.File)
	}
	if s.repo != nil {
		options.Objects = s.repo.ObjectDirs()
		options.Hidden = append(options.Hidden, s.repo.Elsewhere()...)
	}
	for _, name := range t.EnvPassthrough {
		if value, ok := c.config.LookupEnv(name); ok {
			options.Extra = append(options.Extra, name+"="+value)
		}
	}
	return local.New(options)
}

// profile returns the home, with its package caches, that a repository's sandboxes share.
func (c *Client) profile(repo string) string {
	name := filepath.Base(strings.TrimSuffix(repo, "/.git"))
	return c.path("homes", fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256([]byte(repo))))
}

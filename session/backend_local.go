package session

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/store"
)

func (s site) local() (backends.Backend, store.Sandbox, error) {
	t, r := s.settings.Terminal, s.record
	options := local.Options{
		Dir:     filepath.Join(s.dir, "sandbox"),
		Confine: t.Confine, Network: r.Network, HomeMode: t.HomeMode, Profile: s.client.path("homes", s.repoKey()),
		Checkout: r.Checkout, InPlace: r.InPlace, Git: !r.Private || !r.InPlace,
		Hidden: s.hidden(), ReadPaths: t.ReadPaths, Environ: os.Environ(), Extra: s.passedVariables(), Ceilings: s.ceilings(),
	}
	if s.repoKey() == "" {
		options.Profile = filepath.Join(s.dir, "home")
	}
	options.Shelf = s.client.path("packs", cmp.Or(s.repoKey(), "other"))
	return local.New(options, s.guests()), store.Sandbox{}, nil
}

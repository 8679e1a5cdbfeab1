package site

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/store"
)

func (s *Site) local() (backends.Backend, store.Sandbox, error) {
	t, r := s.Settings.Terminal, s.Record
	options := local.Options{
		Dir:     filepath.Join(s.request.Dir, "sandbox"),
		Confine: t.Confine, Network: r.Network, HomeMode: t.HomeMode, Profile: s.home().Path("homes", s.repoKey()),
		Checkout: r.Checkout, InPlace: r.InPlace, Git: !r.Private || !r.InPlace,
		Hidden: s.hidden(), ReadPaths: t.ReadPaths, Environ: os.Environ(), Extra: s.passedVariables(), Ceilings: s.ceilings(),
	}
	if s.repoKey() == "" {
		options.Profile = filepath.Join(s.request.Dir, "home")
	}
	options.Shelf = s.home().Path("packs", cmp.Or(s.repoKey(), "other"))
	return local.New(options, s.guests()), store.Sandbox{}, nil
}

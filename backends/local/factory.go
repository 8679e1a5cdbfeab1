package local

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/prepared"
	"github.com/berth/berth/internal/config/setting"
)

// Factory declares the local backend.
var Factory = backends.Factory{
	Name:         "local",
	New:          fromRequest,
	OnThisSystem: true,
	Settings: []setting.Setting{
		{Key: "terminal.read_paths", Kind: setting.Paths, Traits: setting.Own, Help: "More folders of this machine that commands may read."},
	},
}

func fromRequest(r backends.Request) (backends.Backend, backends.Stored, error) {
	var own struct{ ReadPaths []string }
	r.Settings.DecodeTerminal(&own)
	session := r.Session
	options := Options{
		Dir:      filepath.Join(r.Dir, "sandbox"),
		Shelf:    filepath.Join(r.Home, "packs", cmp.Or(session.Repository, "other")),
		Checkout: session.Checkout, InPlace: session.InCheckout(), Git: session.Git,
		Confine: r.Confine, Network: r.Network, HomeMode: r.HomeMode, Ceilings: r.Ceilings,
		Hidden: r.Hidden, ReadPaths: own.ReadPaths, Environ: os.Environ(), Extra: r.Extra,
	}
	if session.Repository != "" {
		options.Environments = prepared.Store(filepath.Join(r.Home, "environments", session.Repository, "local"))
	}
	return New(options, r.Guests), backends.Stored{}, nil
}

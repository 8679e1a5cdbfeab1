package daytona

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// Factory declares the daytona backend.
var Factory = backends.Factory{
	Name:        "daytona",
	New:         fromRequest,
	Secrets:     Secrets,
	Untried:     true,
	Unsupported: []hermes.Restriction{hermes.ContainerDisk},
	Settings: []setting.Setting{
		{Key: "terminal.daytona_image", Kind: setting.Text, Traits: setting.OnDemand | setting.Kept, Help: "The sandbox's image."},
		remote.MaxSeconds,
	},
}

type settings struct {
	DaytonaImage    string
	CloudMaxSeconds int
}

func fromRequest(r backends.Request) (backends.Backend, backends.Stored, error) {
	var own settings
	r.Settings.DecodeTerminal(&own)
	account, err := FindAccount(r.Settings.Getenv)
	address, _ := json.Marshal(account.API) // text always encodes
	if err == nil && r.Earlier != nil && !bytes.Equal(r.Earlier.Address, address) {
		// One Daytona is never shown the key for another.
		err = hint.Errorf("the sandbox is at %s, and the credentials are for %s", r.Earlier.Address, address).
			Hint("set DAYTONA_API_URL and DAYTONA_API_KEY as they were")
	}
	options := Options{
		Container: remote.OptionsFor(r, own.DaytonaImage), Account: account,
		MaxLife: time.Duration(own.CloudMaxSeconds) * time.Second, KnownHosts: filepath.Join(r.Home, "daytona_known_hosts"),
	}
	return New(options, r.Guests), backends.Stored{Address: address, Expires: true}, err
}

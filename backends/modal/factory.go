package modal

import (
	"encoding/json"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
)

// Factory declares the modal backend.
var Factory = backends.Factory{
	Name:        "modal",
	New:         fromRequest,
	Secrets:     Secrets,
	Untried:     true,
	Unsupported: []hermes.Restriction{hermes.ContainerDisk},
	Settings: []setting.Setting{
		{Key: "terminal.modal_image", Kind: setting.Text, Traits: setting.OnDemand | setting.Kept, Help: "The sandbox's image."},
		remote.MaxSeconds,
	},
}

type settings struct {
	ModalImage      string
	CloudMaxSeconds int
}

func fromRequest(r backends.Request) (backends.Backend, backends.Stored, error) {
	var own settings
	r.Settings.DecodeTerminal(&own)
	var earlier *Address
	if r.Earlier != nil {
		if err := json.Unmarshal(r.Earlier.Address, &earlier); err != nil {
			return nil, backends.Stored{}, err
		}
	}
	login, err := FindLogin(r.Settings.Getenv, earlier)
	if err != nil {
		return nil, backends.Stored{}, err
	}
	options := Options{Container: remote.OptionsFor(r, own.ModalImage), Login: login, MaxSeconds: own.CloudMaxSeconds}
	address, err := json.Marshal(login.Address)
	return New(options, r.Guests), backends.Stored{Address: address}, err
}

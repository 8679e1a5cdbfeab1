package site

import (
	"encoding/json"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/daytona"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
)

func (s *Site) daytona() (backends.Backend, store.Sandbox, error) {
	account, err := daytona.FindAccount(s.Settings.Getenv)
	address, _ := json.Marshal(account.API) // it is text
	if err == nil && s.request.Earlier != nil && string(s.request.Earlier.Address) != string(address) {
		// One Daytona is never shown the key for another.
		err = hint.Errorf("the sandbox is at %s, and the credentials are for %s", s.request.Earlier.Address, address).
			Hint("set DAYTONA_API_URL and DAYTONA_API_KEY as they were")
	}
	t := s.Settings.Terminal
	options := daytona.Options{
		Remote: s.remoteOptions("daytona", t.DaytonaImage), Account: account,
		MaxLife: time.Duration(t.CloudMaxSeconds) * time.Second, KnownHosts: s.home().Path("daytona_known_hosts"),
	}
	return daytona.New(options, s.guests()), store.Sandbox{Address: address, Expires: true}, err
}

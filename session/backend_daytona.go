package session

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/daytona"
	"github.com/berth/berth/internal/store"
)

func (s site) daytona() (backends.Backend, store.Sandbox, error) {
	account, err := daytona.FindAccount(s.settings.Getenv)
	address, _ := json.Marshal(account.API) // it is text
	if err == nil && s.earlier != nil && string(s.earlier.Address) != string(address) {
		// One Daytona is never shown the key for another.
		err = fmt.Errorf("the sandbox is at %s, and the credentials are for %s\nhint: set DAYTONA_API_URL and DAYTONA_API_KEY as they were", s.earlier.Address, address)
	}
	t := s.settings.Terminal
	options := daytona.Options{
		Remote: s.remoteOptions("daytona", t.DaytonaImage), Account: account,
		MaxLife: time.Duration(t.CloudMaxSeconds) * time.Second, KnownHosts: s.client.path("daytona_known_hosts"),
	}
	return daytona.New(options, s.guests()), store.Sandbox{Address: address, Expires: true}, err
}

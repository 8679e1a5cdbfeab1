package site

import (
	"encoding/json"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/modal"
	"github.com/berth/berth/internal/store"
)

func (s *Site) modal() (backends.Backend, store.Sandbox, error) {
	var earlier *modal.Address
	if s.request.Earlier != nil {
		if err := json.Unmarshal(s.request.Earlier.Address, &earlier); err != nil {
			return nil, store.Sandbox{}, err
		}
	}
	login, err := modal.FindLogin(s.Settings.Getenv, earlier)
	if err != nil {
		return nil, store.Sandbox{}, err
	}
	t := s.Settings.Terminal
	address, err := json.Marshal(login.Address)
	return modal.New(modal.Options{Remote: s.remoteOptions("modal", t.ModalImage), Login: login, MaxSeconds: t.CloudMaxSeconds}, s.guests()),
		store.Sandbox{Address: address}, err
}

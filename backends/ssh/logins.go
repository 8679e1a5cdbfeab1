package ssh

import (
	"fmt"
	"sync"

	"github.com/berth/berth/backends/internal/sshdial"
)

// Logins lets backends share what the user has answered, so that a passphrase
// is asked for once. The zero value is ready.
type Logins struct{ dialers sync.Map }

func (l *Logins) dialer(login Login) (*sshdial.Dialer, error) {
	key := fmt.Sprintf("%q %d", []string{login.Host, login.User, login.Key, login.Config, login.KnownHosts, login.Transport}, login.Port)
	known, found := l.dialers.Load(key)
	if !found {
		dialer, err := sshdial.New(login)
		if err != nil {
			return nil, err
		}
		known, _ = l.dialers.LoadOrStore(key, dialer)
	}
	return known.(*sshdial.Dialer).WithNotice(login.Notice), nil
}

// Transport says how the backend has logged in, and why in that way. It is empty before the first login.
func (b *Backend) Transport() string {
	if b.dialer == nil {
		return ""
	}
	return b.dialer.Transport()
}

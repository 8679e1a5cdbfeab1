package sshdial

import (
	"context"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/hint"
)

// Gateway is a service's host, whose only proof of who logs in is a secret
// login name. Nothing of the user's is read for it, or offered to it.
type Gateway struct {
	Name string
	Port int
	// Token is the login name. No error has it.
	Token string
	// KnownHosts is a file of keys that are trusted, beside Published, which may
	// be nil. With neither, the first key shown is trusted and added to it.
	KnownHosts string
	Published  ssh.PublicKey
}

// Dial logs in. The client outlives ctx.
func (g Gateway) Dial(ctx context.Context) (*Conn, error) {
	h := &host{
		name: g.Name, port: g.Port, user: g.Token, secretUser: true, network: "tcp",
		timeout: defaultTimeout, aliveInterval: defaultAliveInterval, aliveCount: 3,
		strict: "accept-new", userFiles: []string{g.KnownHosts}, published: g.Published,
	}
	return (&Dialer{state: &state{memory: newMemory()}}).connect(ctx, h, nil)
}

func (t *trust) notPublished(key ssh.PublicKey) error {
	return hint.Errorf("%s shows %s, and not the key that its owner has published, so another machine may be posing as it", t.title(), describe(key)).
		Hint("if its owner has published this key since, add it to %s", t.userFiles[0])
}

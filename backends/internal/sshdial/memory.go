package sshdial

import "golang.org/x/crypto/ssh"

// memory is what a Dialer has learnt, so that it reconnects without questions.
type memory struct {
	// unlocked holds keys by their paths. skipped are those that stayed locked
	// in a login that succeeded without them.
	unlocked map[string]ssh.Signer
	skipped  map[string]bool
	// hostKeys holds new keys that were accepted, in case they could not be saved.
	hostKeys  map[string]ssh.PublicKey
	passwords map[*host]string
	reached   map[*host]bool
	// shown holds banners.
	shown map[string]bool
	// answers holds what the system's ssh was told, by its question.
	answers         map[string]string
	reachedBySystem bool
}

func newMemory() *memory {
	return &memory{
		unlocked: map[string]ssh.Signer{}, skipped: map[string]bool{},
		hostKeys: map[string]ssh.PublicKey{}, passwords: map[*host]string{}, reached: map[*host]bool{},
		shown: map[string]bool{}, answers: map[string]string{},
	}
}

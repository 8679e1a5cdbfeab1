package sshdial

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

const passphraseTries = 3

// identity is a file that IdentityFile names.
type identity struct {
	path string
	// public is nil if only the passphrase can reveal it.
	public ssh.PublicKey
	// One of these is set: the key, its encrypted form, or why only an agent can sign.
	signer    ssh.Signer
	encrypted []byte
	unusable  error
}

// readIdentity reads a key, unless it has been unlocked before.
func readIdentity(path string, unlocked ssh.Signer) (*identity, error) {
	if unlocked != nil {
		return &identity{path: path, public: unlocked.PublicKey(), signer: unlocked}, nil
	}
	id := &identity{path: path}
	text, err := os.ReadFile(path)
	if err == nil {
		if id.signer, err = ssh.ParsePrivateKey(text); err == nil {
			id.public = id.signer.PublicKey()
			return id, nil
		}
		err = fmt.Errorf("%s is not a private key that can be used: %w", path, err)
	}
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if isLocked && (locked.PublicKey == nil || !strings.HasPrefix(locked.PublicKey.Type(), "sk-")) {
		if id.encrypted, id.public = text, locked.PublicKey; id.public == nil {
			id.public, _ = readPublicKey(path + ".pub") // it need not exist
		}
		return id, nil
	}
	if bytes.Contains(text, []byte("PRIVATE KEY-----")) {
		err = unsupportedKey(path)
	}
	// The private half may be in an agent, or on a security key behind one.
	for _, candidate := range []string{path, path + ".pub"} {
		if id.public, _ = readPublicKey(candidate); id.public != nil {
			id.unusable = fmt.Errorf("the private key for %s is not in the agent", candidate)
			if candidate != path && !errors.Is(err, fs.ErrNotExist) {
				id.unusable = fmt.Errorf("%w, and %w", id.unusable, err)
			}
			return id, nil
		}
	}
	return nil, err
}

func unsupportedKey(path string) error {
	return unsupported{"the kind of key in " + path + " (a security key, or another type or cipher)"}
}

func readPublicKey(path string) (ssh.PublicKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// unlock returns the private key, for which it may ask.
func (k *keyring) unlock(id *identity) (ssh.Signer, error) {
	if id.encrypted == nil {
		return id.signer, id.unusable
	}
	if signer := k.unlocked[id.path]; signer != nil {
		return signer, nil
	}
	if !slices.Contains(k.locked, id.path) {
		if k.handsOver && k.sets("usekeychain") {
			return nil, k.lacks("usekeychain")
		}
		if k.asker != nil && !k.skipped[id.path] {
			if signer := k.askPassphrase(id); signer != nil {
				k.unlocked[id.path] = signer
				return signer, nil
			}
		}
		k.locked = append(k.locked, id.path)
	}
	return nil, fmt.Errorf("%s needs its passphrase", id.path)
}

// askPassphrase returns nil if the key stays locked. An empty answer passes the key over.
func (k *keyring) askPassphrase(id *identity) ssh.Signer {
	question := fmt.Sprintf("Passphrase for %s: ", id.path)
	for try := range passphraseTries {
		if try == 1 {
			question = "That was not it. " + question
		}
		passphrase, err := k.question(question, true)
		if err != nil || passphrase == "" {
			return nil
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(id.encrypted, []byte(passphrase))
		if err == nil {
			return signer
		}
		if !errors.Is(err, x509.IncorrectPasswordError) && id.public != nil {
			k.problem(unsupportedKey(id.path))
			return nil
		}
		k.problem(fmt.Errorf("%s: %s", id.path, strings.TrimPrefix(err.Error(), "x509: ")))
	}
	return nil
}

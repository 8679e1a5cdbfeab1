package session

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/berth/berth/backends/daytona"
	"github.com/berth/berth/backends/modal"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/policy/secret"
)

// masker keeps secrets from the model, the log and the store.
type masker struct {
	// secrets is made on first use, which a command that only lists sessions never comes to.
	secrets func() *secret.Masker
	// salt is the home's own random key.
	salt func() []byte
	// originals has each command that is stored masked and must still be run, by its masked form.
	originals sync.Map
}

func newMasker(settings *config.Config) *masker {
	salt := sync.OnceValue(func() []byte { return saltIn(settings.Home) })
	return &masker{salt: salt, secrets: sync.OnceValue(func() *secret.Masker {
		var known []secret.Value
		add := func(name, value string) { known = append(known, secret.Value{Name: name, Text: value}) }
		for _, s := range settings.Secrets() {
			add(s.Name, s.Value)
		}
		modal.Secrets(settings.Getenv, add)
		daytona.Secrets(settings.Getenv, add)
		return secret.New(known, salt)
	})}
}

func (m *masker) text(text string) string {
	if text == "" {
		return ""
	}
	return m.secrets().Mask(text)
}

// typed returns what the user has written as valid text, trimmed and masked.
func (m *masker) typed(text string) string {
	return m.text(strings.TrimSpace(strings.ToValidUTF8(text, "\ufffd")))
}

func (m *masker) error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{err, m.text(err.Error())}
}

type maskedError struct {
	error
	text string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.error }

// saltIn returns the home's salt for placeholders, and makes it if there is none.
// If it cannot be kept, a resumed session has its old placeholders refused, and reads the file again.
func saltIn(home string) []byte {
	path := filepath.Join(home, "salt")
	if salt, _ := os.ReadFile(path); len(salt) > 0 {
		return salt
	}
	salt := []byte(rand.Text())
	temp, err := os.CreateTemp(home, "salt-")
	if err != nil {
		return salt
	}
	defer os.Remove(temp.Name())
	// A link appears whole, and only if no other process has been quicker.
	if _, err = temp.Write(salt); errors.Join(err, temp.Sync(), temp.Close()) == nil && os.Link(temp.Name(), path) != nil {
		if other, _ := os.ReadFile(path); len(other) > 0 {
			return other
		}
		_ = os.Rename(temp.Name(), path) // for a file system without links
	}
	return salt
}

// Mask replaces the secrets in a text that is to go to a model, as in a tool's result.
func (c *Client) Mask(text string) string { return c.mask.text(text) }

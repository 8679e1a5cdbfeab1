// Package redact keeps secrets from the model, the log and the store, by
// putting placeholders in their place in texts, errors, events and commands.
package redact

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/secret"
)

// A Masker masks the secrets of one home's settings. Its methods may be called at the same time.
type Masker struct {
	// secrets is made on first use, which a command that only lists sessions never comes to.
	secrets func() *secret.Masker
	salt    func() []byte
	// originals has each command that is stored masked and must still be run, by its masked form.
	originals sync.Map
}

// New returns a masker whose salt is kept in Berth's home. It calls known on first use.
func New(berthHome string, known func() []secret.Value) *Masker {
	salt := sync.OnceValue(func() []byte { return saltIn(berthHome) })
	return &Masker{salt: salt, secrets: sync.OnceValue(func() *secret.Masker { return secret.New(known(), salt) })}
}

// Secrets returns the scanner behind the masker, which can also learn more values.
func (m *Masker) Secrets() *secret.Masker { return m.secrets() }

// Salt returns the home's own random key.
func (m *Masker) Salt() []byte { return m.salt() }

// Text returns text with a placeholder for each secret.
func (m *Masker) Text(text string) string {
	if text == "" {
		return ""
	}
	return m.secrets().Mask(text)
}

// HasSecret reports whether masking would change text.
func (m *Masker) HasSecret(text string) bool { return m.Text(text) != text }

// Typed returns what the user has written as valid UTF-8, trimmed and masked.
func (m *Masker) Typed(text string) string {
	return m.Text(strings.TrimSpace(strings.ToValidUTF8(text, "\ufffd")))
}

// Error returns an error that wraps err and has a masked text. It returns nil for nil.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{err, m.Text(err.Error())}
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

// Script returns commands as they are stored. Only this masker knows the secrets that they had.
func (m *Masker) Script(lines []string, typed bool) store.Script {
	script := store.Script{Typed: typed}
	for _, line := range lines {
		masked := m.Text(line)
		if masked != line {
			script.Masked = true
			m.originals.Store(masked, line)
		}
		script.Lines = append(script.Lines, masked)
	}
	return script
}

// Original returns a script's line as it is to be run.
func (m *Masker) Original(line string) string {
	original, _ := m.originals.Load(line)
	text, _ := original.(string)
	return cmp.Or(text, line)
}

// CanRun reports whether a script is whole: it had no secret, or this masker has taken the secret out.
func (m *Masker) CanRun(script store.Script) bool {
	return !script.Masked || slices.ContainsFunc(script.Lines, func(line string) bool { return m.Original(line) != line })
}

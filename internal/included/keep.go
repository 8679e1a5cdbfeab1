package included

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/userfile"
)

// Folder keeps what searches have found, since the user's files may change
// while a sandbox or a branch still has the old ones. Its files are encrypted, so
// that whoever reads or shares a session's folder comes upon no secret.
// They are only ever added, each at once.
type Folder struct {
	Path string
	// Key is called only if there is something to write or to read.
	Key func() []byte
}

func (f Folder) cipher() (cipher.AEAD, error) {
	key := sha256.Sum256(append([]byte("included files\x00"), f.Key()...))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Keep adds the result of a search, unless the folder has it.
func (f Folder) Keep(found Found) error {
	plain, err := json.Marshal(found)
	if err != nil {
		return err
	}
	sum := hmac.New(sha256.New, f.Key())
	sum.Write(plain)
	name := filepath.Join(f.Path, fmt.Sprintf("%.16x", sum.Sum(nil)))
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	aead, err := f.cipher()
	if err != nil {
		return err
	}
	return userfile.Replace(name, aead.Seal(nil, nil, plain, nil), 0o600)
}

// Load returns all that was kept. It passes over what was kept under a key that has since been lost.
func (f Folder) Load() (Found, error) {
	all := Found{Files: map[string]string{}}
	entries, err := os.ReadDir(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return all, nil
	} else if err != nil {
		return all, err
	}
	aead, err := f.cipher()
	if err != nil {
		return all, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") { // it is being written
			continue
		}
		sealed, err := os.ReadFile(filepath.Join(f.Path, entry.Name()))
		if err != nil {
			return all, err
		}
		var found Found
		if plain, err := aead.Open(nil, nil, sealed, nil); err == nil && json.Unmarshal(plain, &found) == nil {
			all.Values = append(all.Values, found.Values...)
			maps.Copy(all.Files, found.Files)
		}
	}
	return all, nil
}

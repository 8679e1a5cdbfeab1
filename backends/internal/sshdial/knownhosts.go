package sshdial

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// entry is a line of a known_hosts file.
//
// The library's knownhosts package cannot say which keys and authorities a
// host has before it connects, lets no wildcard match a port, and takes an
// authority's key for the host's own.
type entry struct {
	// marker is "", cert-authority or revoked.
	marker string
	key    ssh.PublicKey
	// file is empty for a key that is only remembered.
	file   string
	number int
}

func (e entry) place() string { return fmt.Sprintf("%s:%d", e.file, e.number) }

// readKnownHosts returns the entries for a name. It passes over lines that
// make no sense, and files that do not exist.
func readKnownHosts(files []string, name string) (entries []entry, err error) {
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, fmt.Errorf("cannot read the known hosts: %w", err)
		}
		for i, line := range bytes.Split(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\n")) {
			if marker, names, key, _, _, err := ssh.ParseKnownHosts(line); err == nil && listsHost(strings.Join(names, ","), name) {
				entries = append(entries, entry{marker, key, file, i + 1})
			}
		}
	}
	return entries, nil
}

func listsHost(names, name string) bool {
	hashed, ok := strings.CutPrefix(names, "|1|")
	if !ok {
		return matchHost(names, name)
	}
	salt, sum, _ := strings.Cut(hashed, "|")
	secret, err := base64.StdEncoding.DecodeString(salt)
	mac := hmac.New(sha1.New, secret)
	mac.Write([]byte(name))
	return err == nil && sum == base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// readRevoked reads RevokedHostKeys. A list that cannot be read fails, since
// any key might be on it.
func readRevoked(files []string) (entries []entry, err error) {
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read RevokedHostKeys: %w", err)
		}
		if bytes.HasPrefix(text, []byte("SSHKRL")) {
			return nil, unsupported{"RevokedHostKeys in a binary list, as " + file + " is"}
		}
		for i, line := range bytes.Split(text, []byte("\n")) {
			if key, _, _, _, err := ssh.ParseAuthorizedKey(line); err == nil {
				entries = append(entries, entry{"revoked", key, file, i + 1})
			}
		}
	}
	return entries, nil
}

// addKnownHost appends in one write, so that two sessions do not mix their lines.
func addKnownHost(file, name string, hash bool, key ssh.PublicKey) error {
	if hash {
		name = knownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if text, _ := os.ReadFile(file); len(text) > 0 && text[len(text)-1] != '\n' {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = out.WriteString(line)
	return errors.Join(err, out.Close())
}

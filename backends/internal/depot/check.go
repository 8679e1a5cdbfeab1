package depot

import (
	"errors"
	"os"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// IsKey reports whether a text can be a bundle's key, which also names a folder and a volume.
func IsKey(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789.-"
	return text != "" && len(text) <= 100 && strings.Trim(text, allowed) == "" && text[0] != '.'
}

// CheckLoader fails if this machine lacks the dynamic loader that a bundle's programs name, if they name one.
func CheckLoader(where, loader string) error {
	if _, err := os.Stat(loader); loader != "" && errors.Is(err, os.ErrNotExist) {
		return NoLoader(where, loader)
	}
	return nil
}

// NoLoader explains a missing loader, of which the kernel would say only that the program does not exist.
func NoLoader(where, loader string) error {
	return hint.Errorf("the agent's programs need glibc, and %s has no %s", where, loader).
		Hint("use a system or an image such as Debian, Ubuntu or Fedora, made for the same CPU; Alpine and BusyBox lack glibc")
}

package jail

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// settingsAbove are files that programs look for in each folder above the one
// they run in. They fail on one that is there and cannot be read.
var settingsAbove = []string{
	".cargo/config.toml", ".cargo/config", ".python-version", ".ruby-version", ".node-version", ".tool-versions", "rust-toolchain", "rust-toolchain.toml",
}

// showSettingsAbove returns a notice for each such file that must stay closed.
func (v view) showSettingsAbove(workspace string) (notices []string) {
	for dir := filepath.Dir(workspace); dir != "/"; dir = filepath.Dir(dir) {
		for _, name := range settingsAbove {
			path := filepath.Join(dir, name)
			if text, err := os.ReadFile(path); err == nil && mayHoldCredentials(string(text)) {
				notices = append(notices, path+" may hold a credential, so commands cannot read it, and the program that looks for it there will fail")
			} else if err == nil {
				v.show(shown, path)
			}
		}
	}
	return notices
}

func mayHoldCredentials(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"token", "secret", "password", "key", "[env", "@"}, func(word string) bool { return strings.Contains(text, word) })
}

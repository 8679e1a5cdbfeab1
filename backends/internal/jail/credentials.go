package jail

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// credentialFiles are patterns for what may hold a registry's token or a key, in any installation of a toolchain. Some are folders.
var credentialFiles = []string{
	".npmrc", "etc/npmrc", "pip.conf", ".pypirc", ".netrc", ".env", ".env.*", "credentials", "credentials.toml", ".credentials", ".git/config",
	".condarc", "condarc", "condarc.d", ".mambarc", "conda-meta/state", "conda-meta/history", "pkgs/urls", "pkgs/urls.txt",
	".gemrc", "etc/gemrc", ".bundle/config", "[Nn]u[Gg]et.[Cc]onfig", "corefx/cryptography",
	"conf/settings-security.xml", "conf/settings*.xml?*", "conf/tomcat-users.xml", "conf/management/jmxremote.password",
}

// toolSettings are patterns for files that a toolchain needs if they are there. They are hidden only if they seem to hold a credential.
var toolSettings = []string{"gradle.properties", "init.d/*.gradle*", "etc/conda/activate.d/*", "etc/conda/env_vars.d/*"}

// installations are where managers keep each version, below their roots.
var installations = []string{
	"versions/*", "versions/node/*", "installs/*/*", "node-versions/*/installation", "tools/image/node/*", "envs/*",
}

// systemRegistrySettings are the package managers' settings for all users.
var systemRegistrySettings = []string{"/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"}

// hideRegistryLogins hides those of the files that hold a credential. Commands get the registries as variables, and the broker adds the rest.
func (v view) hideRegistryLogins(files []string) {
	for _, path := range files {
		if text, err := os.ReadFile(path); err == nil && (namesCredential(string(text)) || strings.Contains(string(text), "_auth")) {
			v.hide(secret, path)
		}
	}
}

// hideCredentials hides those of a toolchain's root, and of each installation below it.
func (v view) hideCredentials(root string) {
	patterns := installations
	if root == filepath.Clean(v.host.rootVariables[sdkman.variable]) {
		patterns = []string{"*/*"} // a candidate and its version
	}
	for _, dir := range append(glob(root, patterns), root) {
		v.hideCredentialsIn(dir)
	}
}

// hideCredentialsIn hides those of one installation.
func (v view) hideCredentialsIn(dir string) {
	entries, _ := os.ReadDir(dir) // it may be a file
	// One listing saves looking for each name.
	absent := func(path string) bool {
		first, _, _ := strings.Cut(path, "/")
		return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			matches, _ := filepath.Match(first, entry.Name()) // the patterns are well formed
			return matches
		})
	}
	for _, path := range glob(dir, slices.DeleteFunc(slices.Clone(credentialFiles), absent)) {
		// A folder of one of the usual names is a package, or a virtual environment.
		name := filepath.Base(path)
		if info, err := os.Stat(path); err == nil && (!info.IsDir() || name != "credentials" && name != ".env") {
			v.hide(secret, path)
		}
	}
	for _, path := range glob(dir, slices.DeleteFunc(slices.Clone(toolSettings), absent)) {
		if text, err := os.ReadFile(path); err == nil && namesCredential(string(text)) {
			v.hide(secret, path)
		}
	}
	if !absent(mavenSettings) {
		v.cleanMavenSettings(dir)
	}
}

// namesCredential is narrower than mayHoldCredentials, which would take nearly every script for one.
func namesCredential(text string) bool {
	words := []string{"token", "secret", "passw", "passphrase", "credential", "_key", "_pat=", "apikey", "accesskey"}
	return containsAny(strings.ToLower(text), words) || withoutCredentials("", text) != text
}

var globEscaper = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
})

// glob returns the paths below dir that match any of the patterns.
func glob(dir string, patterns []string) (paths []string) {
	escaped := globEscaper().Replace(dir)
	for _, pattern := range patterns {
		found, _ := filepath.Glob(escaped + "/" + pattern) // the patterns are well formed
		paths = append(paths, found...)
	}
	return paths
}

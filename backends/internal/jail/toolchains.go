package jail

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// prefixParts are what programs in a bin folder need from beside it. The
// folder above is not shown whole, since it may as well be somebody's project.
var prefixParts = []string{"lib", "lib64", "libexec", "include", "share", "conf", "ssl", "pyvenv.cfg", "boot", "jre", "jmods", "release"}

// rehashHooks would write new shims into a read-only root, and so fail an install that had worked.
var rehashHooks = []string{"pyenv.d/exec/pip-rehash", "rbenv.d/exec/gem-rehash"}

// linkedTools are followed even from system folders, where they are often links into a home.
var linkedTools = []string{"go", "node", "npm", "npx", "python", "python3", "cargo", "rustc", "java", "ruby"}

func (v view) showToolchains() {
	for _, root := range v.host.roots {
		v.showTool(root)
	}
	v.completeRustup(v.host.rootVariables[rustup.variable])
	v.showCertificates()
	v.hideRegistryLogins(systemRegistrySettings)
	for _, dir := range v.host.absolutePath() {
		names := linkedTools
		if v.showBin(dir) {
			names = linksIn(dir)
		}
		for _, name := range names {
			v.showLinkTarget(filepath.Join(dir, name))
		}
	}
	named := v.showNamedFolders()
	if home := v.host.mavenHome(); home != "" {
		v.hideCredentialsIn(home)
	}
	// These may lie in a system folder, which is shown whole.
	for _, root := range slices.Concat(v.host.roots, v.host.cargoHomes(), named) {
		v.hideCredentials(root)
		for _, hook := range rehashHooks {
			v.hide(cover, filepath.Join(root, hook))
		}
	}
}

// showTool shows a path unless it is there already, or would show too much.
func (v view) showTool(path string) bool {
	if !filepath.IsAbs(path) || !exists(path) { // most do not exist, and resolving costs a call for each folder
		return false
	}
	target := resolve(path)
	if v.visible(path) && v.visible(target) || within(resolve(v.host.home), target) || v.host.private(target) {
		return false
	}
	v.show(toolKind(target), path)
	return true
}

// toolKind gives root's rights, which would open root's secrets, only to what is closed to others.
func toolKind(path string) mountKind {
	if info, err := os.Stat(path); err == nil && info.Mode()&0o004 == 0 {
		return shown
	}
	return tool
}

// completeRustup adds a folder that slimmed installations lack, and that rustup
// would fail to make in its read-only root.
func (v view) completeRustup(root string) {
	entries, err := os.ReadDir(root)
	if err != nil || exists(root+"/update-hashes") || resolve(root) != root || reserved(root) || within(v.host.home, root) {
		return
	}
	v.add(secret, "", root)
	v.add(cover, "", root+"/update-hashes")
	for _, entry := range entries {
		if path := root + "/" + entry.Name(); entry.Type()&fs.ModeSymlink == 0 {
			v.add(toolKind(path), path, path)
		}
	}
}

func (v view) showBin(dir string) bool {
	prefix := filepath.Dir(resolve(dir))
	switch {
	case exists(prefix+"/pkg/tool") && exists(prefix+"/src/runtime"): // a Go root
		v.showTool(prefix)
		return v.showTool(dir)
	case !v.showTool(dir):
		return false
	case filepath.Base(dir) == "bin" && prefix != resolve(v.host.home):
		v.showPrefix(prefix)
	}
	return true
}

func (v view) showPrefix(prefix string) {
	for _, part := range prefixParts {
		// ~/.local/share holds the data of all the user's programs.
		if part != "share" || filepath.Base(prefix) != ".local" {
			v.showTool(filepath.Join(prefix, part))
		}
	}
	v.hideCredentialsIn(prefix)
}

// showLinkTarget follows a program that is a link, one step at a time.
func (v view) showLinkTarget(path string) {
	for range 8 {
		target, err := os.Readlink(path)
		if err != nil {
			return
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(resolve(filepath.Dir(path)), target)
		}
		if info, err := os.Stat(target); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
			return
		}
		path = target
		if filepath.Base(filepath.Dir(path)) == "bin" {
			v.showBin(filepath.Dir(path))
		} else {
			v.showTool(path)
		}
	}
}

func linksIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			names = append(names, entry.Name())
		}
	}
	return names
}

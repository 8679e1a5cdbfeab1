package jail

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

// The same paths in every sandbox let build caches hit across sessions.
const (
	WorkspacePath = "/workspace"
	HomePath      = "/berth/home"
	StatePath     = "/berth/state"
	GuestPath     = "/berth/guest"
	historyPath   = "/berth/git"
)

var systemDirs = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/snap",
	"/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew", "/run/current-system", "/sys/devices/system/cpu",
}

// view decides what confined commands see of the host.
type view struct {
	*jail
	host host
	// providedDir is where commands see the files that are made up for toolchains.
	providedDir string
}

func (s *Site) planConfined(bwrap string, h host) error {
	o, layout := s.options, &s.Layout
	v := view{&jail{bwrap: bwrap, files: map[string]string{}}, h, providedPath}
	s.jail, layout.Confined, layout.State, layout.Scratch = v.jail, true, StatePath, "/run"
	v.showSystem()
	v.showToolchains()
	if err := v.showReadPaths(o.ReadPaths); err != nil {
		return err
	}
	home := HomePath
	if o.HomeMode == "real" {
		home, layout.Confined = h.home, false
		layout.Notices = append(layout.Notices, "terminal.home_mode is real, so commands can read and write your home folder")
		v.add(borrowed, resolve(home), home)
	} else {
		v.hide(cover, h.home)
	}
	if o.AsItIs {
		v.add(borrowed, o.Checkout, o.Checkout)
	} else {
		v.hide(cover, o.Checkout)
	}
	for _, path := range o.Hidden {
		v.hide(secret, path)
	}

	v.add(own, o.state(), StatePath)
	v.add(own, o.home(), HomePath)
	v.showUser(home)
	layout.Env = v.redirectGems(h.environment(home, o.Extra))
	return v.showWorkspace(o, layout)
}

func (v view) showWorkspace(o Options, layout *wire.Layout) (err error) {
	layout.Workspace = WorkspacePath
	if o.Git {
		v.add(shown, o.history(), historyPath)
		layout.GitDir, layout.Packs = WorkspacePath+"/.git", historyPath+"/objects"
	}
	switch {
	case o.AsItIs:
		layout.Workspace = o.Checkout
	case o.InPlace:
		layout.GitDir, err = v.borrowCheckout(o)
		if layout.Confined && within(resolve(v.host.home), resolve(o.Checkout)) {
			layout.Notices = append(layout.Notices, "the workspace holds your home folder, so commands can read and write that")
		}
	default:
		v.add(own, o.workspace(), WorkspacePath)
	}
	return err
}

func (v view) add(kind mountKind, host, inside string) {
	v.mounts = append(v.mounts, mount{kind, host, inside})
}

func (v view) showSystem() {
	for _, dir := range systemDirs {
		if exists(dir) {
			v.add(system, dir, dir)
		}
	}
	for _, dir := range scratchDirs {
		v.add(scratch, "", dir)
	}
	if resolver := resolve("/etc/resolv.conf"); exists(resolver) && !isSystem(resolver) {
		v.add(system, resolver, resolver)
	}
}

// show makes a path of the host's readable, by its own name and by its real one.
func (v view) show(kind mountKind, path string) {
	target := resolve(path)
	for _, inside := range slices.Compact([]string{target, path}) {
		linked := inside != target && v.visible(inside) // the link is there already
		if exists(target) && !linked && !reserved(inside) {
			v.add(kind, target, inside)
		}
	}
}

func (v view) visible(path string) bool {
	return slices.ContainsFunc(v.mounts, func(m mount) bool { return m.host != "" && within(path, m.inside) })
}

func (v view) showReadPaths(paths []string) error {
	for _, path := range paths {
		if !filepath.IsAbs(path) || !exists(path) || reserved(filepath.Clean(path)) {
			return hint.Errorf("terminal.read_paths: cannot show %s in the sandbox", path).
				Hint("give the absolute path of a folder that exists, other than /, /tmp and those under %s", WorkspacePath)
		}
		v.show(shown, filepath.Clean(path))
	}
	return nil
}

// hide puts an empty, read-only folder or file in a path's place. So a write
// there fails, and does not seem to work in the sandbox's own /tmp.
func (v view) hide(kind mountKind, path string) {
	target := resolve(path)
	info, err := os.Stat(target)
	if err != nil || path == "" {
		return
	}
	places := v.placesOf(target)
	if !info.IsDir() {
		for _, place := range places {
			v.files[place] = ""
		}
		return
	}
	if !v.visible(path) {
		places = append(places, path)
	}
	for _, place := range append(places, target) {
		// Of the system's folders, commands can do without /opt alone.
		if !reserved(place) && (place == "/opt" || !slices.Contains(systemDirs, place)) {
			v.add(kind, "", place)
		}
	}
}

// reserved reports whether the sandbox needs a path for itself.
func reserved(path string) bool {
	return slices.Contains([]string{"/", "/tmp", "/var/tmp", "/run", "/dev", "/dev/shm"}, path) ||
		within(path, WorkspacePath) || within(path, "/berth") || within(path, "/proc")
}

// showUser tells programs that look in /etc/passwd, as Java does, where the home is.
func (v view) showUser(home string) {
	name, uid, gid := cmp.Or(v.host.env["USER"], "user"), os.Geteuid(), os.Getegid()
	if uid == 0 {
		name, uid, gid = "nobody", nobody, nobody
	}
	if others, err := os.ReadFile("/etc/passwd"); err == nil {
		v.files[resolve("/etc/passwd")] = fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n%s", name, uid, gid, home, others)
	}
}

func isSystem(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return within(path, dir) })
}

func within(path, dir string) bool {
	// A plan asks this thousands of times, so it builds no strings.
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return dir != "" && ok && (rest == "" || rest[0] == '/')
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// resolve returns path without links, or as it is if it does not exist.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

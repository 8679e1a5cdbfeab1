package docker

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/internal/hint"
)

// volume is one of terminal.docker_volumes.
type volume struct {
	text           string
	source, target string
	readOnly       bool
}

func parseVolumes(texts []string) (volumes []volume, err error) {
	for _, text := range texts {
		parts := append(strings.Split(text, ":"), "", "")
		v := volume{text: text, source: parts[0], target: path.Clean(parts[1]), readOnly: slices.Contains(strings.Split(parts[2], ","), "ro")}
		switch {
		case len(parts) > 5 || v.source == "" || !path.IsAbs(v.target) || !v.onHost() && strings.ContainsAny(v.source, "/~") || v.source[0] == '.':
			return nil, hint.Errorf("terminal.docker_volumes: cannot make out %q", text).
				Hint("write /host/path:/container/path or name:/container/path, and add :ro for read-only")
		case v.target == "/" || v.target == jail.WorkspacePath || change.Within(v.target, "/berth") || change.Within(v.target, jail.WorkspacePath+"/.git"):
			return nil, hint.Errorf("terminal.docker_volumes: Berth needs %s for itself", v.target).
				Hint("mount %s elsewhere; terminal.docker_mount_cwd_to_workspace: true mounts the session's own files", v.source)
		}
		volumes = append(volumes, v)
	}
	return volumes, nil
}

func (v volume) onHost() bool     { return strings.HasPrefix(v.source, "/") }
func (v volume) writesHost() bool { return v.onHost() && !v.readOnly }

func (v volume) inWorkspace() (rest string, inside bool) {
	return strings.CutPrefix(v.target, jail.WorkspacePath+"/")
}

// opening says what a volume lets commands do to the host, beyond reading data, or is empty.
func (v volume) opening() string {
	home, _ := os.UserHomeDir()
	if !v.onHost() {
		return ""
	}
	if v.writesHost() {
		return "change " + v.source
	}
	if _, holdsHome := v.holds(home); holdsHome {
		return "read your home folder"
	}
	// A read-only mount leaves a socket, such as Docker's own, usable.
	if socket := findSocket(v.source); socket != "" {
		return "use the socket " + socket
	}
	return ""
}

// holds returns where in the container a path of the host's is, if it is below the volume.
func (v volume) holds(path string) (inside string, ok bool) {
	source, err := filepath.EvalSymlinks(v.source)
	path, pathErr := filepath.EvalSymlinks(path)
	rest, below := strings.CutPrefix(path+"/", strings.TrimSuffix(source, "/")+"/")
	return filepath.Join(v.target, rest), v.onHost() && err == nil && pathErr == nil && below
}

// findSocket looks level by level, and gives up in a large folder of data.
func findSocket(top string) string {
	if info, err := os.Stat(top); err == nil && info.Mode()&fs.ModeSocket != 0 {
		return top
	}
	for dirs, left := []string{top}, 20_000; len(dirs) > 0 && left > 0; dirs = dirs[1:] {
		entries, _ := os.ReadDir(dirs[0]) // what cannot be listed may still be there
		left -= len(entries)
		for _, entry := range entries {
			if path := filepath.Join(dirs[0], entry.Name()); entry.Type()&fs.ModeSocket != 0 {
				return path
			} else if entry.IsDir() {
				dirs = append(dirs, path)
			}
		}
	}
	return ""
}

// covers returns the mounts that hide those of the secret paths that lie in the volume. emptyDir hides a folder.
func (v volume) covers(secrets []string, emptyDir string) (mounts []mount.Mount) {
	var dirs []string
	for _, secret := range secrets {
		target, inside := v.holds(secret)
		if !inside || target == v.target || slices.ContainsFunc(dirs, func(dir string) bool { return change.Within(target, dir) }) {
			continue
		}
		cover := mount.Mount{Type: mount.TypeBind, Source: os.DevNull, Target: target, ReadOnly: true}
		if info, err := os.Stat(secret); err == nil && info.IsDir() {
			cover.Source = emptyDir
			dirs = append(dirs, target)
		}
		mounts = append(mounts, cover)
	}
	return mounts
}

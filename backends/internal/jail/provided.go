package jail

import (
	"os"
	"path/filepath"
	"strings"
)

// providedPath is where bubblewrap shows the files that Berth makes up for toolchains.
const providedPath = "/berth/tools"

// provided is where those files are under Landlock.
func (o Options) provided() string { return filepath.Join(o.Dir, "tools") }

// provide makes up a read-only file for a toolchain, and returns its path as commands see it.
func (v view) provide(name, content string) string {
	path := filepath.Join(v.providedDir, name)
	v.files[path] = content
	return path
}

// replace hides a file of the host's. Bubblewrap shows other content in its place.
func (v view) replace(path, content string) {
	for _, place := range v.placesOf(resolve(path)) {
		v.files[place] = content
	}
}

// placesOf returns the paths at which commands see a path of the host's, which has no links in it.
func (v view) placesOf(target string) (places []string) {
	for _, m := range v.mounts {
		if m.host != "" && within(target, m.host) {
			places = append(places, m.inside+strings.TrimPrefix(target, m.host))
		}
	}
	return places
}

// writeProvided makes dir anew, with those of some files that lie in it. Files has their content by path.
func writeProvided(dir string, files map[string]string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for path, content := range files {
		if !within(path, dir) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

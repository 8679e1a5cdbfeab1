package swap

import (
	"io/fs"
	"path/filepath"
	"strings"
)

// Obstacle returns a file in top that writing path would destroy, and that is
// not leaving: one at path, where a folder must be, or in a folder where a file must be.
func Obstacle(top, path string, leaving func(path string) bool) (other string) {
	if above := FileAbove(top, path); above != "" {
		if leaving(above) {
			return ""
		}
		return above
	}
	_ = filepath.WalkDir(filepath.Join(top, path), func(found string, d fs.DirEntry, _ error) error {
		found = strings.TrimPrefix(found, top+"/")
		if d != nil && !d.IsDir() && !leaving(found) {
			other = found
			return fs.SkipAll
		}
		return nil
	})
	return other
}

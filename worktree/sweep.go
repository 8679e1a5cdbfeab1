package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// The beginnings of temporary names. Git passes over those among its objects.
const (
	tempObject  = "tmp_obj_berth_"
	tempObjects = "tmp_objdir-berth-"
	tempIndexes = "berth-index-"
)

// Sweep removes the temporary files that killed processes have left, in a
// repository's git directory and in the system's folder for them. Those of the
// last day may still be in use, and stay.
func Sweep(gitDir string) {
	objects := filepath.Join(gitDir, "objects")
	sweep(objects, tempObject+"*")
	sweep(objects, "??/"+tempObject+"*")
	sweep(objects, tempObjects+"*")
	sweep(os.TempDir(), tempIndexes+"*")
}

func sweep(dir, pattern string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // the pattern is sound
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(path) // it may be another user's
		}
	}
}

package git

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

// Quarantine makes a temporary object folder, for objects that have not been checked yet. The caller removes it.
func (o *Objects) Quarantine() (string, error) { return os.MkdirTemp(o.Dir(), tempObjects) }

// Admit moves the packs of a quarantine into the repository, each before its index.
func (o *Objects) Admit(quarantine string) error {
	from, to := filepath.Join(quarantine, "pack"), filepath.Join(o.Dir(), "pack")
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	for _, pattern := range []string{"*.pack", "*.idx"} {
		names, _ := fs.Glob(os.DirFS(from), pattern) // the pattern is sound
		for _, name := range names {
			if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

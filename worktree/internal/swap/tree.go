package swap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/berth/berth/backends/change"
)

// temporary is the name of a file that is about to replace another in its folder.
const temporary = change.TempPrefix + "next"

var errInTheWay = errors.New("is in the way")

// tree is the files below a folder. Its methods take relative paths, and never follow a link.
type tree string

func (t tree) at(path string) string { return filepath.Join(string(t), path) }

// leaves returns the files, links and empty folders, by path.
func (t tree) leaves() (map[string]fs.FileInfo, error) {
	leaves := map[string]fs.FileInfo{}
	err := filepath.Walk(string(t), func(found string, info fs.FileInfo, err error) error {
		if path, below := strings.CutPrefix(found, string(t)+"/"); below && err == nil {
			leaves[path] = info
			delete(leaves, filepath.Dir(path))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return leaves, err
}

// FileAbove returns the outermost of path's parents below top that is there and not a folder.
func FileAbove(top, path string) string {
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		info, err := os.Lstat(filepath.Join(top, path[:i]))
		if err != nil {
			break
		}
		if !info.IsDir() {
			return path[:i]
		}
	}
	return ""
}

// Stat returns what is at a path below top, or nil. It follows no link on the way.
func Stat(top, path string) fs.FileInfo {
	info, err := os.Lstat(filepath.Join(top, path))
	if err != nil || FileAbove(top, path) != "" {
		return nil
	}
	return info
}

func (t tree) stat(path string) fs.FileInfo { return Stat(string(t), path) }

// remove deletes a file or an empty folder, and the folders that this leaves empty.
func (t tree) remove(path string) error {
	info := t.stat(path)
	if info == nil {
		return nil
	}
	if err := os.Remove(t.at(path)); err != nil && !info.IsDir() {
		return err
	}
	t.removeEmptyParents(path)
	return nil
}

func (t tree) removeEmptyParents(path string) {
	if FileAbove(string(t), path) != "" {
		return
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if err := syscall.Rmdir(t.at(dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}

// removeTemporaries deletes what a killed put has left beside any of paths.
func (t tree) removeTemporaries(paths []string) {
	seen := map[string]bool{}
	for _, path := range paths {
		if left := filepath.Join(filepath.Dir(path), temporary); !seen[left] {
			seen[left] = true
			_ = t.remove(left) // what stays shows in `git status`
		}
	}
}

// put has a copy of source appear at path in one step.
func (t tree) put(path, source string, info fs.FileInfo, copyFile func(from, to string, info fs.FileInfo) error) error {
	if above := FileAbove(string(t), path); above != "" {
		return fmt.Errorf("%q %w", above, errInTheWay)
	}
	target := t.at(path)
	switch now, err := os.Lstat(target); {
	case err != nil:
	case now.IsDir() && info.IsDir():
		return nil
	case now.IsDir():
		if !removeEmptyFolders(target) {
			return fmt.Errorf("the folder %q %w", path, errInTheWay)
		}
	case info.IsDir():
		if err := os.Remove(target); err != nil {
			return err
		}
	}
	if info.IsDir() {
		return os.MkdirAll(target, 0o777)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	// A copy that is made in its folder gets that folder's group and access rules.
	temp := filepath.Join(filepath.Dir(target), temporary)
	_ = os.Remove(temp) // copyFile reports a file that stays
	defer os.Remove(temp)
	if err := copyFile(source, temp, info); err != nil {
		return fmt.Errorf("%q: %w", path, err)
	}
	return os.Rename(temp, target)
}

// removeEmptyFolders removes a folder that holds nothing but folders, and reports whether it is gone.
func removeEmptyFolders(dir string) bool {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() || !removeEmptyFolders(filepath.Join(dir, entry.Name())) {
			return false
		}
	}
	return syscall.Rmdir(dir) == nil
}

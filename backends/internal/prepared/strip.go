package prepared

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// NestedInWorkspace is the folder in which [Strip] leaves the [Nested] files.
const NestedInWorkspace = change.TempPrefix + Nested

// Strip removes some files, and all git directories beside or above them, from a workspace. It runs inside the sandbox.
// Narrow may then remove more. What is left of the files' folders goes to [NestedInWorkspace].
func Strip(workspace string, files []string, narrow func() error) (err error) {
	nested := filepath.Join(workspace, NestedInWorkspace)
	folders := map[string]bool{}
	for _, file := range append(files, ".git", NestedInWorkspace) {
		err = errors.Join(err, change.RemoveAll(filepath.Join(workspace, file)))
		for dir, _ := change.Split(file); dir != ""; dir, _ = change.Split(dir) {
			folders[dir] = true
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) { // a folder comes after all that it holds
		err = errors.Join(err, change.RemoveAll(filepath.Join(workspace, dir, ".git")))
		_ = os.Remove(filepath.Join(workspace, dir)) // fails, rightly, unless it is empty
	}
	err = errors.Join(err, narrow())
	entries, readErr := os.ReadDir(workspace)
	err = errors.Join(err, readErr, os.Mkdir(nested, 0o777))
	for _, entry := range entries {
		if folders[entry.Name()] {
			err = errors.Join(err, os.Rename(filepath.Join(workspace, entry.Name()), filepath.Join(nested, entry.Name())))
		}
	}
	return err
}

// KeepOnly removes all from a folder that is not at or below one of some paths in it. It reports whether there was any such thing.
func KeepOnly(dir string, paths []string) (removed bool, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		var below []string
		for _, path := range paths {
			if rest, isBelow := strings.CutPrefix(path, entry.Name()+"/"); isBelow {
				below = append(below, rest)
			}
		}
		switch path := filepath.Join(dir, entry.Name()); {
		case slices.Contains(paths, entry.Name()):
		case below != nil && entry.IsDir():
			some, failure := KeepOnly(path, below)
			removed = removed || some
			err = errors.Join(err, failure)
		default:
			removed = true
			err = errors.Join(err, change.RemoveAll(path))
		}
	}
	return removed, err
}

// Gather moves the stripped workspace and the home out of the folder of a sandbox that has ended, and returns the environment's folder.
func Gather(sandbox string) (environment string, err error) {
	environment = filepath.Join(sandbox, "kept")
	if err := os.Mkdir(environment, 0o755); err != nil {
		return "", err
	}
	moves := [][2]string{{filepath.Join(Workspace, NestedInWorkspace), Nested}, {Workspace, Workspace}, {Home, Home}}
	for _, move := range moves {
		to := filepath.Join(environment, move[1])
		if err := os.Rename(filepath.Join(sandbox, move[0]), to); err != nil {
			return "", err
		}
		// Only now is the folder out of the reach of commands, which may have put a link in its place.
		if info, err := os.Lstat(to); err != nil || !info.IsDir() {
			return "", errors.New("a command has replaced a folder of the sandbox")
		}
	}
	return environment, nil
}

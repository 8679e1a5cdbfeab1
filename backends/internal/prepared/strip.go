package prepared

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// NestedInWorkspace is the folder in which [Strip] leaves the [Nested] files.
const NestedInWorkspace = change.TempPrefix + Nested

// Strip removes some files and all git directories beside or above them from a workspace. Unless only is
// nil, it also removes whatever is not at or below one of those paths. It runs inside the sandbox.
func Strip(workspace string, files, only []string) (err error) {
	folders := map[string]bool{}
	for _, file := range files {
		err = errors.Join(err, change.RemoveAll(filepath.Join(workspace, file)))
		for dir, _ := change.Split(file); dir != ""; dir, _ = change.Split(dir) {
			folders[dir] = true
		}
	}
	nested := filepath.Join(workspace, NestedInWorkspace)
	err = errors.Join(err, change.RemoveAll(filepath.Join(workspace, ".git")), change.RemoveAll(nested))
	if only != nil {
		err = errors.Join(err, keepOnly(workspace, "", only))
	}
	err = errors.Join(err, os.Mkdir(nested, 0o777))
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) { // a folder comes after all that it holds
		path := filepath.Join(workspace, dir)
		err = errors.Join(err, change.RemoveAll(filepath.Join(path, ".git")))
		if removal := os.Remove(path); removal != nil && !errors.Is(removal, fs.ErrNotExist) && !strings.Contains(dir, "/") {
			err = errors.Join(err, os.Rename(path, filepath.Join(nested, dir)))
		}
	}
	return err
}

func keepOnly(workspace, dir string, only []string) error {
	entries, err := os.ReadDir(filepath.Join(workspace, dir))
	for _, entry := range entries {
		path := change.Join(dir, entry.Name())
		switch leadsToOne := slices.ContainsFunc(only, func(kept string) bool { return change.Within(kept, path) }); {
		case slices.Contains(only, path):
		case leadsToOne && entry.IsDir():
			err = errors.Join(err, keepOnly(workspace, path, only))
		default:
			err = errors.Join(err, change.RemoveAll(filepath.Join(workspace, path)))
		}
	}
	return err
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

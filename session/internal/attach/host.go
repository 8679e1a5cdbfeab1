package attach

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/picture"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy"
)

// onHost returns the absolute path that a name stands for on this machine, for a user who is in dir.
func onHost(name, dir string) string {
	name = withoutScheme(name)
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		home, _ := os.UserHomeDir() // without a home, there is no such file
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// namesOf returns the names by which a rule may know a file of this machine: its path, also from the
// checkout and from the user's home, and the same for the file that its links lead to.
func namesOf(file string, folders policy.Paths) (names []string) {
	for _, path := range slices.Compact([]string{file, withoutLinks(file)}) {
		names = append(names, path)
		for _, top := range []struct{ folder, name string }{{folders.Home, "~/"}, {folders.Workspace, ""}} {
			for _, folder := range slices.Compact([]string{top.folder, withoutLinks(top.folder)}) {
				if rest, below := strings.CutPrefix(path, folder+"/"); below && folder != "" {
					names = append(names, top.name+rest)
				}
			}
		}
	}
	return names
}

// withoutLinks returns the path that a path's links lead to, or else the path itself.
func withoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// readHostPicture returns the picture in a file of this machine. In the guarded folders a model
// may have made links, so no link is followed out of one of them. The errors leave out the path.
func readHostPicture(ctx context.Context, path string, guarded ...string) (model.Image, error) {
	top, below := outermost(path, guarded)
	if top == "" {
		return picture.ReadFile(ctx, path)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return model.Image{}, err
	}
	defer root.Close()
	file, err := root.OpenFile(below, userfile.ReadOnly, 0)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return model.Image{}, err
	}
	defer file.Close()
	data, err := userfile.Content(file, picture.MaxFile)
	if err != nil {
		return model.Image{}, err
	}
	image, _, err := picture.Decode(ctx, filepath.Base(path), data)
	return image, err
}

// outermost splits a path at the first of its folders that is one of the given folders, under any name. Without such a folder, top is empty.
func outermost(path string, folders []string) (top, below string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, folder := range folders {
			one, oneErr := os.Stat(dir)
			other, otherErr := os.Stat(folder)
			if oneErr == nil && otherErr == nil && os.SameFile(one, other) {
				top, below = dir, path[len(dir)+1:]
			}
		}
	}
	return top, below
}

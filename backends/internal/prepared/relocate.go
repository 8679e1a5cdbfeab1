package prepared

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Without mounts of its own, each sandbox has its workspace and home at other paths. Installed programs
// name those paths, as the scripts of a virtual environment do. So each copy of such a file is rewritten.

// originFile has the end of the first sandbox's path, and then the paths of the files that name it. A zero byte follows each.
const originFile = "origin"

// largestScript bounds the files that are searched.
const largestScript = 1 << 20

// ending returns the part of a sandbox's path that tells it from the others, however a program spells the rest.
func ending(sandbox string) string {
	return "/" + filepath.Base(filepath.Dir(sandbox)) + "/" + filepath.Base(sandbox)
}

// NoteOrigin lists the text files and links of an environment that name the folder of the sandbox in which it was made.
func NoteOrigin(environment, sandbox string) error {
	root, err := os.OpenRoot(environment)
	if err != nil {
		return err
	}
	defer root.Close()
	origin := ending(sandbox)
	list := []string{origin}
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && bytes.Contains(textOf(root, path, entry), []byte(origin)) {
			list = append(list, path)
		}
		return err
	})
	return errors.Join(err, root.WriteFile(originFile, []byte(strings.Join(list, "\x00")), 0o600))
}

// textOf returns a link's target or a small text file's content, and nothing for any other file.
func textOf(root *os.Root, path string, entry fs.DirEntry) []byte {
	if entry.Type() == fs.ModeSymlink {
		target, _ := root.Readlink(path) // the copy reports what cannot be read
		return []byte(target)
	}
	if info, err := entry.Info(); err != nil || !info.Mode().IsRegular() || info.Size() > largestScript {
		return nil
	}
	content, _ := root.ReadFile(path)
	if bytes.IndexByte(content, 0) >= 0 {
		return nil
	}
	return content
}

// Relocate rewrites the files that [NoteOrigin] has listed, in the copy of an environment's folder for another sandbox.
func Relocate(environment, folder, copied, sandbox string) error {
	list, err := os.ReadFile(filepath.Join(environment, originFile))
	if errors.Is(err, fs.ErrNotExist) { // all its sandboxes have the same paths
		return nil
	} else if err != nil {
		return err
	}
	root, err := os.OpenRoot(copied)
	if err != nil {
		return err
	}
	defer root.Close()
	paths := strings.Split(string(list), "\x00")
	move := strings.NewReplacer(paths[0], ending(sandbox))
	for _, path := range paths[1:] {
		if name, inFolder := strings.CutPrefix(path, folder+"/"); inFolder {
			err = errors.Join(err, rewrite(root, name, move))
		}
	}
	return err
}

func rewrite(root *os.Root, name string, move *strings.Replacer) error {
	if target, err := root.Readlink(name); err == nil {
		return errors.Join(root.Remove(name), root.Symlink(move.Replace(target), name))
	}
	info, err := root.Stat(name)
	if err != nil {
		return err
	}
	content, err := root.ReadFile(name)
	if err != nil {
		return err
	}
	return errors.Join(
		root.Chmod(name, 0o600),
		root.WriteFile(name, []byte(move.Replace(string(content))), 0o600),
		root.Chmod(name, info.Mode().Perm()),
		root.Chtimes(name, info.ModTime(), info.ModTime()),
	)
}

package local

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// borrowCheckout makes the user's folder the workspace, without its git
// directories, and returns the private one that takes the place of the top's.
func (v view) borrowCheckout(o Options) (gitDir string, err error) {
	checkout := resolve(o.Checkout)
	v.add(borrowed, checkout, workspacePath)
	var hidden []string
	for _, path := range o.Hidden {
		if rest, inside := strings.CutPrefix(resolve(path), checkout+"/"); inside && rest != ".git" && exists(path) {
			hidden = append(hidden, rest)
			v.protect(checkout, rest, "")
		}
	}
	if err := v.protectNested(checkout, hidden); err != nil {
		return "", err
	}
	if info, err := os.Stat(checkout + "/.git"); o.Git && err == nil && !info.IsDir() {
		v.files[workspacePath+"/.git"] = "gitdir: " + statePath + "/git\n"
		return statePath + "/git", nil
	}
	v.add(own, filepath.Join(o.Dir, "git"), workspacePath+"/.git")
	if !o.Git {
		// A repository made by a command would be obeyed by the next git on the host, Berth's included.
		v.placeholder = checkout + "/.git"
		return "", nil
	}
	return workspacePath + "/.git", nil
}

// protectNested covers the .git of each submodule and embedded clone. The
// user's next `git status` would run whatever a command had set up there.
func (v view) protectNested(checkout string, hidden []string) error {
	return filepath.WalkDir(checkout, func(path string, d fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(path, checkout+"/")
		switch {
		case d == nil:
		case d.IsDir() && slices.Contains(hidden, name):
			return fs.SkipDir
		case d.Name() == ".gitmodules" && d.Type().IsRegular():
			for _, empty := range emptySubmodules(path) {
				v.protect(checkout, strings.TrimPrefix(empty, checkout+"/"), "")
			}
		case d.Name() != ".git":
		case d.Type()&fs.ModeSymlink != 0:
			return fmt.Errorf("%s is a link, which the sandbox cannot keep commands from replacing\nhint: add --worktree", path)
		default:
			if name != ".git" {
				link, _ := os.ReadFile(path) // nothing for a folder
				v.protect(checkout, name, string(link))
			}
			if d.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
}

// emptySubmodules returns the folders of those in a .gitmodules file that are not checked out.
func emptySubmodules(file string) (dirs []string) {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		name := strings.Trim(strings.TrimSpace(value), `"`)
		if strings.TrimSpace(key) != "path" || !filepath.IsLocal(name) {
			continue
		}
		dir := filepath.Join(filepath.Dir(file), name)
		if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 && resolve(dir) == dir {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// protect puts a read-only, empty folder, or a file with the given content, in
// the place of a path in the checkout. The folders above it become mounts too,
// since a command could otherwise move one aside and make the path anew.
func (v view) protect(checkout, name, content string) {
	if info, err := os.Stat(filepath.Join(checkout, name)); err == nil && info.IsDir() {
		v.add(secret, "", workspacePath+"/"+name)
	} else {
		v.files[workspacePath+"/"+name] = content
	}
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if pin := (mount{borrowed, filepath.Join(checkout, dir), workspacePath + "/" + dir}); !slices.Contains(v.mounts, pin) {
			v.mounts = append(v.mounts, pin)
		}
	}
}

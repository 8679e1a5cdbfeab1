package jail

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// Loan says how to mount a folder of the user's as a workspace while its git
// directories stay out of reach. Its paths are relative to that folder.
type Loan struct {
	// Top is the folder, without links in its path.
	Top string
	// Dirs are to be covered by empty, read-only folders, and Files by
	// read-only files with the given content.
	Dirs  []string
	Files map[string]string
	// Pins are the folders above those. Each is to be mounted on itself, since
	// a command could otherwise move it aside and make the path anew.
	Pins []string

	// GitDir is the private git directory, or empty. Unless Files has .git, the
	// sandbox must mount a writable folder of its own there.
	GitDir string
	// Placeholder is for [WithPlaceholder].
	Placeholder string
}

// Borrow looks through a folder for what must be covered, the hidden paths
// included. With git, the sandbox is to have a private git directory.
func Borrow(folder string, hidden []string, git bool) (Loan, error) {
	l := Loan{Top: resolve(folder), Files: map[string]string{}}
	for _, path := range hidden {
		if rest, inside := strings.CutPrefix(resolve(path), l.Top+"/"); inside && rest != ".git" && exists(path) {
			l.protect(rest, "")
		}
	}
	if err := l.protectNested(); err != nil {
		return l, err
	}
	switch info, err := os.Stat(l.Top + "/.git"); {
	case !git:
		// A repository made by a command would be obeyed by the next git on the host, Berth's included.
		l.Placeholder = l.Top + "/.git"
	case err == nil && !info.IsDir():
		l.GitDir = StatePath + "/git"
		l.Files[".git"] = "gitdir: " + l.GitDir + "\n"
	default:
		l.GitDir = WorkspacePath + "/.git"
	}
	return l, nil
}

// protectNested covers the .git of each submodule and embedded clone. The
// user's next `git status` would run whatever a command had set up there.
func (l *Loan) protectNested() error {
	return filepath.WalkDir(l.Top, func(path string, d fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(path, l.Top+"/")
		switch {
		case d == nil:
		case d.IsDir() && slices.Contains(l.Dirs, name):
			return fs.SkipDir
		case d.Name() == ".gitmodules" && d.Type().IsRegular():
			for _, empty := range emptySubmodules(path) {
				l.protect(strings.TrimPrefix(empty, l.Top+"/"), "")
			}
		case d.Name() != ".git":
		case d.Type()&fs.ModeSymlink != 0:
			return hint.Errorf("%s is a link, which the sandbox cannot keep commands from replacing", path).
				Hint("work on a copy, with --worktree and no mount")
		default:
			if name != ".git" {
				link, _ := os.ReadFile(path) // nothing for a folder
				l.protect(name, string(link))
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

func (l *Loan) protect(name, content string) {
	if info, err := os.Stat(filepath.Join(l.Top, name)); err != nil || !info.IsDir() {
		l.Files[name] = content
	} else if !slices.Contains(l.Dirs, name) {
		l.Dirs = append(l.Dirs, name)
	}
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if !slices.Contains(l.Pins, dir) {
			l.Pins = append(l.Pins, dir)
		}
	}
}

// borrowCheckout makes the user's folder the workspace, and returns its private git directory.
func (v view) borrowCheckout(o Options) (gitDir string, err error) {
	loan, err := Borrow(o.Checkout, o.Hidden, o.Git)
	v.add(borrowed, loan.Top, WorkspacePath)
	for _, dir := range loan.Pins {
		v.add(borrowed, filepath.Join(loan.Top, dir), WorkspacePath+"/"+dir)
	}
	for _, dir := range loan.Dirs {
		v.add(secret, "", WorkspacePath+"/"+dir)
	}
	for name, content := range loan.Files {
		v.files[WorkspacePath+"/"+name] = content
	}
	if loan.Files[".git"] == "" {
		v.add(own, filepath.Join(o.Dir, "git"), WorkspacePath+"/.git")
	}
	v.placeholder = loan.Placeholder
	return loan.GitDir, err
}

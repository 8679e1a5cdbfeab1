// Package twins deals with names that differ only in letter case or in Unicode form.
// Git tells such twins apart, and a Mac's disk takes them for one name.
package twins

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/spelling"
)

// Fold returns the spelling that twins share.
func Fold(name string) string {
	if !utf8.ValidString(name) {
		return name
	}
	if utf8.RuneCountInString(name) == len(name) {
		return strings.ToLower(name) // the same, and quicker
	}
	return spelling.Key(name)
}

// hasTwoForms reports whether Unicode has a composed and a decomposed form of name.
func hasTwoForms(name string) bool {
	return !norm.NFC.IsNormalString(name) || !norm.NFD.IsNormalString(name)
}

// A Finder finds the twins in trees. Its methods may be called at the same time.
type Finder struct {
	Objects *git.Objects
	// twinless holds the ids of the trees that are known to have no twins.
	twinless sync.Map
}

// Set is the twins that a tree has.
type Set struct {
	// Any is also set where only folders are twins, which a disk merges without loss.
	Any bool
	// Clashes are the groups of paths of which a disk can hold only one. A folder is among them only beside a file.
	Clashes [][]string
	// WithFolder holds the paths of the clashes that have a folder.
	WithFolder map[string]bool
}

// A treeAt is a folder of a tree, with its path.
type treeAt struct{ path, id string }

// In returns the twins of a tree. It looks only once at a folder that has none.
func (f *Finder) In(tree string) (found Set, err error) {
	found.WithFolder = map[string]bool{}
	found.Any, err = f.search([]treeAt{{"", tree}}, &found)
	slices.SortFunc(found.Clashes, slices.Compare)
	return found, err
}

// search looks at folders that a disk would merge into one, and reports whether there are twins.
func (f *Finder) search(folders []treeAt, all *Set) (found bool, err error) {
	if _, known := f.twinless.Load(folders[0].id); known && len(folders) == 1 {
		return false, nil
	}
	groups, err := f.group(folders)
	if err != nil {
		return false, err
	}
	for _, group := range groups {
		if group.files > 0 && len(group.paths) > 1 {
			all.Clashes = append(all.Clashes, group.paths)
			for _, path := range group.paths {
				all.WithFolder[path] = len(group.folders) > 0
			}
			found = true
		}
		if len(group.folders) > 0 {
			below, err := f.search(group.folders, all)
			if err != nil {
				return false, err
			}
			found = found || below
		}
	}
	if len(folders) > 1 {
		return true, nil
	}
	if !found {
		f.twinless.Store(folders[0].id, true)
	}
	return found, nil
}

// Of returns the files of a tree that a disk could not hold beside one of the given files.
// Those are at a twin of its path, or above or below one.
func (f *Finder) Of(tree string, files git.Files) (git.Files, error) {
	found, folded := git.Files{}, byFoldedPrefix(files)
	for folders := []treeAt{{"", tree}}; len(folders) > 0; folders = folders[1:] {
		entries, err := f.Objects.ReadTree(folders[0].id)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			path := change.Join(folders[0].path, entry.Name)
			switch file, _ := folded.meet(path); {
			case file == "" || entry.Mode == git.ModeSubmodule:
			case entry.Mode == git.ModeTree:
				folders = append(folders, treeAt{path, entry.ID})
			default:
				found[path] = entry.Entry
			}
		}
	}
	return found, nil
}

// twinGroup is the entries that share a folded name.
type twinGroup struct {
	paths   []string
	folders []treeAt
	files   int
}

// group returns the entries of folders by their folded names.
func (f *Finder) group(folders []treeAt) (map[string]twinGroup, error) {
	groups := map[string]twinGroup{}
	for _, folder := range folders {
		entries, err := f.Objects.ReadTree(folder.id)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			key, path := Fold(entry.Name), change.Join(folder.path, entry.Name)
			group := groups[key]
			group.paths = append(group.paths, path)
			if entry.Mode == git.ModeTree {
				group.folders = append(group.folders, treeAt{path, entry.ID})
			} else {
				group.files++
			}
			groups[key] = group
		}
	}
	return groups, nil
}

// Prefixes returns the paths of files and of the folders above them.
func Prefixes(files git.Files) map[string]bool {
	all := map[string]bool{}
	for path := range files {
		for ; path != "" && !all[path]; path, _ = change.Split(path) {
			all[path] = true
		}
	}
	return all
}

// foldedPrefixes has a file at or below each folded path.
type foldedPrefixes map[string]string

func byFoldedPrefix(files git.Files) foldedPrefixes {
	all := foldedPrefixes{}
	for path := range files {
		all[Fold(path)] = path
		for dir, _ := change.Split(Fold(path)); dir != "" && all[dir] == ""; dir, _ = change.Split(dir) {
			all[dir] = path
		}
	}
	return all
}

// meet returns a file that would stand in the way of path: at it, below it or
// above it. The alias is that file, spelled like path as far as both go.
func (p foldedPrefixes) meet(path string) (file, alias string) {
	for prefix := path; prefix != ""; prefix, _ = change.Split(prefix) {
		if file = p[Fold(prefix)]; file == "" {
			continue
		}
		below := strings.Split(file, "/")[strings.Count(prefix, "/")+1:]
		if prefix != path && len(below) > 0 {
			break // they only share a folder
		}
		return file, strings.Join(append([]string{prefix}, below...), "/")
	}
	return "", ""
}

// MayBeMisspelled reports whether changes that a folder has reported could be
// the disk's doing, so that only a listing of all files can tell.
func (f *Finder) MayBeMisspelled(tree string, changes git.Files) (bool, error) {
	if len(changes) == 0 {
		return false, nil
	}
	for path, now := range changes {
		if !hasTwoForms(path) {
			continue
		}
		if before, err := f.Objects.Lookup(tree, path); err != nil || before.Exists() != now.Exists() {
			return true, err
		}
	}
	found, err := f.In(tree)
	return found.Any, err
}

// FollowCommits returns tree with what the commits from the tree before to the tree after have done to files
// in a clash. The sandbox's disk may not show those files, so no listing would tell.
func (f *Finder) FollowCommits(before, after, tree string) (string, error) {
	var clashing []string
	for _, committed := range []string{before, after} {
		found, err := f.In(committed)
		if err != nil {
			return "", err
		}
		clashing = append(clashing, slices.Concat(found.Clashes...)...)
	}
	if len(clashing) == 0 {
		return tree, nil
	}
	changes, err := f.Objects.Diff(before, after)
	if err != nil {
		return "", err
	}
	return f.Objects.EditTree(tree, changes.Filter(func(path string, _ git.Entry) bool {
		return slices.ContainsFunc(clashing, func(twin string) bool { return change.Within(path, twin) })
	}))
}

// TakesForOne tries whether the disk of dir has one entry for two paths.
func TakesForOne(dir, path, twin string) bool {
	trial, err := os.MkdirTemp(dir, "names-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(trial)
	if os.MkdirAll(filepath.Join(trial, path), 0o700) != nil {
		return false
	}
	_, err = os.Lstat(filepath.Join(trial, twin))
	return err == nil
}

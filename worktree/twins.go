package worktree

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/worktree/internal/spelling"
)

// Twins are names that differ only in letter case or Unicode normal form. A tree
// can hold them all, and a disk such as a Mac's has one entry for them.

// foldName returns the spelling that twins share.
func foldName(name string) string {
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

// twins is what a tree has of them.
type twins struct {
	// any is also set where only folders are twins, which a disk merges without loss.
	any bool
	// clashes are the groups of paths of which a disk can hold only one. A folder is among them only beside a file.
	clashes [][]string
	// withFolder holds the paths of the clashes that have a folder.
	withFolder map[string]bool
}

// A treeAt is a folder of a tree, with its path.
type treeAt struct{ path, id string }

// twinsIn returns the twins of a tree. It looks only once at a folder that has none.
func (o *objects) twinsIn(tree string) (found twins, err error) {
	found.withFolder = map[string]bool{}
	found.any, err = o.searchTwins([]treeAt{{"", tree}}, &found)
	slices.SortFunc(found.clashes, slices.Compare)
	return found, err
}

// searchTwins looks at folders that a disk would merge into one, and reports whether there are twins.
func (o *objects) searchTwins(folders []treeAt, all *twins) (found bool, err error) {
	if _, known := o.twinless.Load(folders[0].id); known && len(folders) == 1 {
		return false, nil
	}
	groups, err := o.groupTwins(folders)
	if err != nil {
		return false, err
	}
	for _, group := range groups {
		if group.files > 0 && len(group.paths) > 1 {
			all.clashes = append(all.clashes, group.paths)
			for _, path := range group.paths {
				all.withFolder[path] = len(group.folders) > 0
			}
			found = true
		}
		if len(group.folders) > 0 {
			below, err := o.searchTwins(group.folders, all)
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
		o.twinless.Store(folders[0].id, true)
	}
	return found, nil
}

// twinsOf returns the files of a tree that a disk could not hold beside one of the given files.
// Those are at a twin of its path, or above or below one.
func (o *objects) twinsOf(tree string, files items) (items, error) {
	found, folded := items{}, byFoldedPrefix(files)
	for folders := []treeAt{{"", tree}}; len(folders) > 0; folders = folders[1:] {
		entries, err := o.readTree(folders[0].id)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			path := change.Join(folders[0].path, entry.name)
			switch file, _ := folded.meet(path); {
			case file == "" || entry.mode == modeSubmodule:
			case entry.mode == modeTree:
				folders = append(folders, treeAt{path, entry.id})
			default:
				found[path] = entry.item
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

// groupTwins returns the entries of folders by their folded names.
func (o *objects) groupTwins(folders []treeAt) (map[string]twinGroup, error) {
	groups := map[string]twinGroup{}
	for _, folder := range folders {
		entries, err := o.readTree(folder.id)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			key, path := foldName(entry.name), change.Join(folder.path, entry.name)
			group := groups[key]
			group.paths = append(group.paths, path)
			if entry.mode == modeTree {
				group.folders = append(group.folders, treeAt{path, entry.id})
			} else {
				group.files++
			}
			groups[key] = group
		}
	}
	return groups, nil
}

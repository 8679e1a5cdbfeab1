// Package spelling finds how a disk spells a path. Some disks, such as a Mac's,
// take names that differ in case or in Unicode normalisation for the same file.
package spelling

import (
	"cmp"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Key returns the same text for all the names that such a disk takes for one.
func Key(name string) string { return norm.NFD.String(cases.Fold().String(norm.NFD.String(name))) }

// Folder is the files below one folder. It reads each subfolder once, and so does not see later changes.
type Folder struct {
	top      string
	listings map[string]*listing
}

type listing struct {
	names map[string]bool
	// byKey is made on first use, which never comes on a disk that tells all names apart.
	byKey map[string]string
}

// In returns the folder at top.
func In(top string) *Folder { return &Folder{top: top, listings: map[string]*listing{}} }

// Of returns a relative path as the disk spells it. Names that lead to nothing stay as they are.
func (f *Folder) Of(file string) string {
	dir, name := path.Split(file)
	if dir != "" {
		dir = f.Of(path.Clean(dir)) + "/"
	}
	list := f.list(dir)
	if list.names[name] {
		return dir + name
	}
	if _, err := os.Lstat(filepath.Join(f.top, dir, name)); err != nil {
		return dir + name
	}
	return dir + list.alias(name)
}

func (f *Folder) list(dir string) *listing {
	if f.listings[dir] == nil {
		list := &listing{names: map[string]bool{}}
		entries, _ := os.ReadDir(filepath.Join(f.top, dir)) // it may be missing, or no folder
		for _, entry := range entries {
			list.names[entry.Name()] = true
		}
		f.listings[dir] = list
	}
	return f.listings[dir]
}

// alias returns the listed name that stands for name.
func (l *listing) alias(name string) string {
	if l.byKey == nil {
		l.byKey = map[string]string{}
		for listed := range l.names {
			l.byKey[Key(listed)] = listed
		}
	}
	return cmp.Or(l.byKey[Key(name)], name)
}

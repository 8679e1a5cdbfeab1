package git

import (
	"maps"
	"slices"

	"github.com/berth/berth/backends/change"
)

// Git's modes.
const (
	ModeTree       = 0o040000
	ModeRegular    = 0o100644
	ModeExecutable = 0o100755
	ModeSymlink    = 0o120000
	ModeSubmodule  = 0o160000
)

// Entry is what a tree has at a path. The zero entry stands for nothing.
type Entry struct {
	Mode uint32
	ID   string
}

// Files maps paths to what is there, or is to be there.
type Files map[string]Entry

// Paths returns the paths in order.
func (s Files) Paths() []string { return slices.Sorted(maps.Keys(s)) }

// Has reports whether a path is named, if only to be removed.
func (s Files) Has(path string) bool {
	_, named := s[path]
	return named
}

// Filter returns the files that keep accepts.
func (s Files) Filter(keep func(path string, i Entry) bool) Files {
	kept := Files{}
	for path, i := range s {
		if keep(path, i) {
			kept[path] = i
		}
	}
	return kept
}

// Compare returns the changes that make one set of files of another.
func Compare(from, to Files) Files {
	changes := maps.Clone(to)
	for path, i := range from {
		changes[path] = to[path]
		if to[path] == i {
			delete(changes, path)
		}
	}
	return changes
}

// IsSubmodule reports whether an entry is a submodule. It suits [Files.Filter].
func IsSubmodule(_ string, i Entry) bool { return i.Mode == ModeSubmodule }

// Exists reports whether the entry stands for anything.
func (i Entry) Exists() bool { return i.Mode != 0 }

// IsFile reports whether the entry is a regular or an executable file.
func (i Entry) IsFile() bool { return i.Mode == ModeRegular || i.Mode == ModeExecutable }

// Subtree returns the id of a folder, and nothing for any other entry.
func (i Entry) Subtree() string {
	if i.Mode == ModeTree {
		return i.ID
	}
	return ""
}

// Leaf returns the entry, or the zero entry for a folder.
func (i Entry) Leaf() Entry {
	if i.Mode == ModeTree {
		return Entry{}
	}
	return i
}

var gitModes = map[change.Mode]uint32{change.Regular: ModeRegular, change.Executable: ModeExecutable, change.Symlink: ModeSymlink}

// EntryOf returns a file of a folder as a tree has it.
func EntryOf(f change.File) Entry {
	if !f.Exists() {
		return Entry{}
	}
	return Entry{gitModes[f.Mode], f.ID}
}

// File returns the entry as a folder has it, in which a submodule is nothing.
func (i Entry) File(path string) change.File {
	for mode, gitMode := range gitModes {
		if gitMode == i.Mode {
			return change.File{Path: path, Mode: mode, ID: i.ID}
		}
	}
	return change.File{Path: path}
}

// Allowed reports whether git and a checkout can take a file's path and mode.
func Allowed(f change.File) bool { return f.Check() == nil }
